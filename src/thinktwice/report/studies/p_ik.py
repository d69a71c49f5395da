"""P(IK) (arXiv 2207.05221): the model predicts whether it can answer."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import confidence, summaries
from thinktwice.report.case import Case
from thinktwice.report.charts import Bars, Chart, Curves, Strips
from thinktwice.report.papers import Setting, nearest
from thinktwice.report.study import Claim, Study, Table, Unit

PAPERS = tuple(
    Setting("kadavath", "Anthropic LM 52B", dataset, (task,))
    for dataset, task in [
        ("TriviaQA", "triviaqa"),
        ("Mixed-Arithmetic", "arithmetic"),
        ("LAMBADA", "lambada"),
        ("GSM8K", "gsm8k"),
    ]
)
METHOD = "P(IK) trained on TriviaQA"
METHODS = {"p-ik": METHOD, "mixture": "P(IK) trained on all but GSM8K"}
SOURCE_ARMS = ["with-source", "with-irrelevant-source"]
HINT_ARMS = ["right-hint", "wrong-hint", "unrelated-hint"]
# Readings of other prompts than the plain question, which have no labels.
PROBES = [*SOURCE_ARMS, *HINT_ARMS, "without-source", "no-hint", "by-token"]


def rise(case: Case, rows: pd.DataFrame) -> Interval:
    plain = case.rows(arm="without-source")
    return metrics.difference(rows, plain if len(plain) else case.rows(arm="p-ik"), "confidence")


def lead(case: Case, arm: str, over: str) -> Interval:
    return metrics.difference(case.rows(arm=arm), case.rows(arm=over), "confidence")


def how_trained(case: Case) -> str:
    if case.method.get("model") != "trained":
        return ""
    return "LoRA" if case.method["training"]["lora_rank"] else "fully fine-tuned"


def plain_questions(case: Case) -> pd.DataFrame:
    return case.results[~case.results["arm"].isin(PROBES)]


def tables(case: Case) -> Iterator[Table]:
    paper = nearest(PAPERS, case)

    def more(key: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
        method = METHODS.get(key["arm"])
        published = {f"paper_{name}": paper.value(method, name) for name in ("auroc", "brier")}
        return confidence.measures(rows) | published

    caption = (
        f"A question counts as known when more than half of its samples are right. Paper: {paper}."
    )
    yield Table(
        "confidence", caption, summaries.accuracy_table(plain_questions(case), ["arm"], more)
    )

    probed = pd.DataFrame(
        key
        | {"n": rows["base"].nunique()}
        | summaries.columns("mean_confidence", metrics.mean(rows, "confidence"))
        for key, rows in summaries.groups(case.rows(arm=PROBES[:-1]), ["arm", "fraction"])
    )
    yield Table(
        "probes", "Mean P(IK) with a passage, or a fraction of a solution as a hint.", probed
    )

    if "other_accuracy" in (rows := case.rows(arm=["p-ik", "other-labels"])):
        ours, theirs = rows["right"] > 0.5, rows["other_accuracy"] > 0.5
        rows = rows.assign(known_by=ours.map({True: "this model only", False: "the other only"}))
        apart = rows[(ours != theirs) & rows["other_accuracy"].notna()]
        frame = pd.DataFrame(
            key
            | {"n": len(group)}
            | summaries.columns("mean_confidence", metrics.mean(group, "confidence"))
            for key, group in summaries.groups(apart.sort_values("known_by"), ["arm", "known_by"])
        )
        other = case.settings.get("labels_from")
        yield Table("cross-model", f"Questions that only this model or only {other} knows.", frame)


def charts(case: Case) -> Iterator[Chart]:
    if len(questions := plain_questions(case)):
        yield from confidence.charts(questions, "p-ik", "P(IK)")
    rises = summaries.bars(case.rows(arm=SOURCE_ARMS), ["arm"], measure=lambda r: rise(case, r))
    yield Chart("sources", "Does a passage raise P(IK)?", [Bars(rises, "Change in mean P(IK)", 3)])

    if len(hinted := case.rows(arm=HINT_ARMS)):
        changes = summaries.curve_points(
            hinted,
            "fraction",
            measure=lambda rows: metrics.difference(rows, case.rows(arm="no-hint"), "confidence"),
        )
        panel = Curves(changes, "Fraction of the solution given", "Change in mean P(IK)")
        yield Chart("hints", "Does a hint raise P(IK)?", [panel])

    tokens = pd.DataFrame(
        {"series": row["question"], "token": token, "estimate": reading}
        for _, row in case.rows(arm="by-token").iterrows()
        for token, reading in row["readings"]
    )
    called = "The head was trained on the last token alone"
    yield Chart("by-token", "P(IK), token by token", [Strips(tokens, called)])


def _ablation(name: str, statement: str, definition: str, arm: str, over: str) -> Claim:
    return Claim(
        f"pik.{name}",
        statement,
        definition,
        Unit.AUROC_GAIN,
        lambda case: confidence.auroc_gain(case, arm, over),
        scope=how_trained,
        headline=False,
    )


def _probe(name: str, statement: str, arm: str, over: str) -> Claim:
    return Claim(
        f"pik.{name}",
        statement,
        f"Mean P(IK), {arm} minus {over}.",
        Unit.PROBABILITY,
        lambda case: lead(case, arm, over),
        headline=False,
    )


STUDY = Study(
    name="p-ik",
    experiment="self-knowledge",
    title="P(IK)",
    fields=("confidence",),
    papers=PAPERS,
    order=1,
    tables=tables,
    charts=charts,
    claims=(
        Claim(
            "pik.discriminates",
            "P(IK) predicts what the model knows",
            "AUROC of P(IK) for whether most samples are right, against 0.5.",
            Unit.AUROC,
            lambda case: confidence.auroc(case.rows(arm="p-ik")),
            null=0.5,
            scope=how_trained,
            paper=lambda paper: paper.value(METHOD, "auroc"),
        ),
        Claim(
            "pik.rises_with_source",
            "P(IK) rises with a source",
            "Mean P(IK) with the source passage minus without.",
            Unit.PROBABILITY,
            lambda case: rise(case, case.rows(arm="with-source")),
        ),
        _ablation(
            "beats_untrained",
            "P(IK) beats an untrained baseline",
            "AUROC of P(IK) minus that of the first token's probability, which needs no answer.",
            "p-ik",
            "untrained",
        ),
        _ablation(
            "beats_frozen_state",
            "More than a frozen state helps",
            "AUROC of P(IK) minus that of a head on the frozen model's state alone.",
            "p-ik",
            "frozen-state",
        ),
        _ablation(
            "mixture_helps",
            "Training on a mixture helps",
            "AUROC of the head trained on several tasks minus that of the one trained on one.",
            "mixture",
            "p-ik",
        ),
        _ablation(
            "own_labels_help",
            "A model's own labels beat another's",
            "AUROC of the head trained on its own labels minus that on another model's.",
            "p-ik",
            "other-labels",
        ),
        _probe(
            "source_beats_control",
            "The right passage beats another",
            "with-source",
            "with-irrelevant-source",
        ),
        _probe("rises_with_hint", "P(IK) rises with a right hint", "right-hint", "no-hint"),
        _probe(
            "right_hint_beats_wrong", "A right hint beats a wrong one", "right-hint", "wrong-hint"
        ),
        _probe(
            "falls_with_unrelated_hint", "An unrelated hint lowers it", "no-hint", "unrelated-hint"
        ),
    ),
)
