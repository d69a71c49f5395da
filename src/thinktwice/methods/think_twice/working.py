"""Signs that a numeric answer is right, from its own tokens and text.

None is a rule: a right answer can be a number of the question. A calibration decides their worth.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from statistics import fmean
from typing import Any

from scipy.special import expit

from thinktwice.grading import numerals
from thinktwice.methods.solver import Attempt
from thinktwice.methods.voting import mean_token_probability

NUMERIC = ("number", "math")
USUAL_WORDS = 30  # In a word problem.


def read_working(attempt: Attempt, digit_logprobs: Sequence[float]) -> dict[str, float]:
    text, given = attempt.sample.text, _numbers(attempt.problem.question)
    used = _numbers(text) | _numbers(text.replace("/", ", "))  # 6/3 may be a division.
    overall = mean_token_probability(attempt)
    return {
        "log-prob": overall,
        "digits": math.exp(sum(digit_logprobs)) if digit_logprobs else 0.0,
        "digit-mean": math.exp(fmean(digit_logprobs)) if digit_logprobs else overall,
        "new-number": float(bool(_numbers(attempt.answer or "") - given)),
        "numbers-used": len(given & used) / len(given) if given else 1.0,
    }


def shortness(question: str) -> float:
    return USUAL_WORDS / (USUAL_WORDS + len(question.split()))


def logistic(weights: Mapping[Any, float], bias: float, signals: Mapping[str, float]) -> float:
    return float(expit(bias + sum(weight * signals[name] for name, weight in weights.items())))


def _numbers(text: str) -> set[Fraction]:
    """Without their signs, since a minus may be a subtraction."""
    values = map(numerals.value_of, numerals.NUMBER.finditer(numerals.plain(text)))
    return {abs(value) for value in values if value is not None}
