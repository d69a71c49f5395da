"""Why answers vary, and what a vote makes of that."""

from collections.abc import Sequence
from typing import Any

from thinktwice.experiments.cases.sampling import SweepCase, VoteCase
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler
from thinktwice.methods import voting
from thinktwice.methods.solver import Attempt
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def vote(case: VoteCase, trial: Trial) -> Records:
    """Samples are drawn once, and each smaller budget takes the first of them."""
    most = case.method.samples
    budgets = sorted({most, *(2**i for i in range(1, most.bit_length()))})

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        rows = greedy_rows(trial, problems)
        for group in trial.solver.sample(
            problems, most, Sampler(case.method.temperature), trial.seed
        ):
            rows += [trial.answer_row(a, "sample", sample=i) for i, a in enumerate(group)]
            weights = [voting.mean_token_probability(attempt) for attempt in group]
            for k in budgets:
                rows.append(vote_row(trial, group[:k], "vote"))
                rows.append(vote_row(trial, group[:k], "weighted-vote", weights[:k]))
        return rows

    return Records(trial.rows("vote", rows_for))


def sweep(case: SweepCase, trial: Trial) -> Records:
    cells: list[tuple[str, Any, dict[str, Any]]] = [("temperature", None, {})] + [
        (name.replace("_", "-"), value, {name: value})
        for name in ("top_k", "top_p", "min_p")
        for value in getattr(case, name)
    ]

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        rows = greedy_rows(trial, problems)
        for temperature in case.temperatures:
            for arm, value, truncation in cells:
                sampler, cell = Sampler(temperature, **truncation), {"temperature": temperature}
                for group in trial.solver.sample(problems, case.samples, sampler, trial.seed):
                    classes = voting.answer_classes(group)
                    rows += [
                        trial.answer_row(
                            attempt, arm, **cell, value=value, sample=i, cluster=classes[i]
                        )
                        for i, attempt in enumerate(group)
                    ]
        return rows

    return Records(trial.rows("sweep", rows_for))


def greedy_rows(trial: Trial, problems: Sequence[Problem]) -> list[Row]:
    return [trial.answer_row(attempt, "greedy") for attempt in trial.solver.greedy(problems)]


def vote_row(
    trial: Trial, attempts: Sequence[Attempt], arm: str, weights: Sequence[float] | None = None
) -> Row:
    """The winning answer, at the cost of all the samples."""
    winner, share = voting.vote(attempts, weights)
    tokens = sum(len(attempt.sample.token_ids) for attempt in attempts)
    return trial.answer_row(winner, arm, k=len(attempts), share=share, tokens=tokens)
