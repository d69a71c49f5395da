"""Self-consistency preference optimisation (arXiv 2411.04109)."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case, where
from thinktwice.report.charts import Bars, Chart, Curves
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.studies import scpo_signal as signal
from thinktwice.report.study import Claim, Study, Table, Unit

ZEBRA = Setting(
    "scpo", "Llama-3 Instruct 8B", "ZebraLogic", ("zebralogic",), ("zebra", "zebra-compact")
)
PAPERS = (
    *(
        Setting("scpo", model, dataset, (dataset.lower(),))
        for model in ("Llama-3 Base 8B", "Llama-3.1 Base 8B")
        for dataset in ("GSM8K", "MATH")
    ),
    ZEBRA,
)
SWEPT = PAPERS[1]  # The paper tries other thresholds on MATH alone.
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


def lead(case: Case, arm: str) -> Interval:
    """ScPO's greedy accuracy minus an arm's, at the last iteration up to two that both have."""
    ours, theirs = (case.rows(arm=a, decoding="greedy", iteration=[1, 2]) for a in ("scpo", arm))
    last = max(set(ours["iteration"]) & set(theirs["iteration"]), default=0)
    theirs = where(theirs, iteration=last)
    # A seed on which the other arm ran out of pairs has nothing to be compared with.
    ours = where(ours, iteration=last, seed=list(theirs["seed"].unique()))
    return metrics.difference(ours, theirs, "right")


def change(case: Case, after: tuple[str, int], before: tuple[str, int]) -> Interval:
    """Greedy accuracy of one arm and iteration, minus another's."""
    new, old = (case.rows(arm=a, iteration=i, decoding="greedy") for a, i in (after, before))
    return metrics.difference(new, old, "right")


def share_of_gold_gain(case: Case) -> Interval:
    ours, gold = (case.rows(arm=a, decoding="greedy", iteration=1) for a in ("scpo", "irpo-gold"))
    return metrics.gap_recovered(ours, case.rows(arm="seed", decoding="greedy"), gold, "right")


def gain_parts(case: Case, rows: pd.DataFrame) -> tuple[Interval, Interval]:
    """The greedy gain on questions that both models answer, and on the rest. They add up."""
    rows, seed = where(rows, decoding="greedy"), case.rows(arm="seed", decoding="greedy")
    before = seed.drop_duplicates("question").set_index("question")[["right", "wrong"]]
    both = rows.join(before.add_suffix("_before"), on="question")
    answered = (both["right"] + both["wrong"]) * (both["right_before"] + both["wrong_before"])

    def part(counted: "pd.Series[float]") -> Interval:
        after, was = (both.assign(right=both[f] * counted) for f in ("right", "right_before"))
        return metrics.difference(after, was, "right")

    return part(answered), part(1 - answered)


def published(paper: Setting, arm: str, iteration: int, decoding: str = "greedy") -> float:
    metric = "puzzle_acc_pct" if (paper, decoding) == (ZEBRA, "greedy") else METRICS.get(decoding)
    return paper.value(f"{METHODS.get(arm)} M{iteration}", metric or "")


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
    yield gain_table(case)
    if "cells" in case.results:
        yield puzzle_table(case)
    if case.settings.get("sweep") and not case.training.empty:
        yield threshold_table(case)
    yield from signal.pair_tables(case)
    yield from signal.vote_tables(case, paper)


def gain_table(case: Case) -> Table:
    lines = []
    for key, rows in summaries.groups(case.rows(decoding="greedy"), ["arm", "iteration"]):
        parts = (Interval(), Interval()) if key["arm"] == "seed" else gain_parts(case, rows)
        unanswered = summaries.average(rows, "cut_off") + summaries.average(rows, "no_answer")
        lines.append(key | {"unanswered_pct": 100 * unanswered})
        for name, part in zip(("better_answers", "more_answers"), parts, strict=True):
            lines[-1] |= summaries.columns(f"from_{name}_points", part.scaled(100))
    caption = (
        "The greedy gain in two parts: on questions that both the seed and the trained model "
        "answer, and on those where either is cut off or gives no answer."
    )
    return Table(
        "gain",
        caption,
        pd.DataFrame(lines).dropna(subset="unanswered_pct") if lines else pd.DataFrame(),
    )


def puzzle_table(case: Case) -> Table:
    lines = []
    for key, rows in summaries.groups(case.rows(decoding="greedy"), ["arm", "iteration"]):
        line, method = dict(key), f"{METHODS.get(key['arm'])} M{key['iteration']}"
        line |= summaries.columns("puzzle_pct", summaries.accuracy(rows))
        for level in ("easy", "hard"):
            line[f"{level}_pct"] = 100 * summaries.average(where(rows, difficulty=level), "right")
        line |= summaries.columns("cell_pct", summaries.percent("cells")(rows))
        paper = {f"paper_{m}_pct": ZEBRA.value(method, f"{m}_acc_pct") for m in ("puzzle", "cell")}
        lines.append(line | paper)
    return Table("puzzles", f"Whole puzzles and single cells. Paper: {ZEBRA}.", pd.DataFrame(lines))


def threshold_table(case: Case) -> Table:
    first = where(signal.tallies(case), iteration=1)
    swept = first[first["arm"].str.fullmatch(r"scpo|tau-.*")].sort_values("threshold")
    lines = []
    for row in swept.to_dict("records"):
        tested = case.rows(arm=row["arm"], iteration=1, decoding="greedy")
        method = f"M1 tau={row['threshold']:g}k"
        lines.append(
            {"threshold": row["threshold"], "pairs": round(row["pairs"])}
            | {"margin_points": row["margin_points"]}
            | summaries.columns("accuracy_pct", summaries.accuracy(tested))
            | {"paper_margin_points": SWEPT.value(method, "margin_pct")}
            | {"paper_accuracy_pct": SWEPT.value(method, "greedy_acc_pct")}
        )
    caption = f"One iteration at each threshold. Paper: {SWEPT}."
    return Table("thresholds", caption, pd.DataFrame(lines))


def charts(case: Case) -> Iterator[Chart]:
    seed, arms = case.rows(arm="seed"), case.results["arm"]
    later = case.results[(arms != "seed") & ~arms.str.startswith("tau-")]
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

    if later["arm"].nunique() > 2:  # So many lines are hard to tell apart.
        greedy = where(pd.concat([seed, later]), decoding="greedy")
        bars = summaries.bars(greedy, ["arm"], ["iteration"])
        yield Chart("arms", "Every arm, decoded greedily", [Bars(bars, summaries.ACCURACY)])
    yield from signal.charts(case)

    ours = where(case.training, arm="scpo")
    curves = [
        summaries.training_curves(ours, ["arm", "iteration"], field.title(), field)
        for field in ("loss", "margin")
    ]
    yield Chart("training", "Training", [*curves])


def beats(arm: str, name: str, statement: str) -> Claim:
    return Claim(
        f"scpo.{name}",
        statement,
        f"Greedy accuracy, ScPO minus the arm {arm}, at the last iteration up to two of both.",
        Unit.POINTS,
        lambda case: lead(case, arm),
        paper=lambda paper: published(paper, "scpo", 2) - published(paper, arm, 2),
        scope=lambda case: "M1" if set(case.rows(arm=arm).get("iteration", ())) == {1} else "",
        headline=False,
    )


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
        Claim(
            "scpo.second_iteration_helps",
            "A second iteration adds to the first",
            "Greedy accuracy, M2 minus M1.",
            Unit.POINTS,
            lambda case: change(case, ("scpo", 2), ("scpo", 1)),
            paper=lambda paper: published(paper, "scpo", 2) - published(paper, "scpo", 1),
            headline=False,
        ),
        Claim(
            "scpo.gain_beyond_format",
            "The gain is more than finishing more answers",
            "The part of the greedy gain that is on questions which both models answer.",
            Unit.POINTS,
            lambda case: gain_parts(case, trained(case))[0],
            headline=False,
        ),
        Claim(
            "scpo.share_of_gold_gain",
            "Votes give some of the gain that gold labels give",
            "ScPO's greedy gain at M1 over that of IRPO with gold labels.",
            Unit.FRACTION,
            share_of_gold_gain,
            paper=lambda paper: (
                (published(paper, "scpo", 1) - published(paper, "seed", 0))
                / (published(paper, "irpo-gold", 1) - published(paper, "seed", 0))
            ),
            headline=False,
        ),
        beats("lmsi", "beats_lmsi", "Preferring beats imitating the majority"),
        beats("irpo-rm", "beats_reward_model", "Votes teach better than a reward model"),
        beats("unweighted", "weights_help", "Weighting pairs by their votes helps"),
        beats("no-generated", "generated_problems_help", "Generated problems help"),
        Claim(
            "scpo.semi_beats_gold",
            "Unlabelled problems add to labelled ones",
            "Greedy accuracy at M2, semi-supervised ScPO minus IRPO with gold labels.",
            Unit.POINTS,
            lambda case: change(case, ("scpo-semi", 2), ("irpo-gold", 2)),
            paper=lambda paper: published(paper, "scpo-semi", 2) - published(paper, "irpo-gold", 2),
            headline=False,
        ),
        Claim(
            "scpo.votes_misorder_less",
            "Votes put a wrong answer first less often than a reward model",
            "Wrongly ordered pairs of a right and a wrong sample: the reward model minus votes.",
            Unit.POINTS,
            signal.fewer_wrong_orderings,
            scope=signal.familiarity,
            headline=False,
        ),
    ),
)
