"""What an engine is handed. Peers' environments import this, so it needs only Python itself."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, Self

Ids = list[int]

# Both sides of a training comparison use these.
LEARNING_RATE = 5e-6
PREFERENCE_BETA = 0.5
KL_BETA = 0.05


@dataclass(frozen=True)
class Job:
    kind: str
    engine: str
    options: dict[str, Any]
    folder: str  # The model's files.
    dtype: str
    threads: int
    prompts: list[Ids]
    warm_up: Ids  # Another question after the same examples.
    samples: int
    max_tokens: int
    temperature: float
    end_ids: Ids  # Every token that ends an answer, including those that hold a stop string.
    steps: int = 1
    stop: list[str] = field(default_factory=list)
    labels: Ids = field(default_factory=list)  # The tokens for true and false.
    pairs: list[list[Ids]] = field(default_factory=list)  # Chosen and rejected, for each prompt.

    @property
    def longest(self) -> int:
        return max(map(len, [*self.prompts, self.warm_up])) + self.max_tokens

    @property
    def batch_size(self) -> int:
        """Questions in an optimiser step."""
        return len(self.prompts) // self.steps

    def rehearsal(self) -> Self:
        """A few tokens of work, after which kernels are compiled and caches hold the examples."""
        return replace(self, prompts=[self.warm_up], samples=min(self.samples, 2), max_tokens=2)

    def useful(self, answer: Ids) -> Ids:
        """An answer up to its end token, without what an engine padded it with."""
        ends = set(self.end_ids)
        length = next((i for i, token in enumerate(answer, 1) if token in ends), len(answer))
        return answer[: min(length, self.max_tokens)]


def reward(answer: Ids) -> float:
    """An arbitrary score that differs within every group, so no engine can skip a backward pass."""
    return sum(answer) % 1000 / 1000


class Stopwatch:
    """Adds up the time spent inside `with`."""

    seconds = 0.0

    def __enter__(self) -> None:
        self._start = time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self.seconds += time.perf_counter() - self._start
