"""Go on from a first attempt that was made earlier, or by another model."""

from collections.abc import Sequence

from thinktwice.lm import Sample, Sampler, Tokens
from thinktwice.methods.solver import GREEDY, Attempt, Solver
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem


def retry(
    solver: Solver,
    firsts: Sequence[Attempt],
    messages: Sequence[str],
    sampler: Sampler = GREEDY,
    seed: int = 0,
) -> list[list[Attempt]]:
    """Each first attempt, followed by the model's answer to each message."""
    layout = solver.format
    groups = solver.lm.converse(
        next_prompts(solver, firsts, messages[0]),
        [layout.follow_up(message) for message in messages[1:]],
        1,
        sampler,
        max_tokens=layout.max_tokens,
        stop=layout.stop,
        seed=seed,
    )
    return [
        [first, *(Attempt(solver.task, first.problem, sample) for sample in samples)]
        for first, (samples,) in zip(firsts, groups, strict=True)
    ]


def next_prompts(solver: Solver, attempts: Sequence[Attempt], message: str) -> list[Tokens]:
    """What the model reads when each attempt is followed by this message."""
    chat = solver.lm.chat
    bridge = chat.bridge(solver.format.follow_up(message))
    samples = (attempt.sample for attempt in attempts)
    return [s.prompt_ids + s.token_ids + chat.join(s.token_ids, bridge) for s in samples]


def written(solver: Solver, problem: Problem, text: str, prompt: Tokens = ()) -> Attempt:
    """Someone else's answer, as if the model had given it: by default, as its first."""
    chat = solver.lm.chat
    prompt = prompt or chat.encode(solver.format.prompt(problem.question))
    ids = chat.encode_answer(f" {text}" if solver.format.page else text)
    return Attempt(solver.task, problem, Sample(text, ids, "stop", (), prompt))


def kept_attempts(
    solver: Solver,
    problems: Sequence[Problem],
    n: int,
    sampler: Sampler,
    seed: int,
    work: Workspace,
) -> dict[str, list[Attempt]]:
    """`n` first attempts by the model as it is now, by problem id. They survive a restart."""

    def draw(some: Sequence[Problem]) -> list[Row]:
        groups = ([a.sample for a in group] for group in solver.sample(some, n, sampler, seed))
        return [
            {
                "prompt": samples[0].prompt_ids,
                "samples": [(s.text, s.token_ids, s.finish_reason) for s in samples],
            }
            for samples in groups
        ]

    kept = {}
    for problem, row in zip(problems, work.map("first-attempts", problems, draw), strict=True):
        prompt = tuple(row["prompt"])
        kept[problem.id] = [
            Attempt(solver.task, problem, Sample(text, tuple(ids), reason, (), prompt))
            for text, ids, reason in row["samples"]
        ]
    return kept
