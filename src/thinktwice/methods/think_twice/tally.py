"""A vote that is weighted by confidence, and the chance that its leader stays ahead."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from scipy.special import betainc

from thinktwice.grading import cluster
from thinktwice.methods.solver import Attempt

# Grouping text or formulas is slow, and every replayed policy groups the same answers.
_classes = lru_cache(maxsize=2**14)(cluster)


class Candidate(NamedTuple):
    """One answer, however it was written."""

    attempt: Attempt  # The first to give it.
    backers: int
    votes: float
    confidence: float  # Of its most confident backer.
    probability: float  # That the model writes one of its backers. Near 0 for long answers.
    best: int = 0  # Which of the attempts its most confident backer is.


def vote_weights(confidences: Sequence[float], softness: float) -> list[float]:
    """A softmax of the confidences, scaled so that the mean vote is worth 1."""
    top = max(confidences, default=0.0)
    raw = [math.exp((confidence - top) / softness) for confidence in confidences]
    scale = len(raw) / (sum(raw) or 1.0)
    return [weight * scale for weight in raw]


def stays_ahead(leader: float, rival: float) -> float:
    """P(p > 1/2) for p ~ Beta(leader + 1, rival + 1): the rule of Adaptive-Consistency."""
    return float(betainc(rival + 1, leader + 1, 0.5))


def tally(
    attempts: Sequence[Attempt], confidences: Sequence[float], softness: float
) -> list[Candidate]:
    """The answers, most votes first. A tie goes to the one drawn first."""
    classes = _classes(tuple(attempt.answer for attempt in attempts), attempts[0].task.kind)
    answered = [index for index, found in enumerate(classes) if found is not None]
    weights = vote_weights([confidences[index] for index in answered], softness)
    groups: dict[int | None, dict[int, float]] = defaultdict(dict)
    for index, weight in zip(answered, weights, strict=True):
        groups[classes[index]][index] = weight
    candidates = [
        Candidate(
            attempts[min(group)],
            len(group),
            sum(group.values()),
            max(confidences[index] for index in group),
            _probability([attempts[index] for index in group]),
            max(group, key=confidences.__getitem__),
        )
        for group in groups.values()
    ]
    return sorted(candidates, key=lambda candidate: -candidate.votes)


def _probability(attempts: Sequence[Attempt]) -> float:
    distinct = {attempt.sample.token_ids: attempt.sample.logprobs for attempt in attempts}
    return min(1.0, sum(math.exp(sum(logprobs)) for logprobs in distinct.values()))


def agree(first: Attempt, second: Attempt) -> bool:
    one, other = _classes((first.answer, second.answer), first.task.kind)
    return one is not None and one == other
