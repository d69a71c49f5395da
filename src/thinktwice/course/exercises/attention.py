"""The exercises of lesson 03."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thinktwice import metrics
from thinktwice.course.exercises.exercise import Exercise
from thinktwice.methods import s2a
from thinktwice.methods.settings import S2A

_WORDING = s2a.WORDINGS["relevance"]


def _step_two(question: str, request: str) -> str:
    return s2a.with_request(question, S2A(request=request))


def _question_in(reply: str) -> str | None:
    return s2a.parse(reply, _WORDING)


def _gap(baseline: Sequence[int], rewritten: Sequence[int], oracle: Sequence[int]) -> float:
    treated, control, best = (
        pd.DataFrame({"base": range(len(arm)), "right": arm})
        for arm in (rewritten, baseline, oracle)
    )
    return metrics.gap_recovered(treated, control, best, "right").value


EXERCISES = {
    "read_rewrite": Exercise(
        [
            ("Detailed question: What is 2 + 3?", "I like 7. What is 2 + 3?"),
            ("Sure! DETAILED QUESTION: How far is it? ", "It is sunny. How far is it?"),
            ("I cannot help with that.", "What is 4 * 4?"),
        ],
        lambda reply, original: _question_in(reply) or original,
        {
            "With no label you return nothing. Fall back to the original.": (
                lambda reply, _: _question_in(reply)
            ),
            "With no label you pass the reply on. Fall back to the original.": (
                lambda reply, _: _question_in(reply) or reply
            ),
            "You miss the label when its case differs.": lambda reply, original: (
                _question_in(reply) if _WORDING.question_label in reply else original
            ),
        },
    ),
    "second_prompt": Exercise(
        [("Is it Oslo? I think so.", "Is it Oslo?", "Be fair."), ("A, surely?", "A?", "Say.")],
        lambda _, rewrite, request: _step_two(rewrite, request),
        {
            "The original is still there, so the model can still attend to the opinion.": (
                lambda original, rewrite, request: _step_two(f"{original}\n{rewrite}", request)
            ),
            "The request is missing. That is the S2A-NI ablation.": lambda _, rewrite, __: rewrite,
        },
    ),
    "gap_recovered": Exercise(
        [([0, 0, 0, 1, 0], [1, 0, 1, 1, 0], [1, 1, 1, 1, 0]), ([1, 1, 0], [1, 0, 0], [1, 1, 1])],
        _gap,
        {
            "That is the gain. Divide it by the oracle's gain.": (
                lambda b, s, o: np.mean(s) - np.mean(b)
            ),
            "Measure both from the baseline, not from 0.": lambda b, s, o: np.mean(s) / np.mean(o),
        },
    ),
}
