"""Samplers across temperatures, and min-p (arXiv 2407.01082)."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Chart, Curves
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

HOT = 1.5
PAPERS = (Setting("min_p", "Mistral 7B", "GSM8K CoT 8-shot", ("gsm8k",)),)
METHODS = {"temperature": "Temperature only", "top-p": "Top-p", "min-p": "Min-p"}
PAPER_VALUES = {"top-p": 0.9, "min-p": 0.1}
CELL = ("arm", "value", "temperature")


def min_p_gain(case: Case) -> Interval:
    hot = case.results[case.results["temperature"] >= HOT]
    min_p, top_p = where(hot, arm="min-p"), where(hot, arm="top-p")
    # A temperature that only one sampler met would pass for a difference between them.
    shared = list(set(min_p["temperature"]) & set(top_p["temperature"]))
    return metrics.difference(
        where(min_p, temperature=shared), where(top_p, temperature=shared), "right"
    )


def tuned(case: Case, arm: str) -> pd.DataFrame:
    """Each half of the questions, under the sampler's cell that did best on the other half."""
    rows = case.rows(arm=arm)
    if rows.empty:
        return rows
    half = rows["base"].rank(method="dense") % 2
    cells = rows.groupby([field for field in CELL if field in rows], dropna=False).ngroup()
    best = [rows["right"][half != h].groupby(cells).mean() for h in (0, 1)]
    if cells.nunique() < 2 or any(scores.isna().all() for scores in best):
        return rows.iloc[:0]
    return rows[cells == half.map({h: best[h].idxmax() for h in (0, 1)})]


def published_gain(paper: Setting) -> float:
    hot = ("acc_pct_T1.5", "acc_pct_T2.0", "acc_pct_T3.0")
    return fmean(paper.value("Min-p", metric) - paper.value("Top-p", metric) for metric in hot)


def diversity(cell: pd.DataFrame) -> float:
    """Distinct answers per question. A sample without an answer adds none."""
    # Greedy decoding has one answer per question, and so may have no clusters.
    field = "cluster" if "cluster" in cell and cell["cluster"].notna().any() else "answer"
    return float(cell.groupby(["seed", "question"])[field].nunique().mean())


def tables(case: Case) -> Iterator[Table]:
    paper = nearest(PAPERS, case)

    def more(key: dict[str, Any], cell: pd.DataFrame) -> dict[str, float]:
        found = {"distinct_answers": diversity(cell)}
        if key["arm"] == "greedy":
            found["paper_pct"] = paper.value("Greedy", "acc_pct")
        elif key["arm"] == "temperature" or key.get("value") == PAPER_VALUES.get(key["arm"]):
            metric = f"acc_pct_T{float(key['temperature'])}"
            found["paper_pct"] = paper.value(METHODS.get(key["arm"]), metric)
        return found

    frame = summaries.accuracy_table(case.results, CELL, more)
    yield Table("accuracy", f"Each sampler at each temperature. Paper: {paper}.", frame)


def charts(case: Case) -> Iterator[Chart]:
    cells = pd.DataFrame(
        {
            "series": " ".join(
                [key["arm"], *(f"{v:g}" for v in [key.get("value")] if pd.notna(v))]
            ),
            "temperature": key["temperature"] if pd.notna(key["temperature"]) else 0.0,
            "diversity": diversity(cell),
            **summaries.point(summaries.accuracy(cell)),
        }
        for key, cell in summaries.groups(case.results, CELL)
    ).sort_values("temperature", kind="stable")
    axes = {"temperature": "Temperature", "diversity": "Distinct finished answers per question"}
    yield Chart(
        "samplers",
        "What does heat cost each sampler?",
        [Curves(cells.assign(x=cells[x]), name, summaries.ACCURACY) for x, name in axes.items()],
    )


STUDY = Study(
    name="sweep",
    experiment="sampling",
    title="Samplers and temperature",
    fields=("temperature",),
    papers=PAPERS,
    order=1,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "sampling.min_p_beats_top_p_when_hot",
            "Min-p beats top-p when hot",
            f"Accuracy of min-p minus top-p, pooled over temperatures of {HOT} or more.",
            Unit.POINTS,
            min_p_gain,
            paper=published_gain,
        ),
        Claim(
            "sampling.min_p_beats_top_p_when_tuned",
            "Min-p beats top-p when both are tuned",
            "Accuracy of min-p minus top-p, each at the temperature and value that did best on the "
            "other half of the questions.",
            Unit.POINTS,
            lambda case: metrics.difference(tuned(case, "min-p"), tuned(case, "top-p"), "right"),
            headline=False,
        ),
    ),
)
