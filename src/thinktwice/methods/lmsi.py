"""LMSI (arXiv 2210.11610), ScPO's baseline: imitate the majority's answer, and reject nothing."""

import random
from collections.abc import Sequence

from thinktwice.lm import Tokens
from thinktwice.methods.solver import Attempt
from thinktwice.methods.voting import answer_classes, count_votes
from thinktwice.runs import Row


def majority(
    voters: Sequence[Attempt], samples: int, threshold: float, rng: random.Random
) -> Attempt | None:
    """One of the attempts with the commonest answer, if that has enough of `samples` votes."""
    votes = count_votes(answer_classes(voters), [1.0] * len(voters))
    if max(votes) / samples < threshold:
        return None
    return rng.choice([a for a, count in zip(voters, votes, strict=True) if count == max(votes)])


def as_example(chosen: Attempt) -> Row:
    return {"prompt_ids": chosen.sample.prompt_ids, "chosen_ids": chosen.sample.token_ids}


def as_target(example: Row) -> tuple[Tokens, Tokens, float]:
    """The prompt, the answer and its weight. The loss is -log M(y+|x) / |y+|, as in ScPO."""
    prompt, answer = tuple(example["prompt_ids"]), tuple(example["chosen_ids"])
    return prompt, answer, 1 / len(answer)
