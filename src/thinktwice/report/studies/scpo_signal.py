"""How good a teacher ScPO's votes are: its pairs, and votes against a reward model."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Bars, Chart
from thinktwice.report.papers import Setting
from thinktwice.report.study import Table

ORDERS = {"ordered_right": 1, "tied": 0, "ordered_wrong": -1}


def tallies(case: Case) -> pd.DataFrame:
    """A row for each arm and iteration: what its pairs were like, as the mean over seeds."""
    if "problems" not in case.training:
        return pd.DataFrame()
    once = case.training.drop_duplicates(["seed", "arm", "iteration"])
    means = once.groupby(["arm", "iteration"], sort=False).mean(numeric_only=True).reset_index()
    chosen, rejected = (100 * means.get(f"{s}_right", math.nan) for s in ("chosen", "rejected"))
    return means.assign(
        chosen_right_pct=chosen, rejected_right_pct=rejected, margin_points=chosen - rejected
    )


def pair_tables(case: Case) -> Iterator[Table]:
    if (rows := tallies(case)).empty:
        return
    rows = rows.round(dict.fromkeys(("problems", "generated", "pairs", "generated_pairs"), 0))
    counts = rows[["problems", "generated", "pairs", "generated_pairs"]].astype(int)
    quality = rows[["chosen_right_pct", "rejected_right_pct", "margin_points"]]
    caption = "Training pairs, as the mean over seeds. Only seed problems can be graded."
    yield Table("pairs", caption, pd.concat([rows[["arm", "iteration"]], counts, quality], axis=1))

    ours = rows[rows["arm"] == "scpo"]
    spared, reread = (
        100 * ours[f"{n}_tokens"] / ours["sampled_tokens"] for n in ("spared", "reread")
    )
    saving = ours[["iteration", "threshold"]].assign(
        spared_pct=spared, reread_pct=reread, net_saving_pct=spared - reread
    )
    caption = (
        "What `stop_early` does to the tokens of ScPO's k samples: answers that need not be drawn, "
        "less prompts that are read a second time."
    )
    yield Table("early-stop", caption, saving)


def sampled(case: Case) -> pd.DataFrame:
    """The seed model's vote rows that list their samples."""
    rows = case.rows(arm="seed", decoding="vote")
    return rows.dropna(subset="clusters") if "clusters" in rows else rows.iloc[:0]


def votes_of(clusters: list[int | None]) -> list[int]:
    sizes = Counter(clusters)
    return [0 if cluster is None else sizes[cluster] for cluster in clusters]


def somers_d(rows: pd.DataFrame, k: int) -> float:
    """Over each question's most and least voted answers, among its first k samples."""
    points = []
    for clusters, rights in zip(rows["clusters"], rows["rights"], strict=True):
        answered = [(v, r) for v, r in zip(votes_of(clusters[:k]), rights[:k], strict=True) if v]
        if answered:
            most, fewest = (pick(answered, key=lambda point: point[0]) for pick in (max, min))
            points += [most, fewest] if most[0] > fewest[0] else [most]
    return metrics.somers_d(*zip(*points, strict=True)) if points else math.nan


def orderings(case: Case) -> pd.DataFrame:
    """For each question and judge, how it orders the pairs of a right and a wrong answer."""
    found = []
    for row in sampled(case).to_dict("records"):
        votes, right = np.array(votes_of(row["clusters"])), np.array(row["rights"], dtype=bool)
        wrong = ~right & (votes > 0)
        for judge, scores in [("votes", votes), ("reward model", row.get("rewards") or 0)]:
            if np.ndim(scores) and right.any() and wrong.any():
                signs = np.sign(np.subtract.outer(*(np.array(scores)[s] for s in (right, wrong))))
                shares = {name: float(np.mean(signs == sign)) for name, sign in ORDERS.items()}
                found.append({"base": row["base"], "judge": judge, **shares})
    return pd.DataFrame(found, columns=["base", "judge", *ORDERS])


def fewer_wrong_orderings(case: Case) -> Interval:
    rows = orderings(case)
    reward, votes = (rows[rows["judge"] == judge] for judge in ("reward model", "votes"))
    return metrics.difference(reward, votes, "ordered_wrong")


def familiarity(case: Case) -> str:
    reward = case.method.get("reward") or {}
    inside = case.task in reward.get("tasks", ())
    return f"{'in' if inside else 'out of'} the reward model's distribution" if reward else ""


def vote_tables(case: Case, paper: Setting) -> Iterator[Table]:
    if (rows := sampled(case)).empty:
        return
    most = len(rows["clusters"].iloc[0])
    budgets = sorted({most, *(2**i for i in range(1, most.bit_length()))})
    frame = pd.DataFrame({"k": budgets, "somers_d": [somers_d(rows, k) for k in budgets]})
    source = Setting("scpo", "Llama-3 8B", paper.dataset, ())
    frame.loc[frame["k"] == most, "paper"] = source.value("Votes vs correctness", "somers_d")
    caption = f"Somers' D between votes and being right, for the seed model. Paper: {source}."
    yield Table("somers-d", caption, frame)

    lines = []
    for key, group in summaries.groups(orderings(case), ["judge"]):
        lines.append(key | {"n": len(group)})
        for name in ORDERS:
            lines[-1] |= summaries.columns(f"{name}_pct", summaries.percent(name)(group))
    caption = ", ".join(filter(None, ["Pairs of a right and a wrong answer", familiarity(case)]))
    yield Table("orderings", f"{caption}.", pd.DataFrame(lines))


def charts(case: Case) -> Iterator[Chart]:
    if "rewards" in case.results and not (rows := orderings(case)).empty:
        parts = [
            summaries.bars(rows, (), ["judge"], summaries.percent(name)).assign(
                label=name.replace("_", " ")
            )
            for name in ORDERS
        ]
        panel = Bars(pd.concat(parts, ignore_index=True), "Pairs, %")
        yield Chart("orderings", f"Ordering right and wrong answers, {familiarity(case)}", [panel])
