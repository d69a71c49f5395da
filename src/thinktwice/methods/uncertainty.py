"""Confidence with no training and no judging: what P(True) and P(IK) have to beat.

Each is a score on which higher means surer.
"""

import math
from collections import Counter
from collections.abc import Sequence

from thinktwice.lm import LM, Prompt
from thinktwice.methods.solver import Attempt
from thinktwice.methods.voting import answer_classes, count_votes, mean_token_probability


def from_samples(attempts: Sequence[Attempt]) -> dict[str, list[float]]:
    """Each baseline's score for each of a question's attempts."""
    classes, k = answer_classes(attempts), len(attempts)
    # Attempts with no answer agree with nothing, not even each other.
    sizes = [*Counter(c for c in classes if c is not None).values(), *[1] * classes.count(None)]
    return {
        "log-prob": [mean_token_probability(attempt) for attempt in attempts],
        "vote-share": [votes / k for votes in count_votes(classes, [1.0] * k)],
        "entropy": [sum(sum(attempt.sample.logprobs) for attempt in attempts) / k] * k,
        "semantic-entropy": [sum(size / k * math.log(size / k) for size in sizes)] * k,
    }


def first_token_probability(lm: LM, prompts: Sequence[Prompt]) -> list[float]:
    """How sure the model is of how its answer starts. Like P(IK), this sees only the question."""
    groups = lm.sample(prompts, temperature=0, max_tokens=1)
    return [math.exp(sample.logprobs[0]) for (sample,) in groups]
