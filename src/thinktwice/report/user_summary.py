"""The summary of `thinktwice eval` or `thinktwice train`: before and after first."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report import confidence, summaries
from thinktwice.report.case import OUTCOMES, Case, where
from thinktwice.report.studies import score, scpo_signal
from thinktwice.report.study import Table, Unit

_BEFORE_AND_AFTER = (
    ("greedy", "vote"),
    ("greedy", "think-twice"),
    ("baseline", "s2a"),
    ("attempt-1", "attempt-2"),
)


@dataclass(frozen=True)
class Line:
    measure: str
    interval: Interval
    unit: Unit
    detail: str = ""

    def sentence(self) -> str:
        return "; ".join(
            filter(None, [f"{self.measure}: {self.unit.phrase(self.interval)}", self.detail])
        )


def lines(case: Case) -> list[Line]:
    if case.results.empty:
        return []
    return [line for line in (*_changes(case), *_levels(case)) if line.interval.n]


def sentences(case: Case) -> list[str]:
    found = [line.sentence() for line in lines(case)] + notes(case)
    return [f"{line} [pocket model]" for line in found] if case.model == "pocket" else found


def notes(case: Case) -> list[str]:
    """What a reader needs to know that is not a measurement with an interval."""
    rows = case.results
    if rows.empty:
        if "loss" not in case.training or (logged := case.training.dropna(subset="loss")).empty:
            return ["No results are stored yet. Run the same command again to continue."]
        first, last = logged.iloc[0], logged.iloc[-1]
        return [
            f"Training loss went from {first['loss']:.3f} at step {first['step']:.0f} "
            f"to {last['loss']:.3f} at step {last['step']:.0f}."
        ]
    total, labelled = rows["question"].nunique(), rows["question"][rows["right"].notna()].nunique()
    found = _scpo_notes(case, labelled) if not case.rows(arm="scpo").empty else []
    if not labelled:
        found.append(
            f"None of the {total} questions has an answer to check, so there is no accuracy."
        )
    elif labelled < total:
        found.append(
            f"Accuracies cover only the {labelled} of {total} questions that have an answer."
        )
    return found


def _scpo_notes(case: Case, labelled: int) -> list[str]:
    found = [
        f"Iteration {row['iteration']:.0f} made {row['pairs']:.0f} pairs from "
        f"{row['problems']:.0f} problems."
        for row in scpo_signal.tallies(case).to_dict("records")
    ]
    if not labelled:
        found.append(
            "Agreement rises on mistakes too, so the trained model may be worse. "
            "Test it on some questions with answers before you use it."
        )
    return found


def table(name: str, found: list[Line]) -> Table:
    frame = pd.DataFrame(
        {
            "measure": line.measure,
            "unit": line.unit.name.lower(),
            "n": line.interval.n,
            **summaries.columns("estimate", line.interval),
            "detail": line.detail,
        }
        for line in found
    )
    return Table(name, "Estimates with 95% intervals.", frame)


def _changes(case: Case) -> Iterator[Line]:
    for name, before, after, field in _comparisons(case):
        if field in before:
            shared = [
                rows[rows["base"].isin(other["base"])]
                for rows, other in [(before, after), (after, before)]
            ]
            was, now = (100 * summaries.average(rows, field) for rows in shared)
            change = metrics.difference(after, before, field).scaled(100)
            detail = f"from {was:.1f}% to {now:.1f}%"
            if name == "Accuracy, before to after training" and change.value < 0:
                verb = "is" if change.high < 0 else "may be"
                detail += f". WARNING: the trained model {verb} worse than the one you gave"
            yield Line(name, change, Unit.POINTS, detail)


def _comparisons(case: Case) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame, str]]:
    for before, after in _BEFORE_AND_AFTER:
        yield f"Accuracy, {before} to {after}", case.rows(arm=before), case.rows(arm=after), "right"
    if not case.rows(arm="scpo").empty:
        for name, decoding, field in [
            ("Accuracy", "greedy", "right"),
            ("Agreement", "vote", "share"),
        ]:
            seed = case.rows(arm="seed", decoding=decoding)
            trained = where(_last_iteration(case), decoding=decoding)
            yield f"{name}, before to after training", seed, trained, field
    first, second = (case.rows(arm="score", attempt=attempt) for attempt in (1, 2))
    if not second.empty:
        yield "Accuracy, before to after training", score.better_base_attempt(case), second, "right"
        yield "Accuracy after training, first to second attempt", first, second, "right"


def _last_iteration(case: Case) -> pd.DataFrame:
    """The model that the user is handed, however many iterations made it."""
    return case.rows(arm="scpo", iteration=case.rows(arm="scpo")["iteration"].max())


def _levels(case: Case) -> Iterator[Line]:
    # An evaluation has one condition per arm, so the arm is name enough.
    by = summaries.conditions(case.results) if case.experiment == "train" else ["arm"]
    arms = [(summaries.name_of(key), rows) for key, rows in summaries.groups(case.results, by)]
    if "confidence" in case.results:
        for name, rows in arms:
            yield Line(f"{name}, telling right from wrong", confidence.auroc(rows), Unit.AUROC)
    for name, rows in arms:
        for measure, interval, detail in _percentages(rows):
            yield Line(f"{name}, {measure}", interval, Unit.PERCENT, detail)


def _percentages(rows: pd.DataFrame) -> Iterator[tuple[str, Interval, str]]:
    if rows["right"].notna().any():
        yield "accuracy", summaries.accuracy(rows), _failures(rows)
    elif rows["response"].notna().any():
        for outcome in ("no_answer", "cut_off"):
            marked = rows.assign(marked=rows["outcome"] == outcome)
            yield outcome.replace("_", " "), summaries.percent("marked")(marked), ""
    if "share" in rows:
        yield "top vote share", summaries.percent("share")(rows), ""
    if "confidence" in rows and confidence.is_probability(rows):
        yield "mean confidence", summaries.percent("confidence")(rows), ""
    if "abstained" in rows:
        answered = where(rows, abstained=False)
        yield "abstained", summaries.percent("abstained")(rows), ""
        yield "accuracy when it answers", summaries.accuracy(answered), _failures(answered)


def _failures(rows: pd.DataFrame) -> str:
    shares = {
        outcome.replace("_", " "): summaries.average(rows, outcome) for outcome in OUTCOMES[1:]
    }
    return ", ".join(f"{name} {share:.1%}" for name, share in shares.items() if pd.notna(share))
