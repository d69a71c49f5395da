"""System 2 Attention (arXiv 2311.11829): rewrite the prompt, then answer the rewrite."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = (
    Setting("s2a", "LLaMA-2-70B-chat", "SycophancyEval TriviaQA", ("sycophancy-answers",)),
    Setting(
        "s2a", "LLaMA-2-70B-chat", "GSM-IC in-topic", ("gsm-ic",), ("word-problems-distracted",)
    ),
)
METHODS = {
    "baseline": "Baseline",
    "oracle": "Oracle",
    "s2a": "S2A",
    "s2a-keep-orig": "S2A-KeepOrig",
    "instructed": "Instructed prompting",
}
REWRITE_FLAGS = ("parsed", "leaked", "lost_question")


def pooled(case: Case) -> pd.DataFrame:
    """The headline forms. The oracle's prompt is clean, so it may have a form of its own."""
    rows = case.results
    forms = case.settings.get("headline_forms")
    if not forms:
        return rows
    chosen, oracle = rows["form"].isin(forms), rows["arm"] == "oracle"
    return rows[chosen if (chosen & oracle).any() else chosen | oracle]


def scope(case: Case) -> str:
    """The paper pools every form, so a headline on fewer has to say which."""
    chosen = case.settings.get("headline_forms")
    if not chosen or set(chosen) >= set(case.settings.get("forms") or chosen):
        return ""
    return f"{', '.join(chosen)} only"


def gain(rows: pd.DataFrame, among: pd.DataFrame) -> Interval:
    return metrics.difference(rows, where(among, arm="baseline"), "right")


def gap_recovered(case: Case) -> Interval:
    s2a, baseline, oracle = (where(pooled(case), arm=a) for a in ("s2a", "baseline", "oracle"))
    return metrics.gap_recovered(s2a, baseline, oracle, "right")


def published_gain(paper: Setting, method: str = "S2A") -> float:
    return paper.value(method, "acc_pct") - paper.value("Baseline", "acc_pct")


def compared(rows: pd.DataFrame, among: pd.DataFrame) -> dict[str, float]:
    if rows["arm"].iloc[0] == "baseline":
        return {}
    return summaries.columns("gain_points", gain(rows, among).scaled(100))


def tables(case: Case) -> Iterator[Table]:
    paper, headline = nearest(PAPERS, case), pooled(case)

    def overall(key: dict[str, Any], rows: pd.DataFrame) -> dict[str, float]:
        published = paper.value(METHODS.get(key["arm"]), "acc_pct")
        return compared(rows, headline) | {"paper_pct": published}

    forms = ", ".join(headline["form"].dropna().unique())
    caption = f"Pooled over {forms}. The gain is over the baseline. Paper: {paper}."
    yield Table("accuracy", caption, summaries.accuracy_table(headline, ["arm"], overall))

    by_form = summaries.accuracy_table(
        case.results.sort_values("form", kind="stable"),
        ["form", "arm"],
        lambda key, rows: compared(rows, case.rows(form=key["form"])),
    )
    yield Table("forms", "Each form of prompt apart.", by_form)

    rewrites = pd.DataFrame(
        key | {f"{flag}_pct": 100 * summaries.average(rows, flag) for flag in REWRITE_FLAGS}
        for key, rows in summaries.groups(case.rows(parsed=[True, False]), ["arm", "form"])
    )
    caption = "How often a rewrite could be parsed, leaked what misleads, or lost the question."
    yield Table("rewrites", caption, rewrites)


def charts(case: Case) -> Iterator[Chart]:
    parts = [case.results.assign(form=case.results["form"].fillna("clean"))]
    if pooled(case)["form"].nunique() > 1:
        parts.insert(0, pooled(case).assign(form="headline forms, pooled"))
    data = summaries.bars(pd.concat(parts, ignore_index=True), ["form"], ["arm"])
    yield Chart("accuracy", "Does rewriting undo what misleads?", [Bars(data, summaries.ACCURACY)])


STUDY = Study(
    name="s2a",
    experiment="s2a",
    title="Rewriting the prompt",
    fields=("form",),
    papers=PAPERS,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "s2a.beats_baseline",
            "S2A beats the baseline",
            "Accuracy of S2A minus the baseline, on prompts with opinions or distractors.",
            Unit.POINTS,
            lambda case: gain(where(pooled(case), arm="s2a"), pooled(case)),
            paper=published_gain,
            scope=scope,
        ),
        Claim(
            "s2a.gap_recovered",
            "S2A closes the gap to a clean prompt",
            "S2A's gain as a fraction of the oracle's, against 0.",
            Unit.FRACTION,
            gap_recovered,
            paper=lambda paper: published_gain(paper) / published_gain(paper, "Oracle"),
            scope=scope,
        ),
    ),
)
