"""The error cascade: what one forced token does to the rest of an answer."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.study import Claim, Study, Table, Unit


def loss(case: Case, field: str) -> Interval:
    return metrics.difference(case.rows(arm="greedy"), case.rows(arm="forced"), field)


def tables(case: Case) -> Iterator[Table]:
    def more(_: dict[str, Any], rows: pd.DataFrame) -> dict[str, float]:
        means = {
            field: summaries.average(rows, field) for field in ("token_logprob", "next_logprob")
        }
        return means | {"changed_pct": 100 * summaries.average(rows, "changed")}

    caption = (
        "A token is forced at a share of the answer's length. The log-probabilities are those of "
        "the token there and, on average, of the next eight."
    )
    yield Table(
        "accuracy", caption, summaries.accuracy_table(case.results, ["position", "arm"], more)
    )


def charts(case: Case) -> Iterator[Chart]:
    measures = {
        summaries.ACCURACY: (summaries.accuracy, 1),
        "Mean log-probability of the next tokens": (lambda r: metrics.mean(r, "next_logprob"), 2),
    }
    panels = [
        Bars(summaries.bars(case.results, ["position"], ["arm"], measure), name, decimals)
        for name, (measure, decimals) in measures.items()
    ]
    yield Chart("cascade", "What does one unlikely token cost?", [*panels])


STUDY = Study(
    name="cascade",
    experiment="sampling",
    title="The error cascade",
    fields=("position", "next_logprob"),
    order=3,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "sampling.one_token_costs_accuracy",
            "One unlikely token costs accuracy",
            "Accuracy of the greedy answer minus that of one with a forced token.",
            Unit.POINTS,
            lambda case: loss(case, "right"),
            headline=False,
        ),
        Claim(
            "sampling.one_token_unsettles_the_rest",
            "It makes the next tokens less likely",
            "Mean log-probability of the next eight tokens, greedy minus forced.",
            Unit.SCORE,
            lambda case: loss(case, "next_logprob"),
            headline=False,
        ),
    ),
)
