"""The rows that a model's attempts leave: its own, and its corrections of given ones."""

from collections.abc import Iterator, Sequence

from thinktwice import metrics
from thinktwice.experiments.cases.score import Probes
from thinktwice.experiments.trial import Trial
from thinktwice.lm import Sampler
from thinktwice.methods import score, voting
from thinktwice.methods.settings import Retrying
from thinktwice.methods.solver import Attempt, Solver
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def attempt_rows(
    trial: Trial, solver: Solver, problems: Sequence[Problem], method: Retrying
) -> list[Row]:
    """Greedy attempts, each after the same instruction to check the one before."""
    groups = solver.converse(problems, [method.correction] * (method.attempts - 1))
    return conversation_rows(trial, [turns for (turns,) in groups])


def conversation_rows(
    trial: Trial, conversations: Sequence[Sequence[Attempt]], start: int = 1
) -> list[Row]:
    """A row for each attempt, from number `start` on."""
    rows = []
    for turns in conversations:
        for number, attempt in enumerate(turns[start - 1 :], start):
            row = _row(trial, attempt, f"attempt-{number}") | {"attempt": number}
            if number > 1:
                before = turns[number - 2]
                edit = metrics.edit_ratio(before.sample.text, attempt.sample.text)
                row |= {"changed": score.changed(before, attempt), "edit_ratio": round(edit, 4)}
            rows.append(row)
    return rows


def vote_rows(
    trial: Trial, problems: Sequence[Problem], correction: str, probes: Probes
) -> list[Row]:
    """For each budget of k answers: a vote on k first attempts, and one on k/2 corrected ones."""
    solver, sampler, half = trial.solver, Sampler(probes.temperature), probes.budget // 2
    corrected = solver.converse(problems, [correction], half, sampler, trial.seed)
    others = solver.sample(problems, half, sampler, trial.seed, skip=half)
    budgets = sorted({probes.budget, *(2**i for i in range(probes.budget.bit_length()))})

    def votes(pairs: list[list[Attempt]], more: list[Attempt]) -> Iterator[Row]:
        singles = [[first] for first, _ in pairs] + [[first] for first in more]
        for k in budgets:
            for decoding, paid in {"parallel": singles[:k], "sequential": pairs[: k // 2]}.items():
                if paid:
                    winner = voting.vote([turns[-1] for turns in paid]).winner
                    tokens = sum(len(a.sample.token_ids) for turns in paid for a in turns)
                    fields = {"decoding": decoding, "k": k, "tokens": tokens}
                    yield _row(trial, winner, "vote") | fields

    return [row for group in zip(corrected, others, strict=True) for row in votes(*group)]


def _row(trial: Trial, attempt: Attempt, arm: str) -> Row:
    row = trial.answer_row(attempt, arm)
    # The answer to a coding question is the whole program, which may repeat the benchmark's text.
    hidden = trial.task.kind == "code" and not trial.keeps_text(attempt.problem)
    return row | {"answer": None} if hidden else row
