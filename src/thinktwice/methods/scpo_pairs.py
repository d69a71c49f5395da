"""ScPO's training data: from a problem's samples to one weighted preference pair."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from thinktwice.lm import Sampler
from thinktwice.methods.settings import ScPO
from thinktwice.methods.solver import Attempt, Solver, is_labelled
from thinktwice.methods.voting import answer_classes, count_votes
from thinktwice.runs import Row
from thinktwice.tasks import Problem, Task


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


def pair_by_reward(attempts: Sequence[Attempt], scores: Sequence[float]) -> Pair | None:
    """Prefer the highest score to the lowest, with weight 1. As with votes, both must answer."""
    answered = [index for index, attempt in enumerate(attempts) if attempt.answer is not None]
    ranked = sorted(answered, key=scores.__getitem__)
    if not ranked or scores[ranked[0]] == scores[ranked[-1]]:
        return None
    return Pair(attempts[ranked[-1]], attempts[ranked[0]], 1.0)


def goes_by_votes(task: Task, problem: Problem, settings: ScPO) -> bool:
    both = settings.pairs_from == "both"
    return settings.pairs_from == "votes" or (both and not has_label(task, problem))


def has_label(task: Task, problem: Problem) -> bool:
    """A task's own grader knows nothing of a problem that a model wrote."""
    return is_labelled(task, problem) and not problem.tags.get("generated")


def first_round(samples: int, threshold: float) -> int:
    """How many samples to draw before asking whether the rest could matter.

    There are only two rounds, since each reads the prompt again. An earlier look would spare more
    samples of a hopeless problem, and find fewer such problems.
    """
    return samples - math.ceil(threshold * samples) // 2


def is_hopeless(drawn: Sequence[Attempt], samples: int, threshold: float) -> bool:
    """Whether the top answer would miss the threshold even if all the other samples gave it."""
    classes = [number for number in answer_classes(drawn) if number is not None]
    # These kinds are matched loosely, so a later answer could join any two clusters.
    loose = drawn[0].task.kind in ("text", "math")
    most = len(classes) if loose else max(Counter(classes).values(), default=0)
    return (most + samples - len(drawn)) / samples < threshold


def draw(
    solver: Solver, problems: Sequence[Problem], settings: ScPO, threshold: float, seed: int
) -> list[list[Attempt]]:
    """The k voters of each problem. With `stop_early`, a hopeless problem gets only the first."""
    warm, k = Sampler(settings.temperature, top_p=settings.top_p), settings.samples
    first = first_round(k, threshold)
    # Copies of a question share one series of samples, which two rounds would deal differently.
    distinct = len({problem.question for problem in problems}) == len(problems)
    by_votes = [goes_by_votes(solver.task, problem, settings) for problem in problems]
    if not (settings.stop_early and distinct and first < k and any(by_votes)):
        return solver.sample(problems, k, warm, seed)
    groups = solver.sample(problems, first, warm, seed)
    live = [
        group
        for group, voting in zip(groups, by_votes, strict=True)
        if not (voting and is_hopeless(group, k, threshold))
    ]
    rest = solver.sample([group[0].problem for group in live], k - first, warm, seed, skip=first)
    for group, more in zip(live, rest, strict=True):
        group += more
    return groups


def choose_pairs(
    solver: Solver,
    groups: Sequence[list[Attempt]],
    settings: ScPO,
    threshold: float,
    seed: int,
    hot: dict[int, list[Attempt]],
) -> list[Pair | None]:
    """A pair from each group, by votes or by label. `hot` keeps the extras for other callers."""

    def by_label(problem: Problem) -> bool:
        return settings.pairs_from != "votes" and has_label(solver.task, problem)

    def lacks_only_a_rival(group: list[Attempt]) -> bool:
        if by_label(group[0].problem):
            outcomes = {attempt.grade.outcome for attempt in group}
            return "right" in outcomes and "wrong" not in outcomes
        classes = [number for number in answer_classes(group) if number is not None]
        return len(set(classes)) == 1 and len(classes) / settings.samples >= threshold

    wanting = {i for i, g in enumerate(groups) if settings.hot_samples and lacks_only_a_rival(g)}
    if new := sorted(wanting - set(hot)):
        sampler = Sampler(settings.hot_temperature, top_p=settings.top_p)
        asked = [groups[index][0].problem for index in new]
        hot |= zip(new, solver.sample(asked, settings.hot_samples, sampler, seed + 1), strict=True)

    def pair(index: int, group: list[Attempt]) -> Pair | None:
        problem, extras = group[0].problem, hot[index] if index in wanting else []
        rng = random.Random(f"{seed}/{problem.question}")
        if by_label(problem):
            return pair_by_label(group + extras, rng)
        if settings.pairs_from == "labels" or len(group) < settings.samples:
            return None
        return pair_by_votes(group, extras, threshold, rng)

    return [pair(index, group) for index, group in enumerate(groups)]


def build_pairs(
    solver: Solver, problems: Sequence[Problem], settings: ScPO, threshold: float, seed: int
) -> list[Pair]:
    groups = draw(solver, problems, settings, threshold, seed)
    return [pair for pair in choose_pairs(solver, groups, settings, threshold, seed, {}) if pair]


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
