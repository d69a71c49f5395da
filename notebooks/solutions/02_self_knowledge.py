"""Solutions to lesson 02."""

import numpy as np


def soft_label_loss(logit, share_right):
    p = 1 / (1 + np.exp(-logit))
    return -share_right * np.log(p) - (1 - share_right) * np.log(1 - p)


def area_under_roc(scores, right):
    scores, right = np.array(scores), np.array(right, dtype=bool)
    gaps = scores[right][:, None] - scores[~right]
    return np.mean((gaps > 0) + 0.5 * (gaps == 0))


def brier_score(confidences, right):
    return np.mean((np.array(confidences) - right) ** 2)
