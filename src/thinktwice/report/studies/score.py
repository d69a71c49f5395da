"""Self-correction by reinforcement learning (arXiv 2409.12917)."""

import math
from collections.abc import Iterator

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Histogram, Panel
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.studies import score_probes
from thinktwice.report.studies.score_probes import improvement, own_attempts, paired
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = (
    Setting("score", "Gemini 1.5 Flash", "MATH500", ("math500", "math")),
    Setting("score", "Gemini 1.0 Pro", "HumanEval", ("humaneval",), ("mbpp",)),
    Setting("score", "Gemini 1.0 Pro", "MBPP-R", (), ("humaneval-repair",)),
    Setting("score", "Gemma 2 2B", "MATH", ("math500", "math")),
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
    "star-stage-2": "STaR instead of REINFORCE in Stage II",
    "offline": "w/o online turn 1 samples",
    "stage-1a": "SCoRe Stage I(a)",
    "stage-1b": "SCoRe Stage I(b)",
}
# Each of these arms gives a claim, that SCoRe's second attempt beats the arm's.
RIVALS = {
    "self-refine": "Self-Refine",
    "star+": "STaR+",
    "pair-sft": "Pair-SFT",
    "multi-turn": "standard multi-turn RL",
    "single-turn": "single-turn RL",
    "no-stage-1": "itself without Stage I",
    "no-shaping": "itself without the bonus",
    "star-stage-2": "itself with STaR as Stage II",
    "offline": "itself on the base model's first attempts",
    "similarity": "a penalty on similar attempts",
}
SUPERVISED = ["star", "star+", "pair-sft", "pair-sft+"]
UNSHAPED = ["multi-turn", "no-stage-1", "discounted", "similarity"]  # Watched for a collapse.
TRAINING_PANELS = (
    ("Accuracy (dashed: attempt 1)", "accuracy_1", "accuracy_2"),
    ("Answers changed", "changed"),
    ("KL (dashed: attempt 1)", "kl_1", "kl_2"),
    ("Loss", "loss"),
    ("Answers cut off", "cut_off"),
    ("Groups with no signal", "no_signal"),
)


def published(paper: Setting, arm: str, metric: str) -> float:
    method = METHODS.get(arm)
    if arm == "score" and math.isnan(paper.value(method, metric)):
        method = "SCoRe Stage II"
    return paper.value(method, metric)


def second(case: Case, arm: str) -> pd.DataFrame:
    return where(own_attempts(case), arm=arm, attempt=2)


def better_base_attempt(case: Case) -> pd.DataFrame:
    attempts = (where(own_attempts(case), arm="base", attempt=attempt) for attempt in (1, 2))
    return max(attempts, key=lambda rows: rows["right"].mean())


def gain_over_base(case: Case) -> Interval:
    return metrics.difference(second(case, "score"), better_base_attempt(case), "right")


def published_gain(paper: Setting) -> float:
    base = max(paper.value("Base", "acc_t1_pct"), paper.value("Base", "acc_t2_pct"))
    return published(paper, "score", "acc_t2_pct") - base


def published_delta(paper: Setting, arm: str) -> float:
    stated = published(paper, arm, "delta_t1_t2_pct")
    worked_out = published(paper, arm, "acc_t2_pct") - published(paper, arm, "acc_t1_pct")
    return worked_out if math.isnan(stated) else stated


def revisions(rows: pd.DataFrame) -> dict[str, float]:
    first, later = (where(rows, attempt=attempt) for attempt in (1, 2))
    found = {
        "first_pct": 100 * summaries.average(first, "right"),
        "second_pct": 100 * summaries.average(later, "right"),
    }
    found |= summaries.columns("delta_points", improvement(rows).scaled(100))
    if not (pairs := paired(rows)).empty:
        flips = metrics.flips(pairs["right_before"], pairs["right"])
        found |= {f"{name}_pct": 100 * share for name, share in flips._asdict().items()}
    return found | {
        "changed_pct": 100 * summaries.average(later, "changed"),
        "edit_ratio": summaries.average(later, "edit_ratio"),
    }


def tables(case: Case) -> Iterator[Table]:
    paper, rows = nearest(PAPERS, case), own_attempts(case)
    attempts = summaries.accuracy_table(
        rows,
        ["arm", "attempt"],
        lambda key, _: {"paper_pct": published(paper, key["arm"], f"acc_t{key['attempt']}_pct")},
    )
    yield Table("accuracy", f"Each attempt. Paper: {paper}.", attempts)

    changes = pd.DataFrame(
        key
        | {"n": summaries.accuracy_n(group)}
        | revisions(group)
        | {"paper_delta_points": published_delta(paper, key["arm"])}
        for key, group in summaries.groups(rows, ["arm"])
    )
    caption = f"From the first attempt to the second, as shares of all questions. Paper: {paper}."
    yield Table("revisions", caption, changes)

    repairs = summaries.accuracy_table(
        score_probes.repairs(case, "given"),
        ["arm"],
        lambda key, _: {"paper_pct": published(paper, key["arm"], "repair_acc_pct")},
    )
    yield Table("repair", f"Wrong answers that were given and put right. Paper: {paper}.", repairs)
    yield from score_probes.tables(case)


def charts(case: Case) -> Iterator[Chart]:
    rows = own_attempts(case)
    deltas = summaries.bars(rows, ["arm"], measure=lambda arm: improvement(arm).scaled(100))
    yield Chart(
        "attempts",
        "Is the second attempt better than the first?",
        [
            Bars(summaries.bars(rows, ["arm"], ["attempt"]), summaries.ACCURACY),
            Bars(deltas, "Second minus first, points"),
        ],
    )
    yield Chart("edits", "How much does the second attempt edit?", list(edit_histograms(rows)))
    yield Chart("alpha", "How large should the bonus be?", [alpha_sweep(case)])

    steps = one_step_count(case.training)
    ours = where(steps, arm="score") if "arm" in steps else steps
    curves = [summaries.training_curves(ours, ["arm"], *panel) for panel in TRAINING_PANELS]
    yield Chart("training", "Training, one stage after another", [*curves])
    if not where(steps, arm=UNSHAPED).empty:
        rivals = where(steps, arm=["score", *UNSHAPED])
        panels = [("Accuracy of attempt 1", "accuracy_1"), ("Accuracy of attempt 2", "accuracy_2")]
        panels.append(("Answers changed", "changed"))
        curves = [summaries.training_curves(rivals, ["arm"], *panel) for panel in panels]
        yield Chart("collapse", "Does the model stop editing?", [*curves])
    yield from score_probes.charts(case)


def edit_histograms(rows: pd.DataFrame) -> Iterator[Panel]:
    """The main arms, and beside them the supervised ones."""
    main = ["base", "score", "multi-turn", "similarity"]
    for arms in (main, SUPERVISED):
        later = where(rows, arm=arms, attempt=2)
        edits = pd.DataFrame({"series": later["arm"], "value": later.get("edit_ratio")})
        yield Histogram(edits, "Edit ratio")


def alpha_sweep(case: Case) -> Bars:
    rows = own_attempts(case)
    alphas = {arm: float(arm[6:]) for arm in rows["arm"].unique() if arm.startswith("alpha-")}
    if alphas and (own := case.method.get("alpha")) is not None:
        alphas |= {"no-shaping": 0, "score": own}
    swept = rows.assign(α=rows["arm"].map(alphas)).dropna(subset="α")
    swept = swept.sort_values(["α", "attempt"])
    return Bars(summaries.bars(swept, ["α"], ["attempt"]), summaries.ACCURACY)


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


def beats(arm: str) -> Claim:
    return Claim(
        f"score.beats_{arm.replace('-', '_').replace('+', '_plus')}",
        f"SCoRe beats {RIVALS[arm]}",
        f"Accuracy of SCoRe's second attempt minus that of the arm {arm}.",
        Unit.POINTS,
        lambda case: metrics.difference(second(case, "score"), second(case, arm), "right"),
        paper=lambda paper: (
            published(paper, "score", "acc_t2_pct") - published(paper, arm, "acc_t2_pct")
        ),
        headline=False,
    )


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
            lambda case: improvement(where(own_attempts(case), arm="score")),
            paper=lambda paper: published_delta(paper, "score"),
        ),
        Claim(
            "score.beats_base",
            "SCoRe beats the base model",
            "Accuracy of the trained second attempt minus the base model's better attempt.",
            Unit.POINTS,
            gain_over_base,
            paper=published_gain,
        ),
        *map(beats, RIVALS),
        Claim(
            "score.correcting_beats_voting",
            "Correcting samples beats drawing more",
            "At the largest budget of k answers: a vote on k/2 of SCoRe's corrected samples, "
            "minus a vote on k of its first attempts.",
            Unit.POINTS,
            score_probes.gain_from_correcting,
            headline=False,
        ),
    ),
)
