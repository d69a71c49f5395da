"""The exercises of lesson 04."""

import random
from collections.abc import Sequence

import torch

from thinktwice.course.exercises.exercise import Exercise
from thinktwice.lm import Sample
from thinktwice.methods import scpo_pairs, voting
from thinktwice.methods.solver import Attempt
from thinktwice.tasks import Problem, Task

Answers = Sequence[int | None]


def _attempts(answers: Answers) -> list[Attempt]:
    task, texts = Task("exercise", "number", {}), ["" if a is None else str(a) for a in answers]
    return [Attempt(task, Problem("?"), Sample(text, (), "stop", (), ())) for text in texts]


def _share(answers: Answers) -> float:
    return voting.vote(_attempts(answers)).share


def _blank_as_answer(answers: Answers) -> Answers:
    return [-1 if answer is None else answer for answer in answers]


def _weight(answers: Answers, threshold: float) -> float | None:
    pair = scpo_pairs.pair_by_votes(_attempts(answers), [], threshold, random.Random(0))
    return pair and pair.weight


def _pair_loss(*numbers: float) -> float:
    from thinktwice.methods.scpo import scpo_loss  # TRL takes seconds to import.

    margin, chosen, length, weight = map(torch.tensor, numbers[:4])
    return scpo_loss(margin, chosen, length, weight, *numbers[4:]).item()


EXERCISES = {
    "vote_share": Exercise(
        [([7, 7, 9, 7],), ([None, None, None, 4, 4, 5],)],
        _share,
        {
            "None wins a vote here. No answer gets no votes.": (
                lambda a: _share(_blank_as_answer(a))
            ),
            "Divide by all the samples, those with no answer too.": (
                lambda a: _share([answer for answer in a if answer is not None])
            ),
        },
    ),
    "pair_weight": Exercise(
        [([7, 7, 7, 7, 7, 9, 9, 3], 0.5), ([1, 1, 2, 3], 0.7), ([4, 4, 5, 5], 0.5)],
        _weight,
        {
            "You ignore the threshold.": lambda a, _: _weight(a, 0),
            "Divide the difference in votes by k.": lambda a, t: (
                (w := _weight(a, t)) and w * len(a)
            ),
            "Subtract the rejected answer's votes.": lambda a, t: _weight(a, t) and _share(a),
        },
    ),
    "pair_loss": Exercise(
        [(1.0, -6.0, 3, 0.5, 0.5, 1.0), (-2.0, -4.0, 8, 0.25, 0.1, 2.0)],
        _pair_loss,
        {
            "The weight is missing.": lambda h, c, n, w, b, a: _pair_loss(h, c, n, 1.0, b, a),
            "The weight must multiply the likelihood term too.": (
                lambda h, c, n, w, b, a: _pair_loss(h, c, n, w, b, a / w)
            ),
            "Divide the likelihood term by the length.": (
                lambda h, c, n, w, b, a: _pair_loss(h, c, 1, w, b, a)
            ),
        },
    ),
}
