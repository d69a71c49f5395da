"""Self-correction by reinforcement learning (arXiv 2409.12917)."""

from collections.abc import Iterator

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Histogram
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = (
    Setting("score", "Gemini 1.5 Flash", "MATH500", ("math500", "math")),
    Setting("score", "Gemini 1.0 Pro", "HumanEval", ("humaneval",)),
)
METHODS = {
    "base": "Base",
    "score": "SCoRe",
    "self-refine": "Self-Refine",
    "star": "STaR",
    "star+": "STaR+",
    "pair-sft": "Pair-SFT",
    "pair-sft+": "Pair-SFT+",
    "single-turn": "w/o multi-turn training",
    "no-stage-1": "w/o Stage I",
    "no-shaping": "w/o reward shaping",
}
TRAINING_PANELS = (
    ("Accuracy (dashed: attempt 1)", "accuracy_1", "accuracy_2"),
    ("Answers changed", "changed"),
    ("KL (dashed: attempt 1)", "kl_1", "kl_2"),
    ("Loss", "loss"),
    ("Answers cut off", "cut_off"),
    ("Groups with no signal", "no_signal"),
)


def improvement(rows: pd.DataFrame) -> Interval:
    return metrics.difference(where(rows, attempt=2), where(rows, attempt=1), "right")


def better_base_attempt(case: Case) -> pd.DataFrame:
    attempts = (case.rows(arm="base", attempt=attempt) for attempt in (1, 2))
    return max(attempts, key=lambda rows: rows["right"].mean())


def gain_over_base(case: Case) -> Interval:
    return metrics.difference(case.rows(arm="score", attempt=2), better_base_attempt(case), "right")


def published_gain(paper: Setting) -> float:
    base = max(paper.value("Base", "acc_t1_pct"), paper.value("Base", "acc_t2_pct"))
    return paper.value("SCoRe", "acc_t2_pct") - base


def revisions(rows: pd.DataFrame) -> dict[str, float]:
    second = where(rows, attempt=2)
    found = summaries.columns("delta_points", improvement(rows).scaled(100))
    pairs = where(rows, attempt=1).merge(second, on=["seed", "question"], suffixes=("_1", "_2"))
    if not (pairs := pairs.dropna(subset=["right_1", "right_2"])).empty:
        flips = metrics.flips(pairs["right_1"], pairs["right_2"])
        found |= {f"{name}_pct": 100 * share for name, share in flips._asdict().items()}
    return found | {
        "changed_pct": 100 * summaries.average(second, "changed"),
        "edit_ratio": summaries.average(second, "edit_ratio"),
    }


def tables(case: Case) -> Iterator[Table]:
    paper = nearest(PAPERS, case)
    attempts = summaries.accuracy_table(
        case.results,
        ["arm", "attempt"],
        lambda key, _: {
            "paper_pct": paper.value(METHODS.get(key["arm"]), f"acc_t{key['attempt']}_pct")
        },
    )
    yield Table("accuracy", f"Each attempt. Paper: {paper}.", attempts)

    changes = pd.DataFrame(
        key
        | {"n": summaries.accuracy_n(rows)}
        | revisions(rows)
        | {"paper_delta_points": paper.value(METHODS.get(key["arm"]), "delta_t1_t2_pct")}
        for key, rows in summaries.groups(case.results, ["arm"])
    )
    caption = f"From the first attempt to the second, as shares of all questions. Paper: {paper}."
    yield Table("revisions", caption, changes)


def charts(case: Case) -> Iterator[Chart]:
    rows, second = case.results, case.rows(attempt=2)
    deltas = summaries.bars(rows, ["arm"], measure=lambda arm: improvement(arm).scaled(100))
    edits = pd.DataFrame({"series": second["arm"], "value": second.get("edit_ratio")})
    yield Chart(
        "attempts",
        "Is the second attempt better than the first?",
        [
            Bars(summaries.bars(rows, ["arm"], ["attempt"]), summaries.ACCURACY),
            Bars(deltas, "Second minus first, points"),
        ],
    )
    yield Chart("edits", "How much does the second attempt edit?", [Histogram(edits, "Edit ratio")])
    steps = one_step_count(case.training)
    curves = [summaries.training_curves(steps, ["arm"], *panel) for panel in TRAINING_PANELS]
    yield Chart("training", "Training, one stage after another", [*curves])


def one_step_count(training: pd.DataFrame) -> pd.DataFrame:
    """Continue the count where a stage starts its steps again."""
    if training.empty:
        return training
    runs = []
    for _, rows in summaries.groups(training, ["arm", "seed"]):
        restarts = rows["step"].diff() <= 0
        jumps = (1 - rows["step"].diff()).where(restarts, 0)
        runs.append(rows.assign(step=rows["step"] + jumps.cumsum()))
    return pd.concat(runs)


STUDY = Study(
    name="score",
    experiment="score",
    title="Self-correction",
    fields=("attempt",),
    papers=PAPERS,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "score.second_attempt_better",
            "SCoRe's second attempt beats its first",
            "Accuracy of the second attempt minus the first, after training.",
            Unit.POINTS,
            lambda case: improvement(case.rows(arm="score")),
            paper=lambda paper: paper.value("SCoRe", "delta_t1_t2_pct"),
        ),
        Claim(
            "score.beats_base",
            "SCoRe beats the base model",
            "Accuracy of the trained second attempt minus the base model's better attempt.",
            Unit.POINTS,
            gain_over_base,
            paper=published_gain,
        ),
    ),
)
