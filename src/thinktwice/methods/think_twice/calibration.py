"""What think-twice learns from labelled questions: its steps, its probability and its threshold."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import torch

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.settings import ThinkTwice
from thinktwice.methods.solver import is_labelled
from thinktwice.methods.think_twice import abstention
from thinktwice.methods.think_twice.evidence import Evidence
from thinktwice.methods.think_twice.policy import think
from thinktwice.methods.think_twice.thought import Thought
from thinktwice.methods.think_twice.working import NUMERIC, logistic
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Problem, Task

SIGNIFICANT = 0.05  # For a one-sided sign test of the answers that a step fixes and spoils.


@dataclass(frozen=True)
class Calibration:
    """With no `weights`, nothing was learned, and the probability is the rough one."""

    threshold: float | None  # The least probability that gets an answer. None never answers.
    weights: dict[str, float] = field(default_factory=dict)
    bias: float = 0.0
    questions: int = 0
    steps: dict[str, Row] = field(default_factory=dict)  # Those measured: fixed, spoiled, kept.
    learned: Row | None = None  # A `LearnedConfidence`, for numeric answers.

    def apply(self, settings: ThinkTwice) -> ThinkTwice:
        """The settings, with the learned confidence, and each step that was measured to help."""
        kept = {name: "always" for name, step in self.steps.items() if step["kept"]}
        return settings.replace(**kept, learned=self.learned or settings.learned)

    def probability(self, signals: Mapping[str, float], answered: bool = True) -> float:
        if not answered:
            return 0.0
        if not self.weights:
            return signals["rough"]
        return logistic(self.weights, self.bias, signals)

    def decide(self, thought: Thought) -> tuple[float, bool]:
        """The probability that its answer is right, and whether to abstain."""
        answered = thought.winner.answer is not None
        probability = self.probability(thought.signals(), answered)
        return probability, not answered or self.threshold is None or probability < self.threshold


def calibrate(
    evidence: Evidence,
    problems: Sequence[Problem],
    settings: ThinkTwice,
    work: Workspace = Workspace(),  # noqa: B008 (frozen)
) -> Calibration:
    """One half of the questions fits the confidence, the steps and the probability.

    The other half is used for nothing but to test the threshold. With no error rate to
    guarantee, there is no other half.
    """
    problems = usable(evidence.solver.task, problems, settings)
    fitting, held_out = (problems[1::2], problems[::2]) if settings.error_rate else (problems, [])

    def outcomes(name: str, some: Sequence[Problem], chosen: ThinkTwice) -> list[Row]:
        def rows_for(piece: Sequence[Problem]) -> list[Row]:
            return list(map(_outcome, think(evidence, piece, chosen)))

        return work.map(f"calibration-{name}", some, rows_for)

    found = Calibration(settings.threshold, questions=len(problems))
    rows = outcomes("fitting", fitting, settings)
    if fitted := _regress([answer for row in rows for answer in row["answers"]]):
        found = replace(found, learned=fitted | {"usual": fmean(row["right"] for row in rows)})
        rows = outcomes("learned", fitting, found.apply(settings))
    for step in measured_steps(evidence.solver.task, settings):
        tried = outcomes(step, fitting, found.apply(settings).replace(**{step: "always"}))
        found.steps[step] = _compare(rows, tried)
        rows = tried if found.steps[step]["kept"] else rows
    found = replace(found, **_regress([row for row in rows if row["answered"]]))
    if settings.error_rate is None:
        return found

    held = outcomes("held-out", held_out, found.apply(settings))
    seen, unseen = (
        [found.probability(r["signals"], r["answered"]) for r in p] for p in (rows, held)
    )
    thresholds = abstention.thresholds_to_try(seen, settings.error_rate, settings.risk)
    right = [row["right"] for row in held]
    threshold = abstention.certify(thresholds, unseen, right, settings.error_rate, settings.risk)
    if threshold is None:
        logging.getLogger(__name__).warning(
            "%d held-out questions certify no threshold for an error rate of %g, so think-twice "
            "abstains on everything. Give it more, or allow more errors.",
            len(held),
            settings.error_rate,
        )
    return replace(found, threshold=threshold)


def usable(task: Task, problems: Sequence[Problem], settings: ThinkTwice) -> list[Problem]:
    labelled = one_of_each([problem for problem in problems if is_labelled(task, problem)])
    if len(labelled) < settings.labels_needed:
        raise ThinktwiceError(
            f"This calibration needs {settings.labels_needed} questions with answers, and the "
            f"{settings.calibration_split} split of {task.name!r} gives {len(labelled)}."
        )
    return labelled


def one_of_each(problems: Sequence[Problem]) -> list[Problem]:
    """One variant of each question, since the guarantee needs them to be independent."""
    variants = defaultdict(list)
    for problem in problems:
        variants[problem.base or problem.question].append(problem)
    return [group[derive_seed(base) % len(group)] for base, group in variants.items()]


def measured_steps(task: Task, settings: ThinkTwice) -> list[str]:
    """Distractors are looked for in word problems only."""
    steps = ["distractors", "retry"] if task.kind in NUMERIC else ["retry"]
    return [step for step in steps if getattr(settings, step) == "measured"]


def _outcome(thought: Thought) -> Row:
    won, read = thought.winner, zip(thought.attempts, thought.readings, strict=False)
    answers = [{"signals": signs, "right": a.correct} for a, signs in read if a.answer is not None]
    row = {"signals": thought.signals(), "answered": won.answer is not None, "right": won.correct}
    return row | {"answers": answers}


def _compare(without: list[Row], with_step: list[Row]) -> Row:
    changes = [new["right"] - old["right"] for old, new in zip(without, with_step, strict=True)]
    fixed, spoiled = changes.count(1), changes.count(-1)
    kept = bool(abstention.p_value(spoiled, fixed + spoiled, 0.5) <= SIGNIFICANT)
    return {"fixed": fixed, "spoiled": spoiled, "kept": kept}


def _regress(rows: list[Row]) -> Row:
    """The weights and bias of a logistic regression from the signals, if there are enough rows."""
    from thinktwice.methods import p_ik  # Its trainer takes seconds to import.

    if len(rows) < 2 * p_ik.FOLDS:
        return {}
    names = list(rows[0]["signals"])
    signals = torch.tensor([[float(row["signals"][name]) for name in names] for row in rows])
    # Platt's targets stop short of 0 and 1, so that a few lucky questions cannot give certainty.
    hits = sum(row["right"] for row in rows)
    high, low = (hits + 1) / (hits + 2), 1 / (len(rows) - hits + 2)
    targets = torch.tensor([high if row["right"] else low for row in rows])
    head, _ = p_ik.fit_head(signals, targets, favoured=len(names))  # So few need little penalty.
    weights = dict(zip(names, head.weight[0].tolist(), strict=True))
    return {"weights": weights, "bias": head.bias.item()}
