"""SCoRe's closer looks: flips by difficulty, many attempts, given attempts and votes."""

from collections.abc import Iterator

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Curves
from thinktwice.report.study import Table

FLIPS = {"wrong_to_right": "Wrong to right", "right_to_wrong": "Right to wrong"}


def own_attempts(case: Case) -> pd.DataFrame:
    """The main test. The rows of every other one have a `form`."""
    rows = case.results
    return rows[rows["form"].isna()] if "form" in rows else rows


def improvement(rows: pd.DataFrame) -> Interval:
    return metrics.difference(where(rows, attempt=2), where(rows, attempt=1), "right")


def paired(rows: pd.DataFrame) -> pd.DataFrame:
    """The graded second attempts, each with `right_before` from its first."""
    keys = ["arm", "seed", "question"]
    first = where(rows, attempt=1)[[*keys, "right"]]
    pairs = where(rows, attempt=2).merge(first, on=keys, suffixes=("", "_before"))
    return pairs.dropna(subset=["right", "right_before"])


def repairs(case: Case, form: str) -> pd.DataFrame:
    """Second attempts after a first that the model did not write, and that was wrong."""
    wrong = case.rows(form=form, attempt=1, right=0)["question"]
    later = case.rows(form=form, attempt=2)
    return later[later["question"].isin(wrong)]


def flips_by_level(case: Case) -> pd.DataFrame:
    rows = own_attempts(case)
    if "level" not in rows:
        return rows.iloc[:0]
    pairs = paired(where(rows, arm=["base", "score"]))
    change = pairs["right"] - pairs["right_before"]
    pairs = pairs.assign(
        level=pairs["question"].map(rows.groupby("question")["level"].first()),
        wrong_to_right=(change > 0).astype(float),
        right_to_wrong=(change < 0).astype(float),
    )
    return pairs.dropna(subset="level").sort_values("level", kind="stable")


def gain_from_correcting(case: Case) -> Interval:
    votes = case.rows(form="vote", arm="score")
    if votes.empty:
        return Interval()
    most = where(votes, k=votes["k"].max())
    return metrics.difference(
        where(most, decoding="sequential"), where(most, decoding="parallel"), "right"
    )


def tables(case: Case) -> Iterator[Table]:
    votes = case.rows(form="vote")
    most = where(votes, k=votes["k"].max()) if len(votes) else votes
    caption = "A vote on k first attempts (parallel), or on k/2 corrected ones (sequential)."
    yield Table("scaling", caption, summaries.accuracy_table(most, ["arm", "decoding", "k"]))


def charts(case: Case) -> Iterator[Chart]:
    pairs = flips_by_level(case)
    flips = [
        Curves(
            summaries.curve_points(pairs, "level", measure=summaries.percent(field)),
            "Difficulty",
            f"{name}, % of questions",
        )
        for field, name in FLIPS.items()
        if len(pairs)
    ]
    yield Chart("difficulty", "Which questions flip?", [*flips])

    long = summaries.curve_points(case.rows(form="long"), "attempt")
    title = "Do more attempts help?"
    yield Chart("more-attempts", title, [Curves(long, "Attempt", summaries.ACCURACY)])

    votes = summaries.curve_points(case.rows(form="vote"), "k", ["arm", "decoding"])
    panel = Curves(votes, "Answers drawn", summaries.ACCURACY, log_x=True)
    yield Chart("scaling", "Draw more samples, or correct half as many?", [panel])

    if len(fixed := repairs(case, "fixed")):
        own = where(paired(case.rows(form="long")), right_before=0)
        both = pd.concat([fixed.assign(of="the base model's"), own.assign(of="its own")])
        panel_of_bars = Bars(summaries.bars(both, ["arm"], ["of"]), "Wrong attempts put right, %")
        yield Chart("shift", "Whose mistakes can it correct?", [panel_of_bars])
