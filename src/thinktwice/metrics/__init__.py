"""Statistics on records. Intervals come from `bootstrap`; the rest take plain arrays."""

from thinktwice.metrics.answers import Flips, edit_ratio, flips, pass_at_k, somers_d
from thinktwice.metrics.bootstrap import (
    Interval,
    auroc_difference,
    auroc_interval,
    difference,
    gap_recovered,
    mean,
    ratio,
)
from thinktwice.metrics.calibration import (
    accuracy_by_coverage,
    auroc,
    brier,
    ece,
    equal_count_bins,
    rms_error,
)

__all__ = [
    "Flips",
    "Interval",
    "accuracy_by_coverage",
    "auroc",
    "auroc_difference",
    "auroc_interval",
    "brier",
    "difference",
    "ece",
    "edit_ratio",
    "equal_count_bins",
    "flips",
    "gap_recovered",
    "mean",
    "pass_at_k",
    "ratio",
    "rms_error",
    "somers_d",
]
