"""What a vote makes of answers that vary."""

from collections.abc import Sequence

from thinktwice.experiments.cases.sampling import VoteCase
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
                likeliest = group[weights.index(max(weights[:k]))]
                rows.append(trial.answer_row(likeliest, "sample-and-rank", **_cost(group[:k])))
        return rows

    return Records(trial.rows("vote", rows_for))


def greedy_rows(trial: Trial, problems: Sequence[Problem]) -> list[Row]:
    return [trial.answer_row(attempt, "greedy") for attempt in trial.solver.greedy(problems)]


def vote_row(
    trial: Trial, attempts: Sequence[Attempt], arm: str, weights: Sequence[float] | None = None
) -> Row:
    """The winning answer, at the cost of all the samples."""
    winner, share = voting.vote(attempts, weights)
    return trial.answer_row(winner, arm, share=share, **_cost(attempts))


def _cost(attempts: Sequence[Attempt]) -> dict[str, int]:
    return {"k": len(attempts), "tokens": sum(len(a.sample.token_ids) for a in attempts)}
