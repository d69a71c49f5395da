"""Peak memory of sampling and then training, for the shapes and settings in the profiles."""

import gc
from collections.abc import Iterator
from typing import Any

import torch

from benchmarks.gpu.shapes import random_ids, random_lm, shape_of
from thinktwice import ranks
from thinktwice.experiments import footprint, forecast
from thinktwice.experiments.footprint import GB
from thinktwice.experiments.profile import load_profile
from thinktwice.lm.hardware import DTYPES, best_device, free_memory
from thinktwice.lm.sizes import count_parameters
from thinktwice.training.likelihood import Target, fine_tune
from thinktwice.training.policy import Snapshot, make_trainable
from thinktwice.training.settings import Training

PROMPT, DRAWN = 256, 8  # Tokens.
CONTEXT = GB // 2  # What CUDA itself takes, which torch does not count.


def hardest(profile: str) -> dict[tuple[str, bool], tuple[Training, int]]:
    """For each shape, with and without recomputing activations: the longest sequences."""
    found: dict[tuple[str, bool], tuple[Training, int]] = {}
    for _, case in load_profile(profile).cases():
        if (training := footprint.training_of(case)) and (shape := shape_of(case.model)):
            turns = getattr(getattr(case, "method", None), "attempts", 1)
            tokens = PROMPT + turns * (case.prompting.max_tokens or 256)
            key = shape, training.activation_checkpointing
            found[key] = max(found.get(key, (training, 0)), (training, tokens), key=lambda x: x[1])
    return found


def measure(toy: bool) -> Iterator[dict[str, Any]]:
    device = best_device()
    for profile, machine in forecast.INTENDED.items():
        for (shape, recomputed), (training, tokens) in hardest(profile).items():
            row = {"name": f"{profile}: {shape}", "tokens": tokens, "recomputed": recomputed}
            precision = "float32" if toy else machine.precision
            gc.collect()
            torch.cuda.empty_cache()
            room = min(ranks.gather(min(free_memory(device), machine.gpu_memory - CONTEXT)))
            size = count_parameters(f"shape/{shape}") or 0
            least = footprint.memory(size, precision, training, ranks.size(), ranks.fsdp())
            if least > room and not toy:
                yield row | {"skipped": f"needs {machine.name} with FSDP"}
                continue
            # The sampler's cache follows what is free, so a larger card is filled to this size.
            spare = 0 if toy else int(free_memory(device) - room)
            ballast = torch.empty(max(spare, 0), dtype=torch.uint8, device=device)
            try:
                peak = _peak("toy" if toy else shape, precision, training, 16 if toy else tokens)
                peak = peak and (peak - len(ballast) + CONTEXT) / GB
            except torch.OutOfMemoryError:
                peak = float("inf")
            del ballast
            limit = machine.gpu_memory / GB
            yield row | {"peak_gb": peak, "target": limit, "met": peak and peak <= limit}


def _peak(shape: str, precision: str, training: Training, tokens: int) -> int | None:
    """The prompts stand for answers that are nearly finished, which saves drawing them."""
    device = best_device()
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    lm = random_lm(shape, DTYPES[precision], device)
    make_trainable(lm, training.lora_rank, 0)
    reference = Snapshot(lm)
    sequences = [tuple(ids) for ids in random_ids(16 * ranks.size(), tokens - DRAWN, 0)]
    lm.sample(sequences, 16, max_tokens=DRAWN)
    lessons = [[Target(ids[:4], ids[4:])] for ids in sequences]
    # Adam's moments exist only from the second step.
    fine_tune(lm, lessons, training.replace(steps=2, batch_size=8 * ranks.size()))
    with reference.in_place():
        lm.logprobs([ids[:4] for ids in sequences], [ids[4:] for ids in sequences])
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else None
