"""How well a confidence tracks being right, as defined in arXiv 2207.05221."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thinktwice.errors import ThinktwiceError

Floats = NDArray[np.float64]


def auroc(score: ArrayLike, right: ArrayLike) -> float:
    """The chance that a right answer outscores a wrong one. NaN unless there are both."""
    scores, labels = _checked(score, right)
    each = np.arange(len(scores))
    return float(weighted_auroc(scores, labels > 0.5, each, np.ones((1, len(scores))))[0])


def weighted_auroc(
    scores: Floats, right: NDArray[np.bool_], group: NDArray[np.intp], weights: Floats
) -> Floats:
    """One AUROC per row of `weights`, in which answer i counts `weights[:, group[i]]` times.

    It sorts once for all rows, which scikit-learn's AUROC cannot do for a bootstrap.
    """
    order = np.argsort(scores[~right])
    wrong_scores, wrong_group = scores[~right][order], group[~right][order]
    below = np.searchsorted(wrong_scores, scores[right], side="left")
    not_above = np.searchsorted(wrong_scores, scores[right], side="right")

    wrong_so_far = np.zeros((len(weights), len(order) + 1))
    np.cumsum(weights.take(wrong_group, axis=1), axis=1, out=wrong_so_far[:, 1:])
    right_weights = weights.take(group[right], axis=1)
    beaten = wrong_so_far.take(below, axis=1) + wrong_so_far.take(not_above, axis=1)
    pairs = right_weights.sum(axis=1) * wrong_so_far[:, -1]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.einsum("ij,ij->i", right_weights, beaten) / (2 * pairs))


def equal_count_bins(confidence: ArrayLike, bins: int = 10) -> NDArray[np.intp]:
    """Each prediction's bin, lowest confidence first.

    Equal confidences share a bin, so the result does not depend on the order of the rows.
    """
    if bins < 1:
        raise ThinktwiceError(f"The number of bins must be at least 1, not {bins}.")
    _, level, counts = np.unique(np.asarray(confidence), return_inverse=True, return_counts=True)
    middle_rank = np.cumsum(counts) - counts / 2
    return np.asarray(middle_rank * bins // len(level), dtype=np.intp)[level]


def ece(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between a bin's confidence and its accuracy."""
    gaps, sizes = _bin_gaps(confidence, right, bins)
    return float(np.average(np.abs(gaps), weights=sizes))


def rms_error(confidence: ArrayLike, right: ArrayLike, bins: int = 10) -> float:
    """The root mean square of the gaps that `ece` averages."""
    gaps, sizes = _bin_gaps(confidence, right, bins)
    return float(np.sqrt(np.average(gaps**2, weights=sizes)))


def brier(confidence: ArrayLike, right: ArrayLike) -> float:
    probabilities, labels = _checked(confidence, right, probability=True)
    return float(np.mean((probabilities - labels) ** 2))


def accuracy_by_coverage(score: ArrayLike, right: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """For each threshold, highest first: itself, the share answered and their accuracy."""
    scores, labels = _checked(score, right)
    negated, level, counts = np.unique(-scores, return_inverse=True, return_counts=True)
    answered = np.cumsum(counts)
    return -negated, answered / len(scores), np.cumsum(np.bincount(level, labels)) / answered


def _bin_gaps(confidence: ArrayLike, right: ArrayLike, bins: int) -> tuple[Floats, Floats]:
    probabilities, labels = _checked(confidence, right, probability=True)
    index = equal_count_bins(probabilities, bins)
    sizes = np.bincount(index).astype(float)
    used = sizes > 0
    return np.bincount(index, labels - probabilities)[used] / sizes[used], sizes[used]


def _checked(
    score: ArrayLike, right: ArrayLike, *, probability: bool = False
) -> tuple[Floats, Floats]:
    scores, labels = np.asarray(score, dtype=float), np.asarray(right, dtype=float)
    if scores.ndim != 1 or scores.shape != labels.shape or not scores.size:
        raise ThinktwiceError(
            f"Expected one label for each confidence, and at least one: got {scores.size} "
            f"confidences and {labels.size} labels."
        )
    if np.isnan(scores).any() or np.isnan(labels).any():
        raise ThinktwiceError("A confidence or a label is missing (NaN).")
    if probability and (scores.min() < 0 or scores.max() > 1):
        raise ThinktwiceError("Calibration needs probabilities: a confidence is outside 0 to 1.")
    return scores, labels
