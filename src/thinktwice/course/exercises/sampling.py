"""The exercises of lesson 01."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from thinktwice.course.exercises.exercise import Exercise
from thinktwice.lm import Sampler, distribution

_LOGITS = [2.0, 1.0, 0.5, -1.0]


def _sampled(logits: Any, **settings: Any) -> Any:
    return distribution(torch.tensor(logits, dtype=torch.float64), Sampler(**settings)).numpy()


def _nucleus(probabilities: Sequence[float], top_p: float) -> Any:
    return _sampled(np.log(probabilities), top_p=top_p)


def _cut_then_heated(logits: Sequence[float], temperature: float, min_p: float) -> Any:
    kept = _sampled(logits, min_p=min_p) > 0
    return _sampled(np.where(kept, logits, -np.inf), temperature=temperature)


def _nucleus_one_short(probabilities: Sequence[float], top_p: float) -> Any:
    kept = int((_nucleus(probabilities, top_p) > 0).sum())
    return _sampled(np.log(probabilities), top_k=kept - 1)


EXERCISES = {
    "with_temperature": Exercise(
        [(_LOGITS, 0.5), (_LOGITS, 2.0)],
        lambda z, t: _sampled(z, temperature=t),
        {
            "You multiply by the temperature. Divide by it.": lambda z, t: _sampled(
                z, temperature=1 / t
            ),
            "The temperature has no effect. Divide the logits by it before the softmax: "
            "scaling probabilities is undone by normalising.": lambda z, t: _sampled(z),
        },
    ),
    "nucleus": Exercise(
        [([0.5, 0.3, 0.15, 0.05], 0.7), ([0.1, 0.25, 0.05, 0.6], 0.9)],
        _nucleus,
        {
            "You drop the token that crosses top_p. Keep it.": _nucleus_one_short,
            "The kept probabilities do not add up to 1. Renormalise.": lambda p, top: np.where(
                _nucleus(p, top) > 0, p, 0
            ),
        },
    ),
    "min_p_distribution": Exercise(
        [(_LOGITS, 2.0, 0.3), (_LOGITS, 0.5, 0.1)],
        lambda z, t, m: _sampled(z, temperature=t, min_p=m),
        {
            "You apply the temperature after truncating. It comes first.": _cut_then_heated,
            "Your threshold is min_p itself. It is min_p times the largest probability.": (
                lambda z, t, m: _sampled(
                    z, temperature=t, min_p=m / _sampled(z, temperature=t).max()
                )
            ),
        },
    ),
}
