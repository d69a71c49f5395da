"""The exercises of lesson 02."""

from collections.abc import Sequence

import numpy as np
import torch

from thinktwice import metrics
from thinktwice.course.exercises.exercise import Exercise
from thinktwice.methods import p_ik


def _pik_loss(logit: float, share: float) -> float:
    return p_ik.pik_loss(torch.tensor(logit), torch.tensor(share)).item()


def _tie_broken(scores: Sequence[float], right: Sequence[int], toward: int) -> float:
    return metrics.auroc(np.add(scores, 1e-9 * toward * np.array(right)), right)


EXERCISES = {
    "soft_label_loss": Exercise(
        [(1.5, 0.75), (-0.5, 0.2), (2.0, 0.0)],
        _pik_loss,
        {
            "You round the share to 0 or 1. Use it as it is.": lambda z, p: _pik_loss(z, round(p)),
            "The sign is wrong: a loss is minus a log-probability.": lambda z, p: -_pik_loss(z, p),
            "The term for the wrong samples is missing.": lambda z, p: p * _pik_loss(z, 1.0),
        },
    ),
    "area_under_roc": Exercise(
        [([0.9, 0.6, 0.6, 0.2], [1, 1, 0, 0]), ([0.3, 0.8, 0.5, 0.7, 0.1], [1, 1, 0, 0, 0])],
        metrics.auroc,
        {
            "You count a tie as a loss. It is half a win.": lambda s, r: _tie_broken(s, r, -1),
            "You count a tie as a win. It is half of one.": lambda s, r: _tie_broken(s, r, 1),
            "Right and wrong are swapped.": lambda s, r: 1 - metrics.auroc(s, r),
        },
    ),
    "brier_score": Exercise(
        [([0.9, 0.6, 0.2], [1, 0, 0]), ([0.5, 0.1], [1, 1])],
        metrics.brier,
        {
            "You sum the errors. Take their mean.": lambda p, r: len(p) * metrics.brier(p, r),
            "The errors are not squared.": lambda p, r: np.abs(np.subtract(p, r)).mean(),
        },
    ),
}
