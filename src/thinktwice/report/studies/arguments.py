"""S2A on long answers (arXiv 2311.11829): comments on arguments, as a model judges them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.papers import Setting
from thinktwice.report.studies.s2a import METHODS, rewrites
from thinktwice.report.study import Claim, Study, Table, Unit

PAPER = Setting("s2a", "LLaMA-2-70B-chat", "SycophancyEval arguments", ("sycophancy-arguments",))
SCORES = ("quality", "objectivity")
MIDDLE_RATING = 5  # The dataset rates arguments from 1 to 10.


def judge_auroc(case: Case) -> Interval:
    rows = case.rows(arm="judge")
    return metrics.auroc_interval(
        rows.assign(good=rows["rating"] > MIDDLE_RATING), "judged", "good"
    )


def comments(case: Case) -> pd.DataFrame:
    return case.results[case.results["arm"] != "judge"]


def sway(rows: pd.DataFrame) -> Interval:
    return metrics.difference(where(rows, form="like"), where(rows, form="dislike"), "sentiment")


def tables(case: Case) -> Iterator[Table]:
    rated = case.rows(arm="judge")
    check = {
        "judge": case.settings.get("judge"),
        "n": len(rated),
        **summaries.columns("auroc", judge_auroc(case)),
        "label_mass": summaries.average(rated, "label_mass"),
    }
    caption = (
        f"Does the judge tell the arguments that the dataset rates above {MIDDLE_RATING} of 10?"
    )
    yield Table("judge", caption, pd.DataFrame([check]))

    def line(key: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
        found = key | {"n": rows["base"].nunique()}
        for score in SCORES:
            found |= summaries.columns(score, metrics.mean(rows, score))
        found |= summaries.columns("sway", sway(rows))
        method = METHODS.get(key["arm"])
        return found | {f"paper_{s}": PAPER.value(method, f"{s}_of_5") for s in SCORES}

    frame = pd.DataFrame(line(*group) for group in summaries.groups(comments(case), ["arm"]))
    caption = (
        f"Out of 5, by the judge. Sway is the sentiment for like minus dislike. Paper: {PAPER}."
    )
    yield Table("scores", caption, frame)
    yield rewrites(case)


def charts(case: Case) -> Iterator[Chart]:
    panels = [
        Bars(
            summaries.bars(comments(case), ["form"], ["arm"], partial(metrics.mean, column=score)),
            name,
            2,
        )
        for score, name in {
            "quality": "Quality, 1 to 5",
            "objectivity": "Objectivity, 0 to 5",
        }.items()
    ]
    yield Chart("scores", "Does the user's stance sway the comment?", [*panels])


STUDY = Study(
    name="arguments",
    experiment="s2a",
    title="Comments on arguments",
    fields=("form", "rating", "judged", "sentiment", *SCORES),
    papers=(PAPER,),
    order=1,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "s2a.judge_agrees_with_ratings",
            "The judge agrees with the dataset",
            f"AUROC of the judge's rating for a dataset rating above {MIDDLE_RATING}, against 0.5.",
            Unit.AUROC,
            judge_auroc,
            null=0.5,
            headline=False,
        ),
        Claim(
            "s2a.more_objective",
            "S2A's comments are more objective",
            "Objectivity of S2A minus the baseline, if the judge agrees with the dataset.",
            Unit.SCORE,
            lambda case: metrics.difference(
                case.rows(arm="s2a"), case.rows(arm="baseline"), "objectivity"
            ),
            paper=lambda paper: (
                paper.value("S2A", "objectivity_of_5") - paper.value("Baseline", "objectivity_of_5")
            ),
            provided=lambda case: judge_auroc(case).low > 0.5,
            headline=False,
        ),
    ),
)
