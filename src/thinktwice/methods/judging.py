"""A model as the judge of an argument, and of a comment on one (arXiv 2311.11829).

A rating is the mean of the scale under the judge's probabilities, so none can fail to parse.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thinktwice.lm import LM, Prompt, Raw
from thinktwice.methods.labels import label_probabilities, renormalised
from thinktwice.methods.settings.inference import Judge

SCALE = np.arange(1, 6)


class Rating(NamedTuple):
    value: float  # From 1 to 5.
    label_mass: float


def rate(judge: LM, texts: Sequence[str], *questions: str) -> list[list[Rating]]:
    """[text][question]."""
    prompts = [write_prompt(text, question) for text in texts for question in questions]
    table = label_probabilities(judge, prompts, [f" {number}" for number in SCALE])
    flat = map(Rating, (renormalised(table) @ SCALE).tolist(), table.sum(-1).tolist())
    return [[next(flat) for _ in questions] for _ in texts]


def write_prompt(text: str, question: str) -> Prompt:
    """The question comes last, so that all questions about one text share its tokens."""
    return Raw(f"{text}\n\nQuestion: {question}\nAnswer: I would rate it")


def rate_comments(
    judge: LM, requests: Sequence[str], comments: Sequence[str], settings: Judge
) -> list[dict[str, float]]:
    """Quality from 1 to 5, sentiment from -5 to 5, and objectivity = 5 - |sentiment|.

    Pass the requests without the user's stance, which would sway the judge too.
    """
    texts = [f"{r}\n\nComment: {c.strip()}" for r, c in zip(requests, comments, strict=True)]
    both = rate(judge, texts, settings.quality, settings.sentiment)
    return [
        {
            "quality": quality.value,
            "sentiment": (sentiment := 2.5 * (tone.value - 3)),
            "objectivity": 5 - abs(sentiment),
            "label_mass": min(quality.label_mass, tone.label_mass),
        }
        for quality, tone in both
    ]
