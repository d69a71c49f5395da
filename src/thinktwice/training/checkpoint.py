"""A training state in one safetensors file: complete or absent, and never a pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.runs import atomic_folder
from thinktwice.training.sharding import part_of, whole

FORMAT_VERSION = 1
_FILE = "state.safetensors"


def save_checkpoint(
    folder: Path, weights: dict[str, Tensor], optimizer: Any, notes: dict[str, Any]
) -> None:
    """Once training is over, pass no optimiser. Only the first rank writes.

    If the weights are sharded, every rank has to call this. The file does not show that they were.
    """
    tensors = {f"weight/{name}": weight.detach() for name, weight in weights.items()}
    for name, weight in weights.items() if optimizer else ():
        tensors |= {f"{kind}/{name}": x for kind, x in optimizer.state.get(weight, {}).items()}
    gathered = ((key, whole(tensor)) for key, tensor in tensors.items())
    tensors = {key: tensor.cpu() for key, tensor in gathered if ranks.rank() == 0}
    if ranks.rank():
        return
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ThinktwiceError(
            "The weights are no longer finite. The last checkpoint is intact: "
            "lower the learning rate."
        )
    with atomic_folder(folder) as draft:
        metadata = {"notes": json.dumps({"format_version": FORMAT_VERSION, **notes})}
        save_file({name: x.contiguous() for name, x in tensors.items()}, draft / _FILE, metadata)


def read_notes(folder: Path, recipe: dict[str, Any]) -> dict[str, Any]:
    """What was saved beside the tensors, or nothing if there is no checkpoint.

    It must have been trained to the same `recipe`.
    """
    if not (folder / _FILE).exists():
        return {}
    try:
        with safe_open(folder / _FILE, "pt") as file:
            notes: dict[str, Any] = json.loads(file.metadata()["notes"])
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ThinktwiceError(f"{folder} is damaged. Delete it to train again.") from error
    if notes["format_version"] > FORMAT_VERSION:
        raise ThinktwiceError(f"{folder} was written by a newer thinktwice. Upgrade to resume it.")
    for name, then in notes.get("recipe", {}).items():
        if (now := recipe.get(name, then)) != then:
            raise _foreign(folder, f"was trained with {name} {then}, not {now}")
    return notes


@torch.no_grad()
def load_checkpoint(folder: Path, weights: dict[str, Tensor], optimizer: Any) -> None:
    with safe_open(folder / _FILE, "pt") as file:
        keys = list(file.keys())
        shapes = {key: file.get_slice(key).get_shape() for key in keys if key.startswith("weight/")}
        if shapes != {f"weight/{name}": list(weight.shape) for name, weight in weights.items()}:
            raise _foreign(folder, "holds the weights of another model")
        for key in keys:
            kind, name = key.split("/", 1)
            stored = part_of(file.get_tensor(key).to(weights[name].device), weights[name])
            if kind == "weight":
                weights[name].copy_(stored)
            else:
                optimizer.state[weights[name]][kind] = stored.clone()


def _foreign(folder: Path, reason: str) -> ThinktwiceError:
    return ThinktwiceError(f"The checkpoint {folder} {reason}. Delete it or use another folder.")
