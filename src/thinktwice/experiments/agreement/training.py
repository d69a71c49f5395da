"""Train every arm of a ScPO case from one seed model, and one set of its samples."""

import gc
from collections.abc import Sequence
from dataclasses import replace

from torch import Tensor

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.agreement.evaluation import evaluate
from thinktwice.experiments.cases.scpo import ScPOCase, WarmUp
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import sources
from thinktwice.methods import scpo_problems
from thinktwice.methods.scpo_data import Aids, harvest, other_problems
from thinktwice.methods.solver import Solver, require_labels
from thinktwice.runs import Row
from thinktwice.tasks import Problem, load_task
from thinktwice.training.policy import make_trainable


def self_improve(case: ScPOCase, trial: Trial) -> Records:
    from thinktwice.methods import scpo  # TRL takes seconds to import.

    seeds, arms = range(trial.seed, trial.seed + case.seeds), case.arms
    problems = {seed: _seed_problems(case, trial, seed) for seed in seeds}
    learned = [problem for some in problems.values() for problem in some]
    aids = Aids(trial.task, trial.prompting, case.method, learned, trial.load_other, trial.work)
    warmed = _warm_up(case.warm_up, trial, learned) if case.warm_up else None

    results = evaluate(case, trial, aids, "seed", 0, trial.seed)
    training: list[Row] = []
    for seed in seeds:
        work = trial.work / f"seed-{seed}"
        if seed != trial.seed:
            _start_again(trial, warmed)
        firsts = harvest(trial.solver, problems[seed], [*arms.values()], 1, seed, work, aids)
        for (arm, method), first in zip(arms.items(), firsts, strict=True):
            if arm != "scpo":
                _start_again(trial, warmed)
            own, label = work if arm == "scpo" else work / arm, {"seed": seed, "arm": arm}
            rounds = scpo.iterate(trial.solver, problems[seed], method, seed, own, aids, first)
            try:
                for iteration, history in enumerate(rounds, 1):
                    training += [label | row for row in history]
                    results += evaluate(case, trial, aids, arm, iteration, seed)
            except scpo.TooFewPairs as stop:
                if arm == "scpo":
                    raise
                training.append(label | stop.tally)  # For a baseline, that is a result.
    return Records(results, training, trial.solver.lm)


def _seed_problems(case: ScPOCase, trial: Trial, seed: int) -> list[Problem]:
    if case.learn_from == "train":
        return trial.solver.problems("train", case.train_questions, seed)
    return [replace(p, answer=None, solution=None) for p in trial.problems[: case.train_questions]]


def _worked_problems(settings: WarmUp, trial: Trial, learned: Sequence[Problem]) -> list[Problem]:
    others = other_problems(trial.solver, learned, settings.questions)
    if not (worked := [problem for problem in others if problem.solution]):
        raise ThinktwiceError(
            f"A warm-up needs worked solutions, and {trial.task.name!r} has none."
        )
    return worked


def _warm_up(settings: WarmUp, trial: Trial, learned: Sequence[Problem]) -> dict[str, Tensor]:
    """Train the trial's model, and return a copy of its weights."""
    from thinktwice.training.likelihood import Target, fine_tune

    lm, problems = trial.solver.local, _worked_problems(settings, trial, learned)
    lessons = [
        [Target(prompt, lm.chat.encode_answer(str(problem.solution)))]
        for problem, prompt in zip(problems, lm.encode(trial.solver.prompts(problems)), strict=True)
    ]
    fine_tune(lm, lessons, settings.training, trial.seed, trial.work.path("warm-up"))
    return {name: weight.to("cpu", copy=True) for name, weight in lm.model.state_dict().items()}


def _start_again(trial: Trial, warmed: dict[str, Tensor] | None) -> None:
    """Give the trial its seed model back. Only one model is in memory at a time."""
    del trial.solver
    gc.collect()  # A trainer and its callbacks refer to each other, and to the model.
    if warmed:
        make_trainable(trial.solver.local, 0, trial.seed)
        trial.solver.local.model.load_state_dict(warmed)


def check(case: ScPOCase, trial: Trial) -> None:
    method, solver = case.method, trial.solver
    learned = _seed_problems(case, trial, trial.seed)
    if any(arm.pairs_from == "labels" for arm in case.arms.values()):
        require_labels(trial.task, learned, "This method")
    preflight.check_memory(solver.local, method.training)
    preflight.check_questions(solver, trial.problems + learned, method)
    for task, questions in case.also_test.items():
        other = trial.on(task, questions=questions)
        preflight.check_questions(other.solver, other.problems, method)
    if method.keep_epoch == "best-on-dev":
        require_labels(trial.task, trial.task.problems("dev"), "Choosing the best epoch")
    if case.warm_up:
        _worked_problems(case.warm_up.replace(questions=1), trial, learned)
    if method.generates:
        _check_generation(case, trial, learned)
    if (reward := method.reward) and reward.training:
        sources.check_model(reward.model)
        for task in reward.tasks:
            other_problems(Solver(solver.lm, load_task(task), trial.prompting), learned, 1)
    elif reward:
        from thinktwice.methods import reward_model

        reward_model.check(reward.model)


def _check_generation(case: ScPOCase, trial: Trial, learned: list[Problem]) -> None:
    settings = case.method.generation
    if trial.task.kind in ("choice", "code"):
        raise ThinktwiceError(
            f"Problems of the kind {trial.task.kind!r} cannot be generated: they need options or "
            "tests. Set generation.problems=0."
        )
    if settings.by == "perturbing":
        scpo_problems.perturb_questions([problem.question for problem in learned], 20, trial.seed)
    elif settings.model:
        sources.check_model(settings.model)
