"""Self-consistency preference optimisation (arXiv 2411.04109)."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Chart, Curves
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = tuple(
    Setting("scpo", model, dataset, (dataset.lower(),))
    for model in ("Llama-3 Base 8B", "Llama-3.1 Base 8B")
    for dataset in ("GSM8K", "MATH")
)
METHODS = {
    "seed": "Seed",
    "scpo": "ScPO unsupervised",
    "scpo-semi": "ScPO semi-supervised",
    "unweighted": "Unweighted",
    "lmsi": "LMSI",
    "irpo-gold": "IRPO_gold",
    "irpo-rm": "IRPO_RM",
}
METRICS = {"greedy": "greedy_acc_pct", "vote": "sc8_acc_pct"}


def trained(case: Case) -> pd.DataFrame:
    """ScPO's second iteration, as in the paper, or its last if it has no second."""
    rows = case.rows(arm="scpo")
    second = where(rows, iteration=2)
    return where(rows, iteration=rows["iteration"].max()) if second.empty else second


def gain(case: Case, rows: pd.DataFrame, decoding: str, field: str = "right") -> Interval:
    rows, seed = where(rows, decoding=decoding), case.rows(arm="seed", decoding=decoding)
    return metrics.difference(rows, seed, field) if field in rows else Interval()


def published(paper: Setting, arm: str, iteration: int, decoding: str = "greedy") -> float:
    return paper.value(f"{METHODS.get(arm)} M{iteration}", METRICS.get(decoding, ""))


def tables(case: Case) -> Iterator[Table]:
    paper = nearest(PAPERS, case)

    def more(key: dict[str, Any], rows: pd.DataFrame) -> dict[str, float]:
        change = Interval() if key["arm"] == "seed" else gain(case, rows, key["decoding"])
        return summaries.columns("gain_points", change.scaled(100)) | {
            "vote_share_pct": 100 * summaries.average(rows, "share"),
            "paper_pct": published(paper, **key),
        }

    rows = case.results.sort_values("decoding", kind="stable")
    frame = summaries.accuracy_table(rows, ["arm", "iteration", "decoding"], more)
    caption = f"Each iteration. The gain is over the seed model. Paper: {paper}, voting over 8."
    yield Table("accuracy", caption, frame)


def charts(case: Case) -> Iterator[Chart]:
    seed, later = case.rows(arm="seed"), case.results[case.results["arm"] != "seed"]
    # Every arm's line starts from the seed model.
    rows = pd.concat([*(seed.assign(arm=arm) for arm in later["arm"].unique()), later])
    panels = [
        Curves(
            summaries.curve_points(
                where(rows, decoding=decoding), "iteration", measure=summaries.percent(field)
            ),
            "Iteration",
            name,
        )
        for decoding, field, name in [
            ("greedy", "right", "Greedy accuracy, %"),
            ("vote", "right", "Voting accuracy, %"),
            ("vote", "share", "Top vote share, %"),
        ]
        if field in rows
    ]
    yield Chart("iterations", "Does the model improve from its own agreement?", [*panels])

    curves = [
        summaries.training_curves(case.training, ["arm", "iteration"], field.title(), field)
        for field in ("loss", "margin")
    ]
    yield Chart("training", "Training", [*curves])


STUDY = Study(
    name="scpo",
    experiment="scpo",
    title="Learning from agreement",
    fields=("iteration", "decoding"),
    papers=PAPERS,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "scpo.beats_seed",
            "ScPO beats its seed model",
            "Greedy accuracy after two iterations minus the seed model's.",
            Unit.POINTS,
            lambda case: gain(case, trained(case), "greedy"),
            paper=lambda paper: published(paper, "scpo", 2) - published(paper, "seed", 0),
        ),
        Claim(
            "scpo.vote_share_rises",
            "ScPO's samples agree more",
            "Top vote share after two iterations minus the seed model's.",
            Unit.POINTS,
            lambda case: gain(case, trained(case), "vote", "share"),
        ),
    ),
)
