"""Can the model improve from its own agreement, with no labels?"""

from collections.abc import Sequence

from thinktwice.experiments import preflight
from thinktwice.experiments.cases.scpo import ScPOCase
from thinktwice.experiments.sampling.votes import vote_row
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler
from thinktwice.methods.solver import Solver
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def self_improve(case: ScPOCase, trial: Trial) -> Records:
    from thinktwice.methods import scpo  # TRL takes seconds to import.

    method, training = case.method, []

    def evaluate(solver: Solver, seed: int, arm: str, iteration: int) -> list[Row]:
        def rows_for(problems: Sequence[Problem]) -> list[Row]:
            sampler = Sampler(method.temperature, top_p=method.top_p)
            rows = [trial.answer_row(a, arm, decoding="greedy") for a in solver.greedy(problems)]
            groups = solver.sample(problems, method.samples, sampler, seed)
            rows += [vote_row(trial, group, arm) | {"decoding": "vote"} for group in groups]
            return [row | {"seed": seed, "iteration": iteration} for row in rows]

        return trial.rows(f"M{iteration}-seed-{seed}", rows_for)

    results = evaluate(trial.solver, trial.seed, "seed", 0)
    for seed, solver in trial.training_runs(case.seeds):
        problems = solver.problems("train", case.train_questions, seed)
        rounds = scpo.iterate(solver, problems, method, seed, trial.work / f"seed-{seed}")
        for iteration, history in enumerate(rounds, 1):
            training += [{"seed": seed, "arm": "scpo", **row} for row in history]
            results += evaluate(solver, seed, "scpo", iteration)
    return Records(results, training, trial.solver.lm)


def check(case: ScPOCase, trial: Trial) -> None:
    preflight.check_training(case, trial, needs_labels=case.method.pairs_from == "labels")
