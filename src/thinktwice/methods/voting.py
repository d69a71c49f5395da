"""Self-consistency (arXiv 2203.11171): sample several answers and keep the commonest."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import cluster
from thinktwice.methods.solver import Attempt


class Vote(NamedTuple):
    winner: Attempt  # The first attempt with the winning answer.
    share: float  # Its part of all the votes, counting attempts with no answer.


def count_votes(classes: Sequence[int | None], weights: Sequence[float]) -> list[float]:
    """V(y) for each sample: the weight of all that share its answer. No answer gets no votes."""
    totals: dict[int | None, float] = defaultdict(float)
    for answer_class, weight in zip(classes, weights, strict=True):
        totals[answer_class] += weight
    return [0.0 if answer_class is None else totals[answer_class] for answer_class in classes]


def answer_classes(attempts: Sequence[Attempt]) -> list[int | None]:
    """Equal answers get equal numbers, however they are written."""
    return cluster([attempt.answer for attempt in attempts], attempts[0].task.kind)


def vote(attempts: Sequence[Attempt], weights: Sequence[float] | None = None) -> Vote:
    """The majority answer. A tie goes to the one drawn first, which is as fair as a coin."""
    weights = [1.0] * len(attempts) if weights is None else weights
    if not attempts or len(weights) != len(attempts) or not all(0 <= w < math.inf for w in weights):
        raise ThinktwiceError("A vote needs some attempts, each with a finite weight of 0 or more.")
    classes = answer_classes(attempts)
    votes = count_votes(classes, weights)
    best = max(range(len(votes)), key=lambda index: (votes[index], classes[index] is not None))
    return Vote(attempts[best], votes[best] / (sum(weights) or 1.0))


def mean_token_probability(attempt: Attempt) -> float:
    """The paper's length-normalised weight."""
    return math.exp(sum(attempt.sample.logprobs) / len(attempt.sample.logprobs))
