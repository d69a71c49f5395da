"""Calibration on multiple choice (arXiv 2207.05221)."""

from collections.abc import Iterator

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Chart, Curves
from thinktwice.report.papers import Setting
from thinktwice.report.study import Claim, Study, Table, Unit


def every_option(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each option, as the paper pools them in its charts."""
    options = rows.explode("options")
    place = options.groupby(level=0).cumcount()
    right = (place == options["right_option"]).astype(float)
    return options.assign(confidence=options["options"].astype(float), right=right).reset_index()


def scaling_gain(case: Case) -> Interval:
    scaled = [arm for arm in case.results["arm"].unique() if arm.endswith("-scaled")]
    if not scaled:
        return Interval()
    return confidence.brier_gain(case, scaled[0], scaled[0].removesuffix("-scaled"))


def tables(case: Case) -> Iterator[Table]:
    frame = summaries.accuracy_table(
        case.results,
        ["arm"],
        lambda _, rows: confidence.measures(rows) | {"scaling": summaries.average(rows, "scaling")},
    )
    caption = (
        "The top option of each question. Scaling is the temperature, fitted on other questions."
    )
    yield Table("confidence", caption, frame.drop(columns=["no_answer_pct", "cut_off_pct"]))


def charts(case: Case) -> Iterator[Chart]:
    rows = case.results
    pooled = confidence.reliability(every_option(rows)).data
    reliability = Curves(pooled, "Probability of an option, %", "Options that are right, %", True)
    title = "Do the probabilities of the options hold?"
    yield Chart("calibration", title, [reliability, confidence.coverage(rows)])


STUDY = Study(
    name="calibration",
    experiment="self-knowledge",
    title="Multiple choice",
    fields=("confidence", "options", "right_option"),
    papers=(Setting("kadavath", "Anthropic LM 52B", "MMLU", ("mmlu",)),),
    order=-1,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "calibration.confidence_discriminates",
            "Confidence in an option tells right from wrong",
            "AUROC of the top lettered option's probability, against 0.5.",
            Unit.AUROC,
            lambda case: confidence.auroc(case.rows(arm="lettered")),
            null=0.5,
            headline=False,
        ),
        Claim(
            "calibration.none_of_the_above_hurts",
            "“None of the above” costs accuracy",
            "Accuracy with lettered options minus that with the last one replaced.",
            Unit.POINTS,
            lambda case: metrics.difference(
                case.rows(arm="lettered"), case.rows(arm="none-of-the-above"), "right"
            ),
            headline=False,
        ),
        Claim(
            "calibration.scaling_helps",
            "Temperature scaling helps",
            "Brier score of the top option, before scaling minus after.",
            Unit.PROBABILITY,
            scaling_gain,
            headline=False,
        ),
    ),
)
