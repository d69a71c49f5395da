"""The exercises of lesson 06."""

from collections.abc import Sequence

import numpy as np

from thinktwice.course.exercises.exercise import Exercise
from thinktwice.methods.think_twice import abstention
from thinktwice.methods.think_twice.tally import stays_ahead
from thinktwice.methods.think_twice.tokens import Pass, total_tokens


def _cost(prompt: int, answers: Sequence[int]) -> int:
    return total_tokens(Pass((0,) * prompt, (1,) * length) for length in answers)


def _lowest_to_pass(
    thresholds: Sequence[float], stated: Sequence[float], right: Sequence[bool], *limits: float
) -> float | None:
    passed = (abstention.certify([one], stated, right, *limits) for one in thresholds)
    return min((threshold for threshold in passed if threshold is not None), default=None)


def _by_observed_error(
    thresholds: Sequence[float], stated: Sequence[float], right: Sequence[bool], rate: float
) -> float | None:
    errors = [1 - np.array(right)[np.array(stated) >= one].mean() for one in thresholds]
    kept = int(np.cumprod(np.array(errors) <= rate).sum())
    return thresholds[kept - 1] if kept else None


_STATED = [0.95] * 5 + [0.75] * 2 + [0.55] * 9

EXERCISES = {
    "token_saving": Exercise(
        [(100, [40, 60, 50, 50], 2), (130, [4, 5, 3, 4, 6, 4], 1)],
        lambda prompt, answers, used: _cost(prompt, answers) / _cost(prompt, answers[:used]),
        {
            "You charge for the prompt with every sample. It is read once.": (
                lambda p, a, used: (len(a) * p + sum(a)) / (used * p + sum(a[:used]))
            ),
            "The prompt is missing. Both methods have to read it.": (
                lambda _, a, used: sum(a) / sum(a[:used])
            ),
            "That is upside down: a saving is the full vote's cost over the short one's.": (
                lambda p, a, used: _cost(p, a[:used]) / _cost(p, a)
            ),
        },
    ),
    "chance_to_stay_ahead": Exercise(
        [(2, 0), (2, 1), (7, 3)],
        stays_ahead,
        {
            "That is the leader's share of the votes, not the chance that it is above a half.": (
                lambda a, b: a / (a + b)
            ),
            "That is the posterior's mean, not its area above a half.": (
                lambda a, b: (a + 1) / (a + b + 2)
            ),
            "That is the chance that the rival is ahead.": lambda a, b: stays_ahead(b, a),
        },
    ),
    "safe_threshold": Exercise(
        [
            ([0.9, 0.7, 0.5], _STATED, [1] * 5 + [0] * 2 + [1] * 9, 0.4, 0.1),
            ([0.9, 0.7, 0.5], _STATED, [1] * 7 + [0] * 5 + [1] * 4, 0.4, 0.1),
            ([0.9, 0.7, 0.5], _STATED, [0] + [1] * 6 + [0] * 9, 0.4, 0.1),
        ],
        abstention.certify,
        {
            "You go on after a threshold fails. Each further try is one more chance to be "
            "lucky, so stop at the first failure.": _lowest_to_pass,
            "You compare the observed error with the rate. A few lucky answers pass that: "
            "test the binomial tail against the risk.": (
                lambda *given: _by_observed_error(*given[:4])
            ),
            "You stop at the first threshold that passes. Go on to the last.": (
                lambda thresholds, *rest: abstention.certify(thresholds[:1], *rest)
            ),
        },
    ),
}
