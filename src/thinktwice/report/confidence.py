"""Tables and charts for any arm that states a confidence."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Curves, Histogram

# These rank answers but are not probabilities, even if their values happen to lie in 0 to 1.
_SCORES = {"log-prob", "entropy", "semantic-entropy"}
_MOST_LINES = 5


def auroc(rows: pd.DataFrame) -> Interval:
    return metrics.auroc_interval(rows, "confidence", "right")


def auroc_gain(case: Case, arm: str, over: str) -> Interval:
    return metrics.auroc_difference(case.rows(arm=arm), case.rows(arm=over), "confidence", "right")


def brier_gain(case: Case, arm: str, over: str) -> Interval:
    """How much lower one arm's Brier score is than another's."""
    rows = case.results
    rows = rows.assign(brier=(rows["confidence"] - (rows["right"] > 0.5)) ** 2)[
        rows["right"].notna()
    ]
    return metrics.difference(where(rows, arm=over), where(rows, arm=arm), "brier")


def measures(rows: pd.DataFrame) -> dict[str, Any]:
    """One arm's discrimination and, where its confidence is a probability, its calibration."""
    found = summaries.columns("auroc", auroc(rows))
    if is_probability(rows):
        found["mean_confidence"] = summaries.average(rows, "confidence")
        if not (judged := _judged(rows)).empty:
            confidence, right = judged["confidence"], judged["right"]
            found["ece"] = metrics.ece(confidence, right)
            found["rms_error"] = metrics.rms_error(confidence, right)
            found["brier"] = metrics.brier(confidence, right > 0.5)
    return found | {"label_mass": summaries.average(rows, "label_mass")}


def charts(rows: pd.DataFrame, arm: str, called: str) -> Iterator[Chart]:
    """Compare all arms, and show how `arm` separates right from wrong."""
    ranking = Bars(summaries.bars(rows, ["arm"], measure=auroc), "AUROC (0.5 is chance)", 3, 0.5)
    labelled = rows["right"].notna().any()
    title = f"Does {called} tell right from wrong?" if labelled else "How sure is the model?"
    yield Chart("discrimination", title, [ranking, separation(rows[rows["arm"] == arm], called)])
    # More lines than this cannot be told apart. The table has the others.
    first = list(dict.fromkeys([arm, *rows["arm"]]))[:_MOST_LINES]
    shown = where(rows, arm=first)
    yield Chart("calibration", f"Can {called} be trusted?", [reliability(shown), coverage(shown)])


def separation(rows: pd.DataFrame, called: str) -> Histogram:
    if not is_probability(rows):
        return Histogram(pd.DataFrame(), called)
    sides = np.where(rows["right"] > 0.5, "right", "not right")
    series = np.where(rows["right"].isna(), "unlabelled", sides)
    data = pd.DataFrame({"value": rows["confidence"].astype(float), "series": series})
    data = data.dropna().sort_values("series", ascending=False)
    return Histogram(data, f"{called} ({rows['arm'].iloc[0]})")


def reliability(rows: pd.DataFrame) -> Curves:
    points = []
    for key, group in summaries.groups(_judged(rows), ["arm"]):
        if is_probability(group):
            for _, part in group.groupby(metrics.equal_count_bins(group["confidence"])):
                at = {"series": key["arm"], "x": 100 * part["confidence"].mean()}
                points.append(at | summaries.point(summaries.accuracy(part)))
    x = "Confidence, % (10 equal-count bins)"
    return Curves(pd.DataFrame(points), x, summaries.ACCURACY, diagonal=True)


def coverage(rows: pd.DataFrame) -> Curves:
    points = []
    for key, group in summaries.groups(_judged(rows), ["arm"]):
        thresholds, shares, _ = metrics.accuracy_by_coverage(group["confidence"], group["right"])
        for index in np.unique(np.searchsorted(shares, [0.1, 0.25, 0.5, 0.75, 1])):
            answered = group[group["confidence"] >= thresholds[index]]
            at = {"series": key["arm"], "x": 100 * shares[index]}
            points.append(at | summaries.point(summaries.accuracy(answered)))
    return Curves(pd.DataFrame(points), "Answered, most confident first, %", summaries.ACCURACY)


def _judged(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["arm", "base", "seed", "confidence", "right"]].dropna(
        subset=["confidence", "right"]
    )


def is_probability(rows: pd.DataFrame) -> bool:
    stated = rows["confidence"].dropna()
    in_range = not stated.empty and bool(stated.between(0, 1).all())
    return in_range and not rows["arm"].isin(_SCORES).any()
