"""Can the model learn to correct its first attempt?"""

from collections.abc import Sequence
from itertools import pairwise

from thinktwice import metrics
from thinktwice.experiments import preflight
from thinktwice.experiments.cases.score import SCoReCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.methods import score
from thinktwice.methods.settings import Retrying
from thinktwice.methods.solver import Solver
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def self_correct(case: SCoReCase, trial: Trial) -> Records:
    def evaluate(solver: Solver, seed: int, arm: str) -> list[Row]:
        rows = trial.rows(
            f"{arm}-seed-{seed}", lambda some: attempt_rows(trial, solver, some, case.method)
        )
        return [row | {"seed": seed, "arm": arm} for row in rows]

    results, training = evaluate(trial.solver, trial.seed, "base"), []
    for seed, solver in trial.training_runs(case.seeds):
        problems = solver.problems("train", case.train_questions, seed)
        for history in score.train(
            solver, problems, case.method, seed, trial.work / f"seed-{seed}"
        ):
            unfinished = history[0]["stage"] == 1 and case.method.stage2_steps
            training += [{"seed": seed, "arm": "score", **row} for row in history]
            results += evaluate(solver, seed, "stage-1" if unfinished else "score")
    return Records(results, training, trial.solver.lm)


def attempt_rows(
    trial: Trial, solver: Solver, problems: Sequence[Problem], method: Retrying
) -> list[Row]:
    """Greedy attempts, each after the same instruction to check the one before."""
    rows = []
    for (turns,) in solver.converse(problems, [method.correction] * (method.attempts - 1)):
        rows.append(trial.answer_row(turns[0], "attempt-1", attempt=1))
        for number, (before, after) in enumerate(pairwise(turns), 2):
            edit = metrics.edit_ratio(before.sample.text, after.sample.text)
            revision = {"changed": score.changed(before, after), "edit_ratio": edit}
            rows.append(trial.answer_row(after, f"attempt-{number}", attempt=number, **revision))
    return rows


def check(case: SCoReCase, trial: Trial) -> None:
    preflight.check_training(case, trial, needs_labels=True)
