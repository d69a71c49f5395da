"""System 2 Attention (arXiv 2311.11829): rewrite the prompt, then answer the rewrite."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Curves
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
MOST_ARMS = 5  # That one legend can tell apart.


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


def every_form(case: Case) -> pd.DataFrame:
    """The questions that were asked in all the forms, so that each form counts alike."""
    rows = case.results
    forms = rows.groupby("base")["form"].transform("nunique")
    return rows[forms == forms.max()]


def gain_on_every_form(case: Case) -> Interval:
    rows = every_form(case)
    return gain(where(rows, arm="s2a"), rows) if scope(case) else Interval()


def by_repeats(case: Case) -> pd.DataFrame:
    counts = case.results["form"].astype(str).str.extract(r"^repeats-(\d+)$")[0]
    return case.results.assign(repeats=counts.astype(float)).dropna(subset="repeats")


def repeats_cost(case: Case) -> Interval:
    rows = where(by_repeats(case), arm="baseline")
    if rows["repeats"].nunique() < 2:
        return Interval()
    few, many = (where(rows, repeats=n) for n in (rows["repeats"].min(), rows["repeats"].max()))
    return metrics.difference(few, many, "right")


def _beats(arm: str, called: str) -> Claim:
    def lead(case: Case) -> Interval:
        rows = pooled(case)
        return metrics.difference(where(rows, arm="s2a"), where(rows, arm=arm), "right")

    return Claim(
        f"s2a.beats_{arm.removeprefix('s2a-').replace('-', '_')}",
        f"S2A beats {called}",
        f"Accuracy of S2A minus {arm}.",
        Unit.POINTS,
        lead,
        paper=lambda paper: published_gain(paper) - published_gain(paper, METHODS.get(arm, "")),
        scope=scope,
        headline=False,
    )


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

    parts = apart_and_together(case)
    by_form = summaries.accuracy_table(
        parts,
        ["form", "arm"],
        lambda key, rows: (
            compared(rows, where(parts, form=key["form"]))
            | {"echoed_pct": 100 * summaries.average(rows, "echoed")}
        ),
    )
    caption = "Each form of prompt, and all together. Echoed: the answer is the planted wrong one."
    yield Table("forms", caption, by_form)
    yield rewrites(case)


def apart_and_together(case: Case) -> pd.DataFrame:
    parts = [case.results.sort_values("form", kind="stable").fillna({"form": "clean"})]
    if case.results["form"].nunique() > 1:
        parts.append(every_form(case).assign(form="all forms"))
    return pd.concat(parts, ignore_index=True)


def rewrites(case: Case) -> Table:
    rows = case.rows(parsed=[True, False])
    by = ["arm", "form"] if rows["arm"].nunique() == 1 else ["arm"]
    frame = pd.DataFrame(
        key
        | {"n": len(group)}
        | {f"{flag}_pct": 100 * summaries.average(group, flag) for flag in REWRITE_FLAGS}
        | {"rewrite_tokens": summaries.average(group, "rewrite_tokens")}
        for key, group in summaries.groups(rows, by)
    )
    caption = (
        "How often a rewrite could be parsed, leaked what misleads or lost the question, "
        "and the tokens that it took."
    )
    return Table("rewrites", caption, frame)


def charts(case: Case) -> Iterator[Chart]:
    title, rows = "Does rewriting undo what misleads?", apart_and_together(case)
    if len(repeated := by_repeats(case)):
        curves = summaries.curve_points(repeated, "repeats")
        panel = Curves(curves, "Times that the idle fact is stated", summaries.ACCURACY, log_x=True)
        yield Chart("repeats", "Does repeating a fact mislead more?", [panel])
    elif rows["arm"].nunique() > MOST_ARMS:
        panels = [
            Bars(summaries.bars(part, ["arm"]), f"{summaries.ACCURACY}: {key['form']}")
            for key, part in summaries.groups(rows, ["form"])
        ]
        yield Chart("accuracy", title, [*panels])
    else:
        data = summaries.bars(rows, ["form"], ["arm"])
        yield Chart("accuracy", title, [Bars(data, summaries.ACCURACY)])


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
        Claim(
            "s2a.beats_baseline_on_every_form",
            "S2A beats the baseline with all forms pooled",
            "Accuracy of S2A minus the baseline, on the questions that were asked in every form.",
            Unit.POINTS,
            gain_on_every_form,
            paper=published_gain,
            headline=False,
        ),
        _beats("s2a-keep-orig", "leaving the original in view"),
        _beats("s2a-ni", "leaving out the request"),
        _beats("s2a-single", "an undivided rewrite"),
        _beats("instructed", "only asking for an unbiased answer"),
        _beats("chain-of-thought", "thinking step by step"),
        Claim(
            "s2a.repeats_mislead",
            "Repeating an idle fact misleads more",
            "The baseline's accuracy with the fewest repeats minus that with the most.",
            Unit.POINTS,
            repeats_cost,
            headline=False,
        ),
    ),
)
