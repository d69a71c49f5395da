"""Load a model by name."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from thinktwice.errors import ThinktwiceError
from thinktwice.lm.faults import first_line
from thinktwice.lm.hardware import DTYPES, resolve_device, resolve_precision
from thinktwice.lm.local import LocalLM
from thinktwice.lm.sources import ADAPTER, POCKET, find_model, has_tokenizer, is_folder

SAFE = {"trust_remote_code": False, "local_files_only": True}


def load(model: str | Path, dtype: str = "auto", device: str | None = None) -> LocalLM:
    """Load a Hub id, a folder (a PEFT adapter's too) or "pocket".

    The device and the precision suit the hardware unless they are given.
    """
    name = str(model)
    where = resolve_device(device)
    # The pocket model is too small for half precision to be any quicker.
    precision = resolve_precision("float32" if (name, dtype) == (POCKET, "auto") else dtype, where)
    folder = find_model(name)
    try:
        with _quiet():
            network, tokenizer = _load_folder(folder, DTYPES[precision])
        network = network.to(where).eval()
    except Exception as error:  # Each file format has a reader with exceptions of its own.
        reason = first_line(error)
        if "trust_remote_code" in str(error):
            reason = "It needs code from its repository, which is never run."
        raise ThinktwiceError(f"Cannot load {name!r}. {reason}") from error
    lm = LocalLM(network, tokenizer, str(folder.resolve()) if is_folder(name) else name)
    lm.int16 = precision == "int16"
    return lm


def _load_folder(folder: Path, dtype: torch.dtype, above: tuple[Path, ...] = ()) -> tuple[Any, Any]:
    """`above` lists the adapters that are waiting for this folder as their base."""
    if (folder / ADAPTER).exists():
        return _load_adapter(folder, dtype, above)
    network, report = AutoModelForCausalLM.from_pretrained(
        folder,
        dtype=dtype,
        use_safetensors=True,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # They are reported below, by name.
        **SAFE,
    )
    # transformers would fill these with random numbers and carry on.
    if faulty := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
        raise ThinktwiceError(f"Weights such as {min(faulty)} are missing or of the wrong shape.")
    if not has_tokenizer(folder):  # It would make up an empty one.
        raise ThinktwiceError("Its tokenizer's files are missing.")
    return network, AutoTokenizer.from_pretrained(folder, **SAFE)


def _load_adapter(folder: Path, dtype: torch.dtype, above: tuple[Path, ...]) -> tuple[Any, Any]:
    from peft import PeftModel

    base = json.loads((folder / ADAPTER).read_bytes()).get("base_model_name_or_path")
    if not base or folder.resolve() in above:
        raise ThinktwiceError(f"Its {ADAPTER} does not lead to a base model.")
    network, tokenizer = _load_folder(find_model(base), dtype, (*above, folder.resolve()))
    if has_tokenizer(folder):  # The adapter may have been trained with a template of its own.
        tokenizer = AutoTokenizer.from_pretrained(folder, **SAFE)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")
        adapted = PeftModel.from_pretrained(network, folder, torch_device="cpu")
    if adapted.active_peft_config.is_prompt_learning:
        raise ThinktwiceError("Adapters that add virtual tokens are not supported.")
    # Merging in half precision rounds a small update, so only an adapter under another is merged.
    return adapted.merge_and_unload() if dtype == torch.float32 or above else adapted, tokenizer


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back transformers' progress bar and its many-line loading report."""
    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
