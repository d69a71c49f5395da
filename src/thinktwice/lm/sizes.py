"""How large a model is, found with no download and no torch."""

import json
import math
import re
from pathlib import Path

from thinktwice.lm import sources

# Four-bit weights come with scales, and the embeddings stay in half precision.
BYTES_PER_WEIGHT = {"float32": 4, "int16": 4, "bfloat16": 2, "float16": 2, "nf4": 0.75}
_SIZE = re.compile(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([mb])(?![a-z])", re.IGNORECASE)


def count_parameters(name: str) -> float | None:
    """From a Hub model's name, or else from files on this machine. A server's model has none."""
    if sources.parse_address(name):
        return 0.0
    if not sources.is_folder(name) and (named := _SIZE.search(name.rpartition("/")[2])):
        return int(named[1] or 1) * float(named[2]) * (1e6 if named[3] in "mM" else 1e9)
    folder = sources.local_folder(name)
    if folder is None:
        return None
    try:
        if (folder / sources.ADAPTER).exists():
            base = json.loads((folder / sources.ADAPTER).read_bytes())["base_model_name_or_path"]
            return count_parameters(base)
        return sum(map(_count_in, folder.glob("model*.safetensors"))) or None
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None  # Loading it will say what is wrong.


def gpus_needed(weights: float, each: float) -> int:
    """The power of two that leaves each GPU room for a cache beside its part of these bytes."""
    return 2 ** max(0, math.ceil(math.log2(max(weights, 1) / (0.7 * each))))


def vllm_share(weights: float, memory: float) -> float:
    """How much of a GPU vLLM gets: its weights, and room for activations and a cache."""
    return min(0.9, (weights + max(0.15 * memory, 3 * 2**30)) / memory)


def fits_twice(weights: float, memory: float) -> bool:
    """Whether a second copy, for vLLM, leaves room to score and to train."""
    return weights / memory + vllm_share(weights, memory) < 0.8


def _count_in(path: Path) -> int:
    """A safetensors file opens with the length of a JSON header that lists its tensors."""
    with path.open("rb") as file:
        header = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), 2**27)))
    return sum(math.prod(entry["shape"]) for key, entry in header.items() if key != "__metadata__")
