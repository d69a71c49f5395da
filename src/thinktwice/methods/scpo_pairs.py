"""ScPO's training data: from a problem's samples to one weighted preference pair."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from thinktwice.lm import Sampler
from thinktwice.methods.settings import ScPO
from thinktwice.methods.solver import Attempt, Solver, is_labelled
from thinktwice.methods.voting import answer_classes, count_votes
from thinktwice.runs import Row
from thinktwice.tasks import Problem


class Pair(NamedTuple):
    chosen: Attempt
    rejected: Attempt
    weight: float


def pair_by_votes(
    voters: Sequence[Attempt], extras: Sequence[Attempt], threshold: float, rng: random.Random
) -> Pair | None:
    """Prefer the commonest answer to the rarest, with weight (V(y+) - V(y-)) / k.

    The k voters decide. Extras only offer answers to reject, so they get no vote.
    """
    attempts, k = [*voters, *extras], len(voters)
    classes = answer_classes(attempts)
    votes = count_votes(classes, [1.0] * k + [0.0] * len(extras))
    answered = [index for index, answer_class in enumerate(classes) if answer_class is not None]
    most, fewest = max(votes), min((votes[index] for index in answered), default=0)
    if most / k < threshold or most == fewest:
        return None
    chosen = rng.choice([index for index in range(k) if votes[index] == most])
    rejected = rng.choice([index for index in answered if votes[index] == fewest])
    return Pair(attempts[chosen], attempts[rejected], (most - fewest) / k)


def pair_by_label(attempts: Sequence[Attempt], rng: random.Random) -> Pair | None:
    """Prefer a right answer to a wrong one, with weight 1."""
    right = [attempt for attempt in attempts if attempt.correct]
    wrong = [attempt for attempt in attempts if attempt.grade.outcome == "wrong"]
    return Pair(rng.choice(right), rng.choice(wrong), 1.0) if right and wrong else None


def build_pairs(
    solver: Solver, problems: Sequence[Problem], settings: ScPO, threshold: float, seed: int
) -> list[Pair]:
    warm = Sampler(settings.temperature, top_p=settings.top_p)
    groups = solver.sample(problems, settings.samples, warm, seed)

    def by_label(problem: Problem) -> bool:
        return settings.pairs_from != "votes" and is_labelled(solver.task, problem)

    def lacks_only_a_rival(group: list[Attempt]) -> bool:
        if by_label(group[0].problem):
            outcomes = {attempt.grade.outcome for attempt in group}
            return "right" in outcomes and "wrong" not in outcomes
        classes = [number for number in answer_classes(group) if number is not None]
        return len(set(classes)) == 1 and len(classes) / len(group) >= threshold

    unanimous = [
        i for i, group in enumerate(groups) if settings.hot_samples and lacks_only_a_rival(group)
    ]
    hot = Sampler(settings.hot_temperature, top_p=settings.top_p)
    drawn = solver.sample(
        [problems[i] for i in unanimous], settings.hot_samples or 1, hot, seed + 1
    )
    extras = dict(zip(unanimous, drawn, strict=True))

    pairs = []
    for index, (problem, group) in enumerate(zip(problems, groups, strict=True)):
        rng, more = random.Random(f"{seed}/{problem.question}"), extras.get(index, [])
        if by_label(problem):
            pairs.append(pair_by_label(group + more, rng))
        elif settings.pairs_from != "labels":
            pairs.append(pair_by_votes(group, more, threshold, rng))
    return [pair for pair in pairs if pair]


def as_example(pair: Pair) -> Row:
    """The columns that the trainer reads, with the ids as sampled.

    The model that drew the samples is this iteration's reference, so its log-probabilities
    came with them and cost no extra pass.
    """
    chosen, rejected = pair.chosen.sample, pair.rejected.sample
    return {
        "prompt_ids": chosen.prompt_ids,
        "chosen_ids": chosen.token_ids,
        "rejected_ids": rejected.token_ids,
        "ref_chosen_logps": sum(chosen.logprobs),
        "ref_rejected_logps": sum(rejected.logprobs),
        "weight": pair.weight,
    }
