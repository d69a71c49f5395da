"""What the back ends that run on another engine have in common."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from thinktwice.errors import ThinktwiceError
from thinktwice.lm.chat import Tokens
from thinktwice.lm.faults import first_line
from thinktwice.lm.requests import Job, Request
from thinktwice.lm.sources import SAFE
from thinktwice.runs.workspace import derive_seed

Answer = tuple[Tokens, Sequence[float]]  # The ids, and their log-probabilities.


def by_turns(
    requests: Sequence[Request],
    job: Job,
    answer: Callable[[list[Tokens], list[int], Job], Sequence[Answer]],
) -> None:
    """Fill in the requests a turn at a time, with `answer(prompts, seeds, job)`.

    Each sample goes by itself with its own seed. The engine's prefix cache shares their prompt.
    """
    for _ in range(len(job.bridges) + 1):
        prompts = [job.next_prompt(request) or () for request in requests]
        seeds = [derive_seed(r.key, len(p)) for r, p in zip(requests, prompts, strict=True)]
        answers = answer(prompts, seeds, job)
        for request, prompt, (ids, logprobs) in zip(requests, prompts, answers, strict=True):
            job.finish(request, prompt, ids, logprobs)


def read_description(folder: Path) -> tuple[Any, Any, Any]:
    """A model's configuration, generation configuration and tokenizer."""
    try:
        shipped = (folder / "generation_config.json").exists()
        return (
            AutoConfig.from_pretrained(folder, **SAFE),
            GenerationConfig.from_pretrained(folder) if shipped else GenerationConfig(),
            AutoTokenizer.from_pretrained(folder, **SAFE),
        )
    except (OSError, ValueError) as error:
        raise ThinktwiceError(f"Cannot read the tokenizer: {first_line(error)}") from error


def require_temperature_one(name: str, temperature: float) -> None:
    if temperature != 1:
        raise ThinktwiceError(f"Without its weights, {name} can score only at temperature 1.")
