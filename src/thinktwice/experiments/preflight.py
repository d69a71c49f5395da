"""Fail now on what would fail after long work. A trial's model need have no weights here."""

from collections.abc import Callable
from typing import Any

from thinktwice import grading
from thinktwice.errors import ThinktwiceError
from thinktwice.experiments.trial import Trial
from thinktwice.lm import LocalLM, Prompt
from thinktwice.lm.hardware import best_device, free_memory
from thinktwice.methods import p_true, s2a
from thinktwice.methods.settings import S2A, PTrue, Retrying
from thinktwice.methods.solver import Solver, require_labels
from thinktwice.tasks import Problem
from thinktwice.training.settings import Training

LONGEST = 50  # Encoding every prompt would take as long as a small run, and the longest decide.


def check_training(case: Any, trial: Trial, needs_labels: bool) -> None:
    """For a case that learns from `train_questions` with a `method`."""
    learned = trial.solver.problems("train", case.train_questions, trial.seed)
    if needs_labels:
        require_labels(trial.task, learned, "This method")
    if case.trains_model:
        check_memory(trial.solver.local, case.method.training)
    check_questions(trial.solver, trial.problems + learned, case.method)


def check_questions(solver: Solver, problems: list[Problem], method: object) -> None:
    """Check that the answers can be graded, and that the method's every prompt will fit."""
    grading.check_gradable(solver.task.kind)
    lm, layout, reserve = solver.lm, solver.format, 1
    if isinstance(method, Retrying):
        bridge = lm.chat.bridge(layout.follow_up(method.correction))
        reserve += (method.attempts - 1) * (layout.max_tokens + len(bridge))
    check_fit(solver, problems, layout.prompt, reserve)
    if isinstance(method, PTrue):
        check_judging(solver, problems, method, [])
    if isinstance(method, S2A):
        wording = s2a.wording_of(method)
        check_fit(solver, problems, lambda q: s2a.rewrite_prompt(lm, q, wording, method.few_shot))


def check_judging(
    solver: Solver, problems: list[Problem], method: PTrue, shots: list[Problem]
) -> None:
    """The answers are not drawn yet, so each is given all the room that it could take."""

    def blank(question: str) -> p_true.Proposal:
        return p_true.Proposal(question, "", ("",) * method.samples)

    examples = [blank(shot.question)._replace(true=True) for shot in shots]
    answers = (1 + len(shots)) * (1 + method.samples) * solver.format.max_tokens
    shown = examples or p_true.FIXED_EXAMPLES
    check_fit(solver, problems, lambda q: p_true.write_prompt(blank(q), shown), answers + 2)


def check_fit(
    solver: Solver, problems: list[Problem], write: Callable[[str], Prompt], reserve: int = 1
) -> None:
    lm = solver.lm
    for problem in sorted(problems, key=lambda p: -len(p.question.encode()))[:LONGEST]:
        length = len(lm.chat.encode(write(problem.question)))
        if length + reserve > lm.context:
            later = f", and answers may add {reserve:,}" if reserve > 1 else ""
            lower = "prompting.max_tokens or the shots" if later else "the shots"
            raise ThinktwiceError(
                f"The prompt for {problem.question[:40]!r} has {length:,} tokens{later}, but the "
                f"context of {lm.name} holds {lm.context:,}. Shorten it, or lower {lower}."
            )


def check_memory(lm: LocalLM, training: Training) -> None:
    """Each trained weight takes 16 bytes: itself, its gradient and Adam's two moments."""
    needed, free = 16 * lm.model.num_parameters(), free_memory(best_device())
    if not training.lora_rank and needed > free:
        raise ThinktwiceError(
            f"Training all of {lm.name} needs at least {needed / 2**30:.1f} GB, and "
            f"{free / 2**30:.1f} GB is free. Set training.lora_rank=16 to train an adapter."
        )
