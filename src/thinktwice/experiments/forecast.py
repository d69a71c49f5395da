"""What a profile would download, and roughly what it would take, without running it."""

import re
import time
from collections.abc import Iterator

import torch

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.cases import Case
from thinktwice.experiments.profile import Profile
from thinktwice.lm import sources
from thinktwice.lm.hardware import best_device, dtype_of, resolve_precision
from thinktwice.tasks import load_task
from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS

QUESTION_TOKENS = 20
EFFICIENCY = 0.6  # The share of the time that goes to matrix products.
SECONDS_PER_TOKEN = 8e-6  # What any model pays, however small.
BASE_MEMORY = 2**30


def forecast(profile: Profile) -> Iterator[str]:
    precision = resolve_precision(profile.shared.dtype, best_device())
    dtype = dtype_of(precision, best_device())
    speed, total, peak = _flops(dtype) * (2 if precision == "int16" else 1), 0.0, 0.0
    yield f"{'stage':<28}{'model':<26}{'task':<26}{'minutes':>8}{'GB':>6}"
    for stem, case in profile.cases():
        if case.task not in BENCHMARKS:
            load_task(case.task)
        size = _parameters(case.model)
        minutes = _tokens(case) * (2 * size / (EFFICIENCY * speed) + SECONDS_PER_TOKEN) / 60
        # Training keeps weights, gradients, two moments and a reference. Sampling keeps a cache.
        per_weight = 20 if case.trains_model else 2.5 * dtype.itemsize
        memory = (BASE_MEMORY + size * per_weight) / 2**30
        total, peak = total + minutes, max(peak, memory)
        model = sources.public_name(case.model).rpartition("/")[2]
        yield f"{stem:<28}{model:<26}{case.task:<26}{minutes:>8.1f}{memory:>6.1f}"
    yield f"In all about {total:.0f} minutes and {peak:.0f} GB here, give or take a factor of two."

    models = sorted(profile.models)
    missing = [model for model in models if not sources.is_downloaded(model)]
    downloads = [f"{model} ({2 * _parameters(model) / 1e9:.1f} GB)" for model in missing]
    benchmarks = sorted({case.task for _, case in profile.cases()} & set(BENCHMARKS))
    downloads += [f"{name} (unless it is cached or in THINKTWICE_DATA)" for name in benchmarks]
    yield f"Downloads: {', '.join(downloads) or 'none'}."


def _tokens(case: Case) -> float:
    """Answers use about half their room, and share part of their tokens with one another."""
    questions, answers = case.work()
    return questions * QUESTION_TOKENS + answers * (case.prompting.max_tokens or 256) * 0.35


def _parameters(model: str) -> float:
    """From the size of its files or, before a download, from its name."""
    if sources.is_downloaded(model):
        return (
            sum(path.stat().st_size for path in sources.find_model(model).glob("*.safetensors")) / 2
        )
    if model not in sources.KNOWN_MODELS:
        sources.check_model(model)
    if named := re.search(r"(\d+(?:\.\d+)?)([MB])\b", model, re.IGNORECASE):
        return float(named[1]) * (1e6 if named[2] in "mM" else 1e9)
    raise ThinktwiceError(f"The size of {model} is unknown until it is downloaded.")


def _flops(dtype: torch.dtype) -> float:
    device = best_device()
    size = 768 if device.type == "cpu" else 4096
    matrix, times = torch.ones(size, size, dtype=dtype, device=device), []
    for _ in range(5):
        start = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - start)
    return 2 * size**3 / min(times)
