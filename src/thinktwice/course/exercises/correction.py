"""The exercises of lesson 05."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thinktwice import metrics
from thinktwice.course.exercises.exercise import Exercise
from thinktwice.methods import score
from thinktwice.methods.settings import SCoRe


def _rewards(first: int, second: int, alpha: float = 0.0) -> Any:
    return score.stage2_returns(np.array([first, second], float), np.zeros(2), SCoRe(alpha=alpha))


def _advantages(returns: Sequence[float]) -> Any:
    return score.leave_one_out(np.array(returns, float)[:, None])[:, 0]


EXERCISES = {
    "stage_two_rewards": Exercise(
        [(0, 1, 10.0), (1, 0, 10.0), (1, 1, 2.0), (0, 0, 2.0)],
        _rewards,
        {
            "You give both attempts the summed reward, which pays the first for failing.": (
                lambda *given: [_rewards(*given).sum()] * 2
            ),
            "The first attempt gets the second's reward too, which pays it for failing.": (
                lambda *given: [_rewards(*given).sum(), _rewards(*given)[1]]
            ),
            "The bonus is missing.": lambda *given: _rewards(*given[:2]),
        },
    ),
    "advantages": Exercise(
        [([11.0, 1.0, 0.0, -10.0],), ([1.0, 0.0],)],
        _advantages,
        {
            "Your baseline includes the rollout itself. Leave it out.": (
                lambda r: np.subtract(r, np.mean(r))
            ),
            "The sign is wrong: subtract the baseline from the return.": lambda r: -_advantages(r),
        },
    ),
    "flip_rates": Exercise(
        [([0, 0, 0, 1, 1], [1, 1, 0, 0, 1]), ([1, 1, 1, 0], [0, 0, 1, 0])],
        metrics.flips,
        {
            "Divide by all the problems, not by those that began wrong or right.": (
                lambda a, b: np.divide(metrics.flips(a, b), [1 - np.mean(a), np.mean(a)])
            ),
            "The two directions are swapped.": lambda a, b: metrics.flips(b, a),
        },
    ),
}
