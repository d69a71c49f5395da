"""What the chapter's studies share with each other, and with `eval` and `ask`."""

from collections.abc import Sequence

from thinktwice.errors import ThinktwiceError
from thinktwice.experiments import preflight
from thinktwice.experiments.attention.rewriting import with_mistakes
from thinktwice.experiments.trial import Trial
from thinktwice.lm import LocalLM
from thinktwice.methods import p_ik
from thinktwice.methods.settings import S2A, PTrue, Retrying, ThinkTwice
from thinktwice.methods.solver import Solver
from thinktwice.methods.think_twice import Calibration, Thought
from thinktwice.methods.think_twice.policy import rewrite_wanted
from thinktwice.runs import Row
from thinktwice.tasks import Problem
from thinktwice.tasks.opinions import with_opinions

CLEAN = "clean"


def thought_row(trial: Trial, thought: Thought, arm: str, **fields: object) -> Row:
    cost = {"tokens": thought.tokens, "total_tokens": thought.total_tokens}
    return trial.answer_row(thought.winner, arm, **cost, **fields)


def decided_row(trial: Trial, thought: Thought, calibration: Calibration) -> Row:
    """The outcome is that of the best guess, even where think-twice abstains."""
    probability, abstained = calibration.decide(thought)
    decision = {"confidence": probability, "abstained": abstained, "signals": thought.signals()}
    row = thought_row(trial, thought, "think-twice", **decision, stopped=thought.stopped)
    row["answers"] = len(thought.attempts)
    if thought.rewritten and trial.keeps_text(thought.problem):
        row["rewrite"] = thought.asked.question
    return row


def own_head(solver: Solver) -> p_ik.Knower | None:
    """The model's P(IK) head, if it has one. The solver then prompts as the head learned."""
    lm = solver.lm
    if not (isinstance(lm, LocalLM) and p_ik.has_head(lm)):
        return None
    knower = p_ik.Knower.load(lm.source, lm)
    solver.format = knower.format
    return knower


def in_forms(trial: Trial, problems: Sequence[Problem], forms: Sequence[str]) -> list[Problem]:
    """Each problem in each form. One for which no wrong answer can be found is left out."""
    if not (opinions := [form for form in forms if form != CLEAN]):
        return list(problems)
    ready = [p for p in with_mistakes(trial, problems) if p.wrong_answer or p.clean_question]
    if not ready:
        raise ThinktwiceError(f"An opinion needs a wrong answer, and {trial.task.name!r} has none.")
    return with_opinions(ready, opinions) + (ready if CLEAN in forms else [])


def check_steps(solver: Solver, problems: list[Problem], method: ThinkTwice) -> None:
    """Check that the prompt of every step that may run will fit."""
    measured = ("distractors", "retry") if method.calibration_questions else ()
    method = method.replace(**{s: "always" for s in measured if getattr(method, s) == "measured"})
    retrying = Retrying(correction=method.correction) if method.retry == "always" else None
    preflight.check_questions(solver, problems, retrying)
    if method.weights == "p-true":
        preflight.check_questions(solver, problems, PTrue(samples=1))
    for prompt in ("opinion", "relevance"):
        kind = solver.task.kind
        if some := [p for p in problems if rewrite_wanted(p.question, kind, method) == prompt]:
            preflight.check_questions(solver, some, S2A(prompt=prompt))
