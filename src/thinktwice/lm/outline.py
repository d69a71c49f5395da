"""A model with no weights: enough to count them, and to check that prompts fit."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from thinktwice.lm.loading import SAFE, load
from thinktwice.lm.local import LocalLM
from thinktwice.lm.sources import ADAPTER, find_model, is_folder


def outline(model: str | Path) -> LocalLM:
    name = str(model)
    folder = find_model(name)
    if is_folder(name) or (folder / ADAPTER).exists():
        return load(name)  # Only loading it shows whether a user's folder is whole.
    try:
        with torch.device("meta"):
            network = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder, **SAFE))
        return LocalLM(network, AutoTokenizer.from_pretrained(folder, **SAFE), name)
    except (OSError, ValueError):
        return load(name)  # It will say what is wrong.
