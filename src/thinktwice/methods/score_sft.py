"""SCoRe's supervised baselines, STaR and Pair-SFT: imitate corrections that came out right."""

import functools
import random
from collections.abc import Callable, Sequence
from itertools import cycle, islice, pairwise

from thinktwice.lm import Sampler
from thinktwice.methods.settings.score import Imitation, SCoRe
from thinktwice.methods.solver import Attempt, Solver, require_labels
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Problem
from thinktwice.training.likelihood import Target, fine_tune

Rollouts = Sequence[Sequence[Attempt]]  # Two attempts each, all at one problem.
Rule = Callable[[Rollouts, bool, random.Random], list[Target]]


def star_traces(rollouts: Rollouts, plus: bool, _rng: random.Random) -> list[Target]:
    """Second attempts that put a wrong first one right. "+" adds those that kept a right one."""
    return [
        Target(second.sample.prompt_ids, second.sample.token_ids)
        for first, second in rollouts
        if second.correct and (plus or not first.correct)
    ]


def paired_traces(rollouts: Rollouts, plus: bool, rng: random.Random) -> list[Target]:
    """After each wrong first attempt, a right answer from any turn. "+" pairs right ones too."""
    right = [attempt for rollout in rollouts for attempt in rollout if attempt.correct]
    return [
        Target(second.sample.prompt_ids, rng.choice(right).sample.token_ids)
        for first, second in rollouts
        if right and (plus or not first.correct)
    ]


def train(
    solver: Solver,
    problems: Sequence[Problem],
    rule: Rule,
    plus: bool,
    sampling: SCoRe,
    settings: Imitation,
    seed: int = 0,
    work: Workspace | None = None,
) -> list[Row]:
    """Collect traces and fine-tune on them, in rounds that go on from one another.

    The rounds share out as many rollouts as SCoRe would draw with the settings `sampling`.
    """
    work = work or Workspace()
    problems = require_labels(solver.task, problems, "Supervised self-correction")
    visits = list(islice(cycle(problems), sampling.steps * sampling.training.batch_size))

    def collect(number: int, numbered: Sequence[tuple[int, Problem]]) -> list[Row]:
        # A problem that comes round again must not get the same rollouts.
        piece_seed = derive_seed(seed, "traces", number, numbered[0][0])
        some, sampler = [problem for _, problem in numbered], Sampler(sampling.temperature)
        groups = solver.converse(
            some, [sampling.correction], sampling.rollouts, sampler, piece_seed
        )
        rng = random.Random(piece_seed)
        return [trace._asdict() for group in groups for trace in rule(group, plus, rng)]

    history: list[Row] = []
    cuts = [len(visits) * number // settings.rounds for number in range(settings.rounds + 1)]
    for number, (start, end) in enumerate(pairwise(cuts), 1):
        numbered = list(enumerate(visits[start:end]))
        rows = work.map(f"traces-{number}", numbered, functools.partial(collect, number))
        traces = [[Target(tuple(row["prompt"]), tuple(row["completion"]))] for row in rows]
        steps: list[Row] = [{"step": 0}]  # With no trace, the model stays as it is.
        if traces:
            checkpoint, order = work.path(f"round-{number}"), derive_seed(seed, number)
            steps = fine_tune(solver.local, traces, settings.training, order, checkpoint)
        history += [{"round": number, "traces": len(traces), **row} for row in steps]
    return history
