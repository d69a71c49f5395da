"""Load a model by name."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from thinktwice.errors import ThinktwiceError
from thinktwice.lm.hardware import best_device, resolve_dtype
from thinktwice.lm.local import LocalLM
from thinktwice.lm.sources import POCKET, find_model

SAFE = {"trust_remote_code": False, "local_files_only": True}


def load(model: str | Path, dtype: str = "auto", device: str | None = None) -> LocalLM:
    """Load a Hub id, a folder (a PEFT adapter's too) or "pocket".

    The device and the precision suit the hardware unless they are given.
    """
    name = str(model)
    where = torch.device(device) if device else best_device()
    # The pocket model is too small for half precision to be any quicker.
    precision = resolve_dtype("float32" if (name, dtype) == (POCKET, "auto") else dtype, where)
    logging.disable_progress_bar()
    try:
        network, tokenizer = _load_folder(find_model(name), precision)
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise ThinktwiceError(
            f"Cannot load {name!r} as a causal language model: {reason}"
        ) from error
    folder = Path(name).expanduser()
    source = str(folder.resolve()) if name != POCKET and folder.is_dir() else name
    return LocalLM(network.to(where).eval(), tokenizer, source)


def _load_folder(folder: Path, dtype: torch.dtype) -> tuple[Any, Any]:
    adapter = folder / "adapter_config.json"
    if not adapter.exists():
        network = AutoModelForCausalLM.from_pretrained(
            folder, dtype=dtype, use_safetensors=True, **SAFE
        )
        return network, AutoTokenizer.from_pretrained(folder, **SAFE)

    from peft import PeftModel

    base = find_model(json.loads(adapter.read_bytes())["base_model_name_or_path"])
    network, tokenizer = _load_folder(base, dtype)
    adapted = PeftModel.from_pretrained(network, folder)
    # Merging in half precision would round a small update away.
    return adapted.merge_and_unload() if dtype == torch.float32 else adapted, tokenizer
