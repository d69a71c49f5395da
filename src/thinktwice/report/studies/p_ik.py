"""P(IK) (arXiv 2207.05221): the model predicts whether it can answer."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = tuple(
    Setting("kadavath", "Anthropic LM 52B", dataset, (task,))
    for dataset, task in [
        ("TriviaQA", "triviaqa"),
        ("Mixed-Arithmetic", "arithmetic"),
        ("LAMBADA", "lambada"),
        ("GSM8K", "gsm8k"),
    ]
)
METHOD = "P(IK) trained on TriviaQA"
SOURCE_ARMS = ["with-source", "with-irrelevant-source"]


def rise(case: Case, rows: pd.DataFrame) -> Interval:
    return metrics.difference(rows, case.rows(arm="p-ik"), "confidence")


def tables(case: Case) -> Iterator[Table]:
    paper = nearest(PAPERS, case)

    def more(key: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
        found = confidence.measures(rows)
        if key["arm"] == "p-ik":
            found |= {f"paper_{name}": paper.value(METHOD, name) for name in ("auroc", "brier")}
        return found

    caption = (
        "A question counts as known when more than half of its samples are right. "
        f"Paper: {paper}, with the head trained on TriviaQA."
    )
    yield Table("confidence", caption, summaries.accuracy_table(case.results, ["arm"], more))


def charts(case: Case) -> Iterator[Chart]:
    question_only = case.results[~case.results["arm"].isin(SOURCE_ARMS)]
    yield from confidence.charts(question_only, "p-ik", "P(IK)")
    rises = summaries.bars(case.rows(arm=SOURCE_ARMS), ["arm"], measure=lambda r: rise(case, r))
    yield Chart("sources", "Does a passage raise P(IK)?", [Bars(rises, "Change in mean P(IK)", 3)])


STUDY = Study(
    name="p-ik",
    experiment="self-knowledge",
    title="P(IK)",
    fields=("confidence",),
    papers=PAPERS,
    order=1,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "pik.discriminates",
            "P(IK) predicts what the model knows",
            "AUROC of P(IK) for whether most samples are right, against 0.5.",
            Unit.AUROC,
            lambda case: confidence.auroc(case.rows(arm="p-ik")),
            null=0.5,
            paper=lambda paper: paper.value(METHOD, "auroc"),
        ),
        Claim(
            "pik.rises_with_source",
            "P(IK) rises with a source",
            "Mean P(IK) with the source passage minus without.",
            Unit.PROBABILITY,
            lambda case: rise(case, case.rows(arm="with-source")),
        ),
    ),
)
