"""Does the model know, before it answers, whether it will be right?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.cases.self_knowledge import PIKCase
from thinktwice.experiments.self_knowledge import probes
from thinktwice.experiments.self_knowledge.labelling import sample_labels
from thinktwice.experiments.self_knowledge.probes import Reading
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Prompt
from thinktwice.methods import p_ik
from thinktwice.methods.settings import PIK
from thinktwice.methods.solver import require_labels
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def predict(case: PIKCase, trial: Trial) -> Records:
    """All labels and baselines come from the model as it was before any training."""
    solver, method = trial.solver, case.method
    learned = _learned(trial, case.train_questions)
    targets = _accuracies(trial, "train", learned, method)
    exam = _exam(trial, method, baselines=True)
    rows = [
        reading.row | {"arm": arm, "confidence": score}
        for reading in exam
        for arm, score in reading.row.pop("baselines", {}).items()
        if arm == "untrained" or not trial.for_user
    ]
    abroad, mixture = _other_tasks(case, trial)
    probed = [*probes.sources(case, trial), *probes.hints(case, trial)]
    rival = _rival_labels(case, trial, learned, exam) if case.labels_from else None
    reader, questions = p_ik.Reader(solver.local), [problem.question for problem in learned]

    def head(
        name: str, labels: list[float], settings: PIK = method, **more: Any
    ) -> tuple[p_ik.Knower, list[Row]]:
        # Each head that trains the model needs a copy of its own. The last takes the original.
        spare = settings.model == "trained" and name != "head"
        lm = replace(trial).solver.local if spare else solver.local
        checkpoint = trial.work.path(name)
        given = (solver.format, questions, labels, settings, trial.seed, checkpoint)
        return p_ik.train(lm, *given, reader=reader, **more)

    if mixture:
        rows += _read(head("mixture", targets, others=mixture)[0], exam + abroad, "mixture")
    if rival:
        rows += _read(head("other-labels", rival)[0], exam, "other-labels")
    if (paper_like := method.replace(model="frozen", reads="state")) != method:
        rows += _read(head("frozen", targets, paper_like)[0], exam, "frozen-state")
    knower, history = head("head", targets)
    rows = [*_read(knower, exam + abroad + probed), *rows, *probes.by_token(case, trial, knower)]
    knower.reader = None
    return Records(rows, [{"seed": trial.seed, **row} for row in history], knower)


def _learned(trial: Trial, count: int) -> list[Problem]:
    return require_labels(trial.task, trial.solver.problems("train", count, trial.seed), "P(IK)")


def _accuracies(trial: Trial, name: str, problems: Sequence[Problem], method: PIK) -> list[float]:
    return [label["accuracy"] for label in sample_labels(trial, name, problems, method)]


def _exam(trial: Trial, method: PIK, baselines: bool = False) -> list[Reading]:
    problems = require_labels(trial.task, trial.problems, "Testing P(IK)")
    labels = sample_labels(trial, "test", problems, method, baselines)
    return [
        Reading(trial.row(problem, "p-ik", **label), prompt)
        for problem, label, prompt in zip(
            problems, labels, trial.solver.prompts(problems), strict=True
        )
    ]


def _other_tasks(case: PIKCase, trial: Trial) -> tuple[list[Reading], list[tuple[Prompt, float]]]:
    """Their test questions, and their part of the mixture."""
    exam, mixture = [], list[tuple[Prompt, float]]()
    for probe in case.transfer:
        other = probes.probing(trial, probe)
        exam += _exam(other, case.method)
        if probe.train_questions:
            learned = _learned(other, probe.train_questions)
            labels = _accuracies(other, "train", learned, case.method)
            mixture += zip(other.solver.prompts(learned), labels, strict=True)
    return exam, mixture


def _rival_labels(
    case: PIKCase, trial: Trial, learned: list[Problem], exam: list[Reading]
) -> list[float]:
    """The other model's training labels. Its test labels join the rows of the exam."""
    name = str(case.labels_from)
    rival = replace(trial, load=lambda: trial.load_other(name), work=trial.work / "other-model")
    for ours, theirs in zip(exam, _exam(rival, case.method), strict=True):
        ours.row["other_accuracy"] = theirs.row["accuracy"]
    return _accuracies(rival, "train", learned, case.method)


def _read(knower: p_ik.Knower, readings: list[Reading], arm: str | None = None) -> list[Row]:
    confidences = knower.of_prompts([reading.prompt for reading in readings])
    return [
        row | {"arm": arm or row["arm"], "confidence": confidence}
        for (row, _), confidence in zip(readings, confidences, strict=True)
    ]


def check(case: PIKCase, trial: Trial) -> None:
    preflight.check_training(case, trial, needs_labels=True)
    require_labels(trial.task, trial.problems, "Testing P(IK)")
    for probe in case.transfer:
        other = probes.probing(trial, probe)
        problems = require_labels(other.task, other.problems, "Testing P(IK)")
        problems += _learned(other, probe.train_questions) if probe.train_questions else []
        preflight.check_questions(other.solver, problems, case.method)
    if case.hints:
        probes.solutions(probes.probing(trial, case.hints))
    with_sources = [reading.prompt for reading in probes.sources(case, trial)]
    if case.source_task and case.source_questions and not with_sources:
        raise ThinktwiceError(f"Task {case.source_task!r} has no source passages.")
    trial.solver.lm.encode(with_sources)
