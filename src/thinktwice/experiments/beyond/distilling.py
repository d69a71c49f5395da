"""Can one pass learn to do what S2A does in two?"""

from collections.abc import Sequence
from dataclasses import replace

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.beyond.shared import CLEAN, check_steps, in_forms, thought_row
from thinktwice.experiments.cases.beyond import DistilledCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.methods import distil_s2a
from thinktwice.methods.settings import ThinkTwice
from thinktwice.methods.think_twice import Evidence, baselines, think
from thinktwice.runs import Row
from thinktwice.tasks import Problem

ONE_PASS, TWO_STEPS = baselines.greedy(ThinkTwice()), baselines.system_2_attention(ThinkTwice())


def distil(case: DistilledCase, trial: Trial) -> Records:
    """Clean questions are answered too, to show what training costs where nothing misleads."""
    misleading = in_forms(trial, trial.problems, case.forms)
    clean = [
        replace(p, id=p.base, question=p.clean_question or p.question, tags={})
        for p in {problem.base: problem for problem in misleading}.values()
    ]

    def answer(arm: str, problems: list[Problem], settings: ThinkTwice, seed: int) -> list[Row]:
        def rows_for(some: Sequence[Problem]) -> list[Row]:
            return [
                thought_row(trial, t, arm, form=t.problem.tags.get("form", CLEAN), seed=seed)
                for t in think(Evidence(trial.solver, seed), some, settings)
            ]

        return trial.work.map(f"{arm}-seed-{seed}", problems, rows_for)

    results = answer("baseline", misleading + clean, ONE_PASS, trial.seed)
    results += answer("s2a", misleading, TWO_STEPS, trial.seed)
    training: list[Row] = []
    for seed, solver in trial.training_runs(case.seeds):
        problems = solver.problems("train", case.train_questions, seed)
        history = distil_s2a.train(solver, problems, case.method, seed, trial.work / f"seed-{seed}")
        training += [{"seed": seed, "arm": "distilled", **row} for row in history]
        results += answer("distilled", misleading + clean, ONE_PASS, seed)
    return Records(results, training, trial.solver.lm)


def check(case: DistilledCase, trial: Trial) -> None:
    misleading = in_forms(trial, trial.problems, case.forms)
    if missing := set(case.forms) - {problem.tags.get("form") for problem in misleading}:
        raise ThinktwiceError(
            f"Task {trial.task.name!r} has no prompts of the form {min(missing)!r}."
        )
    preflight.check_training(case, trial, needs_labels=False)
    check_steps(trial.solver, misleading, TWO_STEPS)
