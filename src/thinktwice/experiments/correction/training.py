"""Can the model learn to correct its first attempt?"""

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.cases.score import SCoReCase
from thinktwice.experiments.correction.arms import train_arm
from thinktwice.experiments.correction.exam import Exam, other_trials
from thinktwice.experiments.trial import Records, Trial
from thinktwice.methods import score_warm_up
from thinktwice.methods.settings import Retrying
from thinktwice.runs import Row


def self_correct(case: SCoReCase, trial: Trial) -> Records:
    training = [{"seed": trial.seed, "arm": "warm-up", **row} for row in _warm_up(case, trial)]
    exam = Exam(case, trial)
    results = exam.rows("base", trial.seed)
    if "self-refine" in case.arms:
        results += exam.rows("self-refine", trial.seed)

    arms = ["score", *(arm for arm in case.compared if arm != "self-refine")]
    runs = [(trial.seed + number, arm) for number in range(case.seeds) for arm in arms]
    models = trial.training_runs(len(runs))
    for number, (seed, arm) in enumerate(runs):
        next(models)
        if number:
            _warm_up(case, trial)  # From its checkpoint.
        problems = trial.solver.problems("train", case.train_questions, seed)
        work = trial.work / f"seed-{seed}"
        for tested_as, history in train_arm(arm, case, trial.solver, problems, seed, work):
            training += [{"seed": seed, "arm": arm, **row} for row in history]
            results += exam.rows(tested_as, seed) if tested_as else []
    return Records(results, training, trial.solver.lm)


def _warm_up(case: SCoReCase, trial: Trial) -> list[Row]:
    if not case.warm_up:
        return []
    problems = trial.solver.problems("train", case.train_questions, trial.seed)
    correction, checkpoint = case.method.correction, trial.work.path("warm-up")
    return score_warm_up.warm_up(
        trial.solver, problems, correction, case.warm_up, trial.seed, checkpoint
    )


def check(case: SCoReCase, trial: Trial) -> None:
    preflight.check_training(case, trial, needs_labels=True)
    if case.warm_up:
        score_warm_up.writer_for(trial.task)
        preflight.check_memory(trial.solver.local, case.warm_up)
    if any(arm.startswith(("star", "pair-sft")) for arm in case.arms):
        preflight.check_memory(trial.solver.local, case.imitation.training)
    if case.probes.arms:
        longer = case.method.replace(attempts=case.probes.attempts)
        preflight.check_questions(trial.solver, trial.problems, longer)
    for other in [trial, *other_trials(trial, case.tasks[1:])]:
        preflight.check_questions(other.solver, other.problems, case.method)
        if "self-refine" in case.arms:
            longest = max(case.self_refine.critique, case.self_refine.revise, key=len)
            refining = Retrying(attempts=3, correction=longest)
            preflight.check_questions(other.solver, other.problems, refining)
    for other in other_trials(trial, [case.repair] if case.repair else []):
        if any(problem.wrong_answer is None for problem in other.problems):
            raise ThinktwiceError(
                f"To be repaired, {case.repair!r} needs a wrong_answer in each row."
            )
