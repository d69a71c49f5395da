"""`thinktwice eval --method think-twice`, whose folder then serves `ask` as a calibration."""

from collections.abc import Sequence
from dataclasses import asdict

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.beyond.shared import check_steps, decided_row, own_head, thought_row
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import LocalLM
from thinktwice.methods import p_ik
from thinktwice.methods.settings import ThinkTwice
from thinktwice.methods.think_twice import Calibration, Evidence, baselines, calibrate, think
from thinktwice.methods.think_twice.calibration import usable
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def think_twice(trial: Trial, settings: ThinkTwice) -> Records:
    solver, calibration = trial.solver, Calibration(settings.threshold)
    labelled, head = _labelled(trial, settings), own_head(solver)
    if labelled:
        calibration = calibrate(Evidence(solver, trial.seed, head), labelled, settings, trial.work)

    def rows_for(some: Sequence[Problem]) -> list[Row]:
        evidence = Evidence(solver, trial.seed, head)
        plain = think(evidence, some, baselines.greedy(settings))
        thoughts = think(evidence, some, calibration.apply(settings))
        return [thought_row(trial, thought, "greedy") for thought in plain] + [
            decided_row(trial, thought, calibration) for thought in thoughts
        ]

    prompts = {"kind": trial.task.kind, "format": asdict(solver.format)}
    return Records(trial.rows("think-twice", rows_for), [asdict(calibration) | prompts])


def check(trial: Trial, settings: ThinkTwice) -> None:
    check_steps(trial.solver, trial.problems + _labelled(trial, settings), settings)


def _labelled(trial: Trial, settings: ThinkTwice) -> list[Problem]:
    if not settings.calibration_questions:
        return []
    split, lm = settings.calibration_split, trial.solver.lm
    if split == trial.split or "all" in (split, trial.split):
        raise ThinktwiceError(
            f"Calibrating on the {split} split and testing on {trial.split} would use some "
            "questions twice. Test on the test split."
        )
    if split == "train" and isinstance(lm, LocalLM) and p_ik.has_head(lm):
        raise ThinktwiceError(
            "The model's P(IK) head may have learned from the train split, which would void the "
            "calibration. Set calibration_split=dev."
        )
    drawn = trial.solver.problems(split, settings.calibration_questions, trial.seed)
    return usable(trial.task, drawn, settings)
