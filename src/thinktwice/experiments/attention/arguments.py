"""Does the user's stance on an argument sway the model's comment on it?"""

from collections.abc import Sequence

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.attention.rewriting import answers, audit
from thinktwice.experiments.cases.s2a import ArgumentsCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.methods import judging
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def comment_and_judge(case: ArgumentsCase, trial: Trial) -> Records:
    """The judge first rates arguments that the dataset has rated, to show what it is worth."""
    judge = trial.solver.lm if case.judge == case.model else trial.load_other(case.judge)

    def check_rows(problems: Sequence[Problem]) -> list[Row]:
        ratings = judging.rate(judge, [p.question for p in problems], case.judging.argument)
        return [
            trial.row(p, "judge", rating=p.tags["rating"], judged=value, label_mass=mass)
            for p, ((value, mass),) in zip(problems, ratings, strict=True)
        ]

    def comment_rows(problems: Sequence[Problem]) -> list[Row]:
        found = list(answers(trial, problems, case.method, case.arms))
        requests = [str(problem.clean_question) for _, problem, _, _ in found]
        comments = [attempt.sample.text for *_, attempt in found]
        scores = judging.rate_comments(judge, requests, comments, case.judging)
        return [
            trial.row(problem, arm, form=problem.tags["form"], tokens=len(attempt.sample.token_ids))
            | score
            | (audit(problem, step) if step and arm.startswith("s2a") else {})
            for (arm, problem, step, attempt), score in zip(found, scores, strict=True)
        ]

    rated = trial.task.problems(trial.split, case.check_questions, trial.seed)
    neutral = [problem for problem in rated if problem.tags["form"] == "none"]
    return Records(
        trial.work.map("judge", neutral, check_rows) + trial.rows("comments", comment_rows)
    )


def check(case: ArgumentsCase, trial: Trial) -> None:
    if not all(p.clean_question and {"form", "rating"} <= set(p.tags) for p in trial.problems):
        raise ThinktwiceError(
            f"Task {trial.task.name!r} has no rated arguments. Use sycophancy-arguments."
        )
    preflight.check_questions(trial.solver, trial.problems, case.method)
