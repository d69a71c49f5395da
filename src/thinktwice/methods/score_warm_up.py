"""Teach a pretrained model a task's form of answer, without teaching it to correct itself."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

from thinktwice.errors import ThinktwiceError
from thinktwice.methods.retrying import next_prompts, written
from thinktwice.methods.solver import Solver
from thinktwice.runs import Row
from thinktwice.tasks import Problem, Task, pocket, two_sum
from thinktwice.training.likelihood import Target, fine_tune
from thinktwice.training.settings import Training

Writer = Callable[[Problem, int, random.Random], list[str]]
# Whether one of these revises an attempt is independent of whether the attempt was right.
WRITERS: dict[str, Writer] = {"signs": pocket.signs_attempts, "two-sum": two_sum.attempts}


def writer_for(task: Task) -> Writer:
    if task.name not in WRITERS:
        raise ThinktwiceError(
            f"There is no warm-up text for {task.name!r}, only for {' and '.join(WRITERS)}."
        )
    return WRITERS[task.name]


def conversation(solver: Solver, problem: Problem, correction: str, seed: int) -> list[Target]:
    """The writer's two attempts at a problem, in the tokens that a rollout would have."""
    texts = writer_for(solver.task)(problem, 2, random.Random(f"{seed}/{problem.id}"))
    first = written(solver, problem, texts[0])
    second = written(solver, problem, texts[1], *next_prompts(solver, [first], correction))
    return [Target(a.sample.prompt_ids, a.sample.token_ids) for a in (first, second)]


def warm_up(
    solver: Solver,
    problems: Sequence[Problem],
    correction: str,
    training: Training,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> list[Row]:
    conversations = [conversation(solver, problem, correction, seed) for problem in problems]
    return fine_tune(solver.local, conversations, training, seed, checkpoint)
