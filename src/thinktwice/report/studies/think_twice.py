"""Our own method: spend tokens only where the model is unsure."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Chart, Curves
from thinktwice.report.studies import trust
from thinktwice.report.study import Claim, Study, Table, Unit

VOTES = 16
TOLERATED_LOSS = 0.03
COMPARED = ["greedy", "vote", "adaptive", "cisc", "think-twice"]


def ours(case: Case) -> pd.DataFrame:
    return case.rows(arm="think-twice")


def voting(case: Case) -> pd.DataFrame:
    return case.rows(arm="vote", k=VOTES)


def saving(case: Case) -> Interval:
    return metrics.ratio(voting(case), ours(case), "total_tokens")


def keeps_accuracy(case: Case) -> bool:
    return metrics.difference(ours(case), voting(case), "right").low > -TOLERATED_LOSS


def tuned_adaptive(case: Case) -> pd.DataFrame:
    """Its cheapest threshold that keeps the vote's accuracy, or else its most accurate.

    The choice is made on these very questions, which favours it.
    """
    arms = [rows for _, rows in summaries.groups(case.rows(arm="adaptive"), ["value"])]
    floor = voting(case)["right"].mean() - TOLERATED_LOSS
    return min(
        arms,
        key=lambda rows: (max(0, floor - rows["right"].mean()), rows["total_tokens"].mean()),
        default=case.results.iloc[:0],
    )


def adaptive_scope(case: Case) -> str:
    rows = case.results if case.results.empty else tuned_adaptive(case)
    return "" if rows.empty else f"threshold {rows['value'].iloc[0]:g}"


def against(rows: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    found = {"total_tokens": summaries.average(rows, "total_tokens")}
    if rows.index.equals(reference.index):
        return found
    gain = metrics.difference(rows, reference, "right").scaled(100)
    cheaper = metrics.ratio(reference, rows, "total_tokens")
    return found | summaries.columns("gain_points", gain) | summaries.columns("saving", cheaper)


def tables(case: Case) -> Iterator[Table]:
    by = ["arm", "k", "value"]
    compared = pd.concat(case.rows(arm=arm) for arm in COMPARED)
    frame = summaries.accuracy_table(compared, by, lambda _, rows: against(rows, voting(case)))
    caption = (
        "Total tokens count every step's prompt, once, and all that is generated. The gain and "
        f"the saving are against {VOTES}-way voting on the same questions. The value is "
        "Adaptive-Consistency's threshold, or the temperature of CISC's weights."
    )
    yield Table("cost", caption, frame)

    changed = pd.concat([ours(case), case.results[~case.results["arm"].isin(COMPARED)]])
    frame = summaries.accuracy_table(changed, ["arm"], lambda _, rows: against(rows, ours(case)))
    caption = "One change at a time. The gain and the saving are against think-twice."
    yield Table("ablations", caption, frame)

    def spent(_: Any, rows: pd.DataFrame) -> dict[str, float]:
        theirs = where(voting(case), question=list(rows["question"]))
        found = {field: summaries.average(rows, field) for field in ("answers", "total_tokens")}
        return found | {"vote_right_pct": 100 * summaries.average(theirs, "right")}

    caption = f"Why think-twice stopped, and how {VOTES}-way voting did on the same questions."
    yield Table("stops", caption, summaries.accuracy_table(ours(case), ["stopped"], spent))
    yield from trust.tables(case, voting(case))


def frontier(rows: pd.DataFrame) -> Curves:
    """Each arm that answered all of these questions."""
    points, size = [], rows["base"].nunique()
    for key, cell in summaries.groups(rows, ["arm", "k", "value"]):
        if cell["base"].nunique() == size:
            series = f"cisc, {key['value']:g}" if key["arm"] == "cisc" else key["arm"]
            at = {"series": series, "x": summaries.average(cell, "total_tokens")}
            points.append(at | summaries.point(summaries.accuracy(cell)))
    return Curves(pd.DataFrame(points), f"Tokens a question (n = {size})", summaries.ACCURACY)


def charts(case: Case) -> Iterator[Chart]:
    compared = pd.concat(case.rows(arm=arm) for arm in reversed(COMPARED))
    # Some arms see only the first questions, and are drawn beside the others on just those.
    votes = compared[~compared["arm"].isin(["think-twice", "greedy"])]
    arms = summaries.groups(votes if len(votes) else compared, ["arm", "k"])
    asked = {frozenset(rows["base"]) for _, rows in arms}
    panels = [frontier(where(compared, base=list(some))) for some in sorted(asked, key=len)[::-1]]
    yield Chart("cost", "What does accuracy cost?", [*panels])
    yield trust.chart(case)


STUDY = Study(
    name="think-twice",
    experiment="beyond",
    title="Thinking twice only when it pays",
    fields=("total_tokens",),
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "beyond.token_saving",
            "Think-twice costs less than voting",
            f"Tokens of {VOTES}-way voting over those of think-twice, against 1, provided that "
            f"the accuracy's interval excludes a loss of {100 * TOLERATED_LOSS:g} points.",
            Unit.RATIO,
            saving,
            null=1.0,
            provided=keeps_accuracy,
        ),
        Claim(
            "beyond.beats_adaptive",
            "Think-twice costs less than Adaptive-Consistency",
            "The same ratio and proviso for Adaptive-Consistency, at its cheapest threshold that "
            f"comes within {100 * TOLERATED_LOSS:g} points of {VOTES}-way voting.",
            Unit.RATIO,
            lambda case: metrics.ratio(tuned_adaptive(case), ours(case), "total_tokens"),
            null=1.0,
            provided=keeps_accuracy,
            scope=adaptive_scope,
            headline=False,
        ),
        *trust.CLAIMS,
    ),
)
