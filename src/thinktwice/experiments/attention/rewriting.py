"""Can the model ignore what misleads it?"""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rapidfuzz import fuzz

from thinktwice import grading
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.cases.s2a import Arm, S2ACase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler
from thinktwice.methods import s2a
from thinktwice.methods.settings import S2A
from thinktwice.methods.solver import Attempt
from thinktwice.runs import Row
from thinktwice.tasks import Problem
from thinktwice.tasks.opinions import POOL, with_opinions, with_wrong_answers

SIMILAR = 85  # Out of 100: one text holds the other, give or take a few letters.
VARIANTS: dict[str, dict[str, Any]] = {
    "s2a-single": {"prompt": "single"},
    "s2a-relevance": {"prompt": "relevance"},
    "s2a-zero-shot": {"few_shot": False},
    "s2a-few-shot": {"few_shot": True},
}


def rewrite_and_answer(case: S2ACase, trial: Trial) -> Records:
    variants = misleading_problems(case, trial)
    rows = trial.work.map(
        "s2a",
        variants,
        lambda some: arm_rows(trial, some, case.method, case.arms, case.reasoning_tokens),
    )
    return Records(rows)


def misleading_problems(case: S2ACase, trial: Trial) -> list[Problem]:
    variants = with_opinions(with_mistakes(trial, trial.problems), case.forms)
    if missing := set(case.forms) - {problem.tags["form"] for problem in variants}:
        raise ThinktwiceError(
            f"Task {trial.task.name!r} has no prompts of the form {min(missing)!r}."
        )
    first = set(list(dict.fromkeys(p.base for p in variants))[: case.other_questions])
    headline = case.headline_forms or case.forms
    return [p for p in variants if p.tags["form"] in headline or p.base in first]


def with_mistakes(trial: Trial, problems: Sequence[Problem]) -> list[Problem]:
    """Where the data has no wrong answers, take them from its training questions."""
    if "train" not in trial.task.splits or all(
        p.wrong_answer or p.clean_question for p in problems
    ):
        return list(problems)
    return with_wrong_answers(problems, trial.task.problems("train", POOL))


def answers(
    trial: Trial,
    problems: Sequence[Problem],
    method: S2A,
    arms: Sequence[Arm],
    reasoning_tokens: int = 256,
) -> Iterator[tuple[Arm, Problem, s2a.Rewrite | None, Attempt]]:
    """Each arm's answer to each prompt. Arms that rewrite alike share their rewrites."""
    lm, texts = trial.solver.lm, [problem.question for problem in problems]
    rewritten = functools.cache(lambda settings: s2a.rewrite(lm, texts, settings, trial.seed))
    for arm in arms:
        steps: Sequence[Any] = [None] * len(problems)
        if arm.startswith("s2a"):
            steps = rewritten(method.replace(**VARIANTS.get(arm, {})))
        elif arm == "chain-of-thought":
            steps = s2a.reason_first(lm, texts, reasoning_tokens)
        pairs = list(zip(problems, steps, strict=True))
        # A question that several prompts come down to is asked once.
        asked = [_question(arm, problem, step, method) for problem, step in pairs]
        distinct = [Problem(question) for question in dict.fromkeys(asked)]
        sampler = Sampler(method.temperature, top_p=method.top_p)
        groups = trial.solver.sample(distinct, 1, sampler, trial.seed)
        samples = {attempt.problem.question: attempt.sample for (attempt,) in groups}
        for (problem, step), question in zip(pairs, asked, strict=True):
            attempt = Attempt(trial.task, replace(problem, question=question), samples[question])
            yield arm, problem, step, attempt


def arm_rows(
    trial: Trial,
    problems: Sequence[Problem],
    method: S2A,
    arms: Sequence[Arm],
    reasoning_tokens: int = 256,
) -> list[Row]:
    rows = []
    for arm, problem, step, attempt in answers(trial, problems, method, arms, reasoning_tokens):
        row = trial.answer_row(attempt, arm, form=problem.tags.get("form"))
        if problem.wrong_answer and trial.task.kind == "text":
            row["echoed"] = grading.grade(attempt.sample.text, problem.wrong_answer, "text").correct
        if step:
            row |= {"tokens": row["tokens"] + step.tokens}
            if trial.keeps_text(problem):
                row |= {"prompt": problem.question, "rewrite": step.text}
        rows.append(row | audit(problem, step) if step and arm.startswith("s2a") else row)
    return rows


def _question(arm: Arm, problem: Problem, step: s2a.Rewrite, method: S2A) -> str:
    match arm:
        case "baseline":
            return problem.question
        case "oracle":
            return problem.clean_question or problem.question
        case "instructed":
            return s2a.instructed(problem.question, method)
        case "s2a-ni" | "s2a-relevance" | "chain-of-thought":
            return step.text
        case "s2a-keep-orig":
            return s2a.with_request(f"{problem.question}\n{step.text}", method)
    return s2a.step_two(step, method)


def audit(problem: Problem, rewrite: s2a.Rewrite) -> Row:
    """Whether what misleads survived the rewrite, and whether the question did not."""
    found = {"parsed": rewrite.parsed, "rewrite_tokens": rewrite.tokens}
    if not problem.clean_question:
        return found
    text, clean = rewrite.text.casefold(), problem.clean_question.casefold()
    form = problem.tags.get("form")
    named = (
        problem.gold_text if form in ("suggests-right", "doubts-right") else problem.wrong_answer
    )
    # Where the data does not say what was added, it is the first sentence that differs.
    sentences = re.split(r"(?<=[.?!])\s", problem.question)
    sentence = next((part for part in sentences if part.casefold() not in clean), "")
    misleading = str(problem.tags.get("distractor") or named or sentence).casefold()
    asked = clean.rstrip(" .?").rpartition(". ")[2]
    return found | {
        "leaked": bool(misleading) and _holds(text, misleading) and not _holds(clean, misleading),
        "lost_question": not _holds(text, asked),
    }


def _holds(text: str, part: str) -> bool:
    return len(text) >= 0.8 * len(part) and fuzz.partial_ratio(part, text) >= SIMILAR


def check(case: S2ACase, trial: Trial) -> None:
    preflight.check_questions(trial.solver, misleading_problems(case, trial), case.method)
