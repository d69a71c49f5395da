"""Load a model by name."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig
from transformers.utils import logging

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.lm import hardware, sizes, vllm
from thinktwice.lm.faults import first_line
from thinktwice.lm.interface import LM
from thinktwice.lm.local import LocalLM
from thinktwice.lm.server import ServerLM
from thinktwice.lm.sources import (
    ADAPTER,
    POCKET,
    SAFE,
    find_model,
    has_tokenizer,
    is_folder,
    parse_address,
)


def load(
    model: str | Path, dtype: str = "auto", device: str | None = None, engine: str | None = None
) -> LocalLM | Any:
    """Load a Hub id, a folder (a PEFT adapter's too) or "pocket", or connect to `MODEL@URL`.

    The device, the precision and the engine that samples suit the hardware unless they are given.
    A model on a server, or spread over several GPUs, is an `LM` with no weights to train.
    """
    return open_model(str(model), dtype, device, engine, weights=True)


def open_model(name: str, dtype: str, device: str | None, engine: str | None, weights: bool) -> LM:
    if address := parse_address(name):
        return ServerLM(address)
    where = hardware.resolve_device(device)
    # The pocket model is too small for half precision, or for vLLM, to be any quicker.
    dtype = "float32" if (name, dtype) == (POCKET, "auto") else dtype
    precision = hardware.resolve_precision(dtype, where)
    use_vllm = vllm.wanted(engine or ("transformers" if name == POCKET else None), where)
    folder, products = find_model(name), hardware.dtype_of(precision, where)
    hardware.reclaim_memory()

    size = (sizes.count_parameters(str(folder)) or 1) * products.itemsize if use_vllm else 0
    gpus = vllm.gpus_for(size, where) if use_vllm and precision != "nf4" else 1
    if gpus > 1 and not (folder / ADAPTER).exists():
        share = sizes.vllm_share(size / gpus, hardware.total_memory(where))
        return vllm.ParallelLM(name, folder, products, gpus, share)
    if use_vllm and weights and ranks.size() == ranks.launched():
        vllm.Engine.release(keep={"model": str(folder)})

    # A second copy in half precision would undo what four bits save.
    use_vllm = use_vllm and precision != "nf4"
    use_vllm = use_vllm and sizes.fits_twice(size, hardware.total_memory(where))
    try:
        with _quiet():
            options = _options(precision, products, where) if weights else {"device_map": "meta"}
            network, tokenizer = _load_folder(folder, {"dtype": products, **options})
        network = (network.to(where) if weights and not options else network).eval()
    except Exception as error:  # Each file format has a reader with exceptions of its own.
        reason = first_line(error)
        if "trust_remote_code" in str(error):
            reason = "It needs code from its repository, which is never run."
        raise ThinktwiceError(f"Cannot load {name!r}. {reason}") from error
    for layer in network.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):  # bitsandbytes' layout has no gradient.
            layer.support_avx512bf16_for_cpu = False
    made = network, tokenizer, str(folder.resolve()) if is_folder(name) else name
    lm = vllm.ColocatedLM(*made, size) if use_vllm and weights else LocalLM(*made)
    lm.int16, lm.quantised = precision == "int16", precision == "nf4"
    return lm


def _options(precision: str, products: torch.dtype, where: torch.device) -> dict[str, Any]:
    """What `from_pretrained` needs besides the dtype."""
    if precision != "nf4":
        return {}
    config = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=products,
    )
    return {"quantization_config": config, "device_map": {"": where}}


def _load_folder(
    folder: Path, options: dict[str, Any], above: tuple[Path, ...] = ()
) -> tuple[Any, Any]:
    """`above` lists the adapters that are waiting for this folder as their base."""
    if (folder / ADAPTER).exists():
        return _load_adapter(folder, options, above)
    network, report = AutoModelForCausalLM.from_pretrained(
        folder,
        use_safetensors=True,
        use_kernels=False,  # They are code from the Hub.
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # They are reported below, by name.
        **options,
        **SAFE,
    )
    # transformers would fill these with random numbers and carry on.
    if faulty := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
        raise ThinktwiceError(f"Weights such as {min(faulty)} are missing or of the wrong shape.")
    if not has_tokenizer(folder):  # It would make up an empty one.
        raise ThinktwiceError("Its tokenizer's files are missing.")
    return network, AutoTokenizer.from_pretrained(folder, **SAFE)


def _load_adapter(
    folder: Path, options: dict[str, Any], above: tuple[Path, ...]
) -> tuple[Any, Any]:
    from peft import PeftConfig, PeftModel, get_peft_model

    base = json.loads((folder / ADAPTER).read_bytes()).get("base_model_name_or_path")
    if not base or folder.resolve() in above:
        raise ThinktwiceError(f"Its {ADAPTER} does not lead to a base model.")
    network, tokenizer = _load_folder(find_model(base), options, (*above, folder.resolve()))
    if has_tokenizer(folder):  # The adapter may have been trained with a template of its own.
        tokenizer = AutoTokenizer.from_pretrained(folder, **SAFE)
    if network.device.type == "meta":
        config = PeftConfig.from_pretrained(folder)
        return network if above else get_peft_model(
            network, config, low_cpu_mem_usage=True
        ), tokenizer
    quantised = "quantization_config" in options
    if quantised and above:
        raise ThinktwiceError("An adapter on top of another cannot be loaded in four bits.")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*missing adapter keys")
        adapted = PeftModel.from_pretrained(network, folder, torch_device="cpu")
    if adapted.active_peft_config.is_prompt_learning:
        raise ThinktwiceError("Adapters that add virtual tokens are not supported.")
    # Merging in half precision rounds a small update, so only an adapter under another is merged.
    merge = above or (options["dtype"] == torch.float32 and not quantised)
    return adapted.merge_and_unload() if merge else adapted, tokenizer


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back transformers' progress bar and its many-line loading report."""
    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        with hardware.without_launch_settings():
            yield
    finally:
        logging.set_verbosity(verbosity)
