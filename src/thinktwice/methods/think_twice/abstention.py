"""Choose when to answer, so that few enough of the answers are wrong, with a guarantee.

This is Learn then Test (arXiv 2110.01052) with a fixed sequence. The thresholds are put in order
without the held-out questions, and tested on them until one fails. To end on a threshold whose true
error is too high, the first such threshold must pass, and the chance of that is at most `risk`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainc

SPARE = 1.5  # The held-out questions may put fewer answers above a threshold.
STEPS = 40  # More thresholds would answer a few more questions, but give more chances to stop.


def p_value(errors: ArrayLike, answered: ArrayLike, error_rate: float) -> NDArray[np.float64]:
    """The chance of so few errors if the true rate were `error_rate`: a binomial tail."""
    right = np.subtract(answered, errors)
    return np.where(right > 0, betainc(right, np.add(errors, 1), 1 - error_rate), 1.0)


def thresholds_to_try(
    probabilities: Sequence[float], error_rate: float, risk: float = 0.1
) -> list[float]:
    """Downwards, from the one likeliest to pass on as many questions again.

    A higher one has too few answers above it to prove anything, and would end the search.
    """
    ranked = np.sort([p for p in probabilities if p > 0])[::-1]
    if not len(ranked):
        return []
    answered = np.arange(len(ranked)) + 1
    expected = p_value(np.cumsum(1 - ranked), answered, error_rate)
    # Where even a flawless record would not pass, a start is wasted, however good it looks.
    too_few = p_value(0, answered / SPARE, error_rate) > risk
    start = len(ranked) - 1 if too_few.all() else np.where(too_few, np.inf, expected).argmin()
    steps = ranked[start :: max(1, len(ranked) // STEPS)]
    return sorted({*steps.tolist(), float(ranked[-1])}, reverse=True)


def certify(
    thresholds: Sequence[float],
    probabilities: Sequence[float],
    right: Sequence[bool],
    error_rate: float,
    risk: float,
) -> float | None:
    """The last threshold to pass before one fails. None means that no answer is safe."""
    stated, wrong, passed = np.array(probabilities), ~np.array(right, dtype=bool), None
    for threshold in thresholds:
        answered = stated >= threshold
        if p_value(wrong[answered].sum(), answered.sum(), error_rate) > risk:
            break
        passed = threshold
    return passed
