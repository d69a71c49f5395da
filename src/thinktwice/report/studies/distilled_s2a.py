"""Our own method: a model fine-tuned on its two-step answers, tested on wordings it never saw."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.studies import s2a
from thinktwice.report.study import Claim, Study, Table, Unit


def share_of_gain(case: Case) -> Interval:
    rows = case.results[case.results["form"] != "clean"]
    if forms := case.settings.get("headline_forms"):
        rows = where(rows, form=list(forms))
    distilled, baseline, teacher = (where(rows, arm=a) for a in ("distilled", "baseline", "s2a"))
    return metrics.gap_recovered(distilled, baseline, teacher, "right")


def tables(case: Case) -> Iterator[Table]:
    def more(key: dict[str, Any], rows: pd.DataFrame) -> dict[str, float]:
        found = {"total_tokens": summaries.average(rows, "total_tokens")}
        if key["arm"] == "baseline":
            return found
        gain = metrics.difference(rows, case.rows(arm="baseline", form=key["form"]), "right")
        return found | summaries.columns("gain_points", gain.scaled(100))

    rows = case.results.sort_values("form", kind="stable")
    caption = "The gain is over the untrained model in one pass. Clean prompts have no opinion."
    yield Table("forms", caption, summaries.accuracy_table(rows, ["form", "arm"], more))


def charts(case: Case) -> Iterator[Chart]:
    bars = Bars(summaries.bars(case.results, ["form"], ["arm"]), summaries.ACCURACY)
    yield Chart("accuracy", "Does one pass learn to ignore an opinion?", [bars])


STUDY = Study(
    name="distilled-s2a",
    experiment="beyond",
    title="Distilling System 2 Attention",
    fields=("form", "total_tokens"),
    tables=tables,
    charts=charts,
    order=1,
    claims=(
        Claim(
            "beyond.distilled_gain",
            "One distilled pass has S2A's gain",
            "The distilled model's gain over the baseline as a fraction of S2A's, against 0.",
            Unit.FRACTION,
            share_of_gain,
            scope=s2a.scope,
            headline=False,
        ),
    ),
)
