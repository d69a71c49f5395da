"""Self-consistency (arXiv 2203.11171): a majority vote over samples."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Chart, Curves
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = (
    Setting("self_consistency", "PaLM-540B", "GSM8K", ("gsm8k",)),
    Setting("self_consistency", "PaLM-540B", "SVAMP", ("svamp",)),
)
METHODS = {
    "greedy": "Greedy",
    "vote": "Majority vote",
    "weighted-vote": "Weighted sum (normalized)",
}


def largest_vote(case: Case, arm: str = "vote") -> pd.DataFrame:
    votes = case.rows(arm=arm)
    return votes if votes.empty else votes[votes["k"] == votes["k"].max()]


def vote_gain(case: Case) -> Interval:
    return metrics.difference(largest_vote(case), case.rows(arm="sample"), "right")


def agreement_auroc(case: Case) -> Interval:
    votes = largest_vote(case)
    return confidence.auroc(votes.assign(confidence=votes.get("share")))


def tables(case: Case) -> Iterator[Table]:
    paper = nearest(PAPERS, case)

    def published(key: dict[str, Any], _: pd.DataFrame) -> dict[str, float]:
        if pd.notna(key["k"]) and key["k"] < case.rows(arm=key["arm"])["k"].max():
            return {}
        return {"paper_pct": paper.value(METHODS.get(key["arm"]), "acc_pct")}

    frame = summaries.accuracy_table(case.results, ["arm", "k"], published)
    samples = case.rows(arm="sample")
    passes = pass_at_k(samples, sorted({1, *case.results["k"].dropna()}))
    yield Table("accuracy", f"Voting over k samples. Paper: {paper}, with k = 40.", frame)
    names = {"x": "k", "estimate": "pass_pct", "low": "pass_pct_low", "high": "pass_pct_high"}
    passes = passes.reindex(columns=[*names]).rename(columns=names).astype({"k": int})
    yield Table("pass-at-k", "How often at least one of k samples is right.", passes)


def charts(case: Case) -> Iterator[Chart]:
    voted = case.results[case.results["k"].notna()]
    budgets = sorted({1, *voted["k"]})
    lines = [summaries.curve_points(voted, "k"), pass_at_k(case.rows(arm="sample"), budgets)]
    for key, rows in summaries.groups(case.results[case.results["k"].isna()], ["arm"]):
        level = summaries.point(summaries.accuracy(rows))
        lines.append(
            pd.DataFrame({"series": key["arm"], "x": [1, budgets[-1]], "dashed": True, **level})
        )
    by_k = Curves(pd.concat(lines), "Samples, k", summaries.ACCURACY, log_x=True)

    votes = largest_vote(case)
    agreement = confidence.reliability(votes.assign(confidence=votes.get("share"))).data
    x = f"Votes for the winner, % of {budgets[-1]}"
    panels = [by_k, Curves(agreement, x, summaries.ACCURACY, diagonal=True)]
    yield Chart("voting", "What do more samples, and their agreement, buy?", [*panels])


def pass_at_k(samples: pd.DataFrame, budgets: list[int]) -> pd.DataFrame:
    by_question = samples.groupby(["seed", "base", "question"])["right"]
    counts = by_question.agg(total="count", hits="sum").reset_index()
    rows = [
        counts.assign(
            arm="pass@k", k=k, right=metrics.pass_at_k(counts["total"], counts["hits"], k)
        )
        for k in budgets
        if k <= counts["total"].min()
    ]
    return summaries.curve_points(pd.concat(rows), "k") if rows else pd.DataFrame()


STUDY = Study(
    name="vote",
    experiment="sampling",
    title="Majority voting",
    fields=("k",),
    papers=PAPERS,
    tables=tables,
    charts=charts,
    claims=(
        # The paper's tables compare voting with greedy decoding, so none gives this difference.
        Claim(
            "sampling.vote_beats_single_sample",
            "Voting beats a single sample",
            "Accuracy of the largest majority vote minus that of the mean sample.",
            Unit.POINTS,
            vote_gain,
        ),
        Claim(
            "sampling.vote_beats_greedy",
            "Voting beats greedy decoding",
            "Accuracy of the largest majority vote minus that of the greedy answer.",
            Unit.POINTS,
            lambda case: metrics.difference(largest_vote(case), case.rows(arm="greedy"), "right"),
            paper=lambda paper: (
                paper.value("Majority vote", "acc_pct") - paper.value("Greedy", "acc_pct")
            ),
            headline=False,
        ),
        Claim(
            "sampling.vote_beats_ranking",
            "Voting beats taking the likeliest sample",
            "Accuracy of the largest majority vote minus that of its likeliest sample.",
            Unit.POINTS,
            lambda case: metrics.difference(
                largest_vote(case), largest_vote(case, "sample-and-rank"), "right"
            ),
            headline=False,
        ),
        Claim(
            "sampling.agreement_predicts_accuracy",
            "Agreement predicts accuracy",
            "AUROC of the winning share of the largest vote for whether it is right, against 0.5.",
            Unit.AUROC,
            agreement_auroc,
            null=0.5,
            headline=False,
        ),
    ),
)
