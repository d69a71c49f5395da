"""How several answers to one question relate: samples, votes and attempts."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz.distance import Levenshtein

from thinktwice.errors import ThinktwiceError


class Flips(NamedTuple):
    """Shares of all questions, so their difference is the change in accuracy."""

    wrong_to_right: float
    right_to_wrong: float


def pass_at_k(samples: ArrayLike, right: ArrayLike, k: int) -> NDArray[np.float64]:
    """The chance that k of a question's samples, drawn without replacement, hold a right one."""
    total = np.asarray(samples, dtype=float)[..., None]
    wrong = total - np.asarray(right, dtype=float)[..., None]
    if k < 1 or (total < k).any():
        raise ThinktwiceError(f"pass@{k} needs k from 1 to the number of samples per question.")
    drawn = np.arange(k)
    return np.asarray(1 - np.prod(np.maximum(wrong - drawn, 0) / (total - drawn), axis=-1))


def somers_d(votes: ArrayLike, right: ArrayLike) -> float:
    """Of the pairs of one right and one wrong answer: those votes order well, minus badly."""
    from scipy import stats  # Slow to import, and nothing else here needs it.

    labels, counts = np.asarray(right, dtype=float), np.asarray(votes, dtype=float)
    if len(np.unique(labels)) < 2:
        return math.nan
    if len(np.unique(counts)) < 2:
        return 0.0
    return float(stats.somersd(labels, counts).statistic)


def edit_ratio(first: str, second: str) -> float:
    """SCoRe's measure of revision: edit distance over the sum of the two lengths."""
    return Levenshtein.distance(first, second) / max(len(first) + len(second), 1)


def flips(first_right: ArrayLike, second_right: ArrayLike) -> Flips:
    first, second = np.asarray(first_right, dtype=bool), np.asarray(second_right, dtype=bool)
    if first.shape != second.shape or not first.size:
        raise ThinktwiceError("Flips need one first and one second attempt for each question.")
    return Flips(float(np.mean(~first & second)), float(np.mean(first & ~second)))
