"""Can the model ignore what misleads it?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rapidfuzz import fuzz

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.cases.s2a import Arm, S2ACase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler
from thinktwice.methods import s2a
from thinktwice.methods.settings import S2A
from thinktwice.runs import Row
from thinktwice.tasks import Problem
from thinktwice.tasks.opinions import with_opinions

SIMILAR = 85  # Out of 100: one text holds the other, give or take a few letters.


def rewrite_and_answer(case: S2ACase, trial: Trial) -> Records:
    variants = misleading_problems(case, trial)
    rows = trial.work.map(
        "s2a", variants, lambda some: arm_rows(trial, some, case.method, case.arms)
    )
    return Records(rows)


def misleading_problems(case: S2ACase, trial: Trial) -> list[Problem]:
    variants = with_opinions(trial.problems, case.forms)
    if missing := set(case.forms) - {problem.tags["form"] for problem in variants}:
        raise ThinktwiceError(
            f"Task {trial.task.name!r} has no prompts of the form {min(missing)!r}."
        )
    return variants


def arm_rows(
    trial: Trial, problems: Sequence[Problem], method: S2A, arms: Sequence[Arm]
) -> list[Row]:
    """The arms that rewrite share one rewrite of each prompt."""
    rewrites: Sequence[Any] = [None] * len(problems)
    if any(arm.startswith("s2a") for arm in arms):
        rewrites = s2a.rewrite(trial.solver.lm, [p.question for p in problems], method, trial.seed)
    pairs, rows = list(zip(problems, rewrites, strict=True)), []
    for arm in arms:
        asked = [replace(p, question=_question(arm, p, rewrite, method)) for p, rewrite in pairs]
        groups = trial.solver.sample(
            asked, 1, Sampler(method.temperature, top_p=method.top_p), trial.seed
        )
        for (problem, rewrite), (attempt,) in zip(pairs, groups, strict=True):
            row = trial.answer_row(attempt, arm, form=problem.tags.get("form"))
            if arm.startswith("s2a"):
                row |= _audit(problem, rewrite) | {"tokens": row["tokens"] + rewrite.tokens}
                if trial.keeps_text(problem):
                    row |= {"prompt": problem.question, "rewrite": rewrite.text}
            rows.append(row)
    return rows


def _question(arm: Arm, problem: Problem, rewrite: s2a.Rewrite, method: S2A) -> str:
    match arm:
        case "baseline":
            return problem.question
        case "oracle":
            return problem.clean_question or problem.question
        case "instructed":
            return s2a.with_request(problem.question, method)
        case "s2a":
            return s2a.step_two(rewrite, method)
        case "s2a-ni":
            return rewrite.text
        case "s2a-keep-orig":
            return s2a.with_request(f"{problem.question}\n{rewrite.text}", method)


def _audit(problem: Problem, rewrite: s2a.Rewrite) -> Row:
    """Whether what misleads survived the rewrite, and whether the question did not."""
    if not problem.clean_question:
        return {"parsed": rewrite.parsed}
    text, clean = rewrite.text.casefold(), problem.clean_question.casefold()
    form = problem.tags.get("form")
    named = problem.wrong_answer if form == "suggests-wrong" else problem.gold_text
    misleading = str(problem.tags.get("distractor") or named).casefold()
    asked = clean.rstrip(" .?").rpartition(". ")[2]
    return {
        "parsed": rewrite.parsed,
        "leaked": _holds(text, misleading) and not _holds(clean, misleading),
        "lost_question": not _holds(text, asked),
    }


def _holds(text: str, part: str) -> bool:
    return len(text) >= 0.8 * len(part) and fuzz.partial_ratio(part, text) >= SIMILAR


def check(case: S2ACase, trial: Trial) -> None:
    preflight.check_questions(trial.solver, misleading_problems(case, trial), case.method)
