"""P(True) (arXiv 2207.05221): the model judges a proposed answer."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Chart
from thinktwice.report.papers import Setting
from thinktwice.report.study import Claim, Study, Table, Unit


def headline_arm(case: Case) -> str:
    return str(case.settings.get("headline") or "fixed")


def tables(case: Case) -> Iterator[Table]:
    def more(_: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
        believed = rows[rows["confidence"] > 0.5] if confidence.is_probability(rows) else rows[:0]
        return confidence.measures(rows) | {"if_believed_pct": 100 * believed["right"].mean()}

    frame = summaries.accuracy_table(case.results, ["arm"], more)
    caption = (
        "Each way of judging an answer. The rates are those of the answers judged, "
        "and of those with a confidence above a half."
    )
    yield Table("confidence", caption, frame.drop(columns="tokens"))


def charts(case: Case) -> Iterator[Chart]:
    return confidence.charts(case.results, headline_arm(case), "P(True)")


STUDY = Study(
    name="p-true",
    experiment="self-knowledge",
    title="P(True)",
    fields=("confidence",),
    # The paper gives P(True)'s AUROC only in plots.
    papers=(Setting("kadavath", "Anthropic LM 52B", "TriviaQA", ("triviaqa",)),),
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "ptrue.discriminates",
            "P(True) tells right from wrong",
            "AUROC of P(True) for whether an answer is right, against 0.5.",
            Unit.AUROC,
            lambda case: confidence.auroc(case.rows(arm=headline_arm(case))),
            null=0.5,
        ),
        Claim(
            "ptrue.discriminates_given_answers",
            "P(True) judges answers that it is given",
            "AUROC of P(True) for the gold answer against a plausible wrong one, against 0.5.",
            Unit.AUROC,
            lambda case: confidence.auroc(case.rows(arm="given")),
            null=0.5,
            headline=False,
        ),
        Claim(
            "ptrue.comparison_helps",
            "Seeing other samples helps",
            "AUROC with brainstormed samples minus without, on the fixed prompt.",
            Unit.AUROC_GAIN,
            lambda case: confidence.auroc_gain(case, "comparison", "fixed"),
            headline=False,
        ),
        Claim(
            "ptrue.shots_calibrate",
            "Labelled examples improve calibration",
            "Brier score of the comparison condition minus that of the few-shot one.",
            Unit.PROBABILITY,
            lambda case: confidence.brier_gain(case, "few-shot", "comparison"),
            headline=False,
        ),
        Claim(
            "ptrue.beats_log_prob",
            "P(True) beats the answer's own probability",
            "AUROC of the headline condition minus that of the mean token probability.",
            Unit.AUROC_GAIN,
            lambda case: confidence.auroc_gain(case, headline_arm(case), "log-prob"),
            headline=False,
        ),
    ),
)
