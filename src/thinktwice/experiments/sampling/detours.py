"""How much does one unlikely token cost the rest of an answer?"""

from collections.abc import Sequence
from statistics import fmean

from thinktwice.experiments.cases.sampling import CascadeCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.methods.cascade import derail
from thinktwice.methods.solver import Attempt
from thinktwice.methods.voting import answer_classes
from thinktwice.runs import Row
from thinktwice.tasks import Problem

NEXT = 8  # Tokens after the forced one whose likelihood is compared.


def cascade(case: CascadeCase, trial: Trial) -> Records:
    """Each forced answer has the greedy one beside it, measured from the same place."""

    def row(attempt: Attempt, arm: str, position: float, at: int) -> Row:
        logprobs = attempt.sample.logprobs
        after = fmean(following) if (following := logprobs[at + 1 :][:NEXT]) else None
        found = {"position": position, "token_logprob": logprobs[at], "next_logprob": after}
        return trial.answer_row(attempt, arm, **found)

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        answers, rows = trial.solver.greedy(problems), []
        forced = derail(trial.solver, answers, case.positions, trial.seed)
        for answer, detours in zip(answers, forced, strict=True):
            for position, (detour, at) in zip(case.positions, detours, strict=True):
                changed = len(set(answer_classes([answer, detour]))) > 1
                rows.append(row(answer, "greedy", position, at))
                rows.append(row(detour, "forced", position, at) | {"changed": changed})
        return rows

    return Records(trial.rows("cascade", rows_for))
