"""A training state in one safetensors file: complete or absent, and never a pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from thinktwice.errors import ThinktwiceError
from thinktwice.runs import atomic_folder

FORMAT_VERSION = 1
_FILE = "state.safetensors"


def save_checkpoint(
    folder: Path, weights: dict[str, Tensor], optimizer: Any, notes: dict[str, Any]
) -> None:
    """Once training is over, pass no optimiser."""
    tensors = {f"weight/{name}": weight.detach() for name, weight in weights.items()}
    for name, weight in weights.items() if optimizer else ():
        tensors |= {f"{kind}/{name}": x for kind, x in optimizer.state.get(weight, {}).items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ThinktwiceError(
            "The weights are no longer finite. The last checkpoint is intact: "
            "lower the learning rate."
        )
    with atomic_folder(folder) as draft:
        metadata = {"notes": json.dumps({"format_version": FORMAT_VERSION, **notes})}
        save_file({name: x.contiguous() for name, x in tensors.items()}, draft / _FILE, metadata)


def read_notes(folder: Path) -> dict[str, Any]:
    """What was saved beside the tensors, or nothing if there is no checkpoint."""
    if not (folder / _FILE).exists():
        return {}
    with safe_open(folder / _FILE, "pt") as file:
        notes: dict[str, Any] = json.loads(file.metadata()["notes"])
    if notes["format_version"] > FORMAT_VERSION:
        raise ThinktwiceError(f"{folder} was written by a newer thinktwice. Upgrade to resume it.")
    return notes


@torch.no_grad()
def load_checkpoint(folder: Path, weights: dict[str, Tensor], optimizer: Any) -> None:
    with safe_open(folder / _FILE, "pt") as file:
        for key in list(file.keys()):
            kind, name = key.split("/", 1)
            stored = file.get_tensor(key).to(weights[name].device)
            if kind == "weight":
                weights[name].copy_(stored)
            else:
                optimizer.state[weights[name]][kind] = stored.clone()
