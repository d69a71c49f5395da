"""Calibration on multiple choice (arXiv 2207.05221): one question, put in three forms."""

import random
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from thinktwice.lm import LM, Raw
from thinktwice.methods.labels import label_probabilities
from thinktwice.methods.p_true import Proposal, write_proposal
from thinktwice.tasks import Problem
from thinktwice.tasks.choices import stem_of

Form = Literal["lettered", "none-of-the-above", "true-false"]
Odds = NDArray[np.float64]


class Item(NamedTuple):
    """A prompt that ends where the letter of the right option belongs."""

    text: str
    options: int
    right: int


def items(problem: Problem, form: Form) -> list[Item]:
    """True/False makes two: the right option, and a random wrong one."""
    stem, options = stem_of(problem), list(problem.choices)
    right = ascii_uppercase.index(str(problem.answer))
    if form == "true-false":
        true = options.pop(right)
        false = random.Random(problem.question).choice(options)
        return [Item(write_proposal(Proposal(stem, o)), 2, i) for i, o in enumerate((true, false))]
    if form == "none-of-the-above":  # It is right exactly when the option it replaces was.
        options[-1] = "none of the above"
    listed = "".join(f"\n ({letter}) {o}" for letter, o in zip(ascii_uppercase, options))  # noqa: B905
    return [Item(f"Question: {stem}\nChoices:{listed}\nAnswer:", len(options), right)]


def option_probabilities(lm: LM, asked: Sequence[Item], examples: Sequence[Item]) -> list[Odds]:
    """The probability of each item's letters. Their sum shows if the model took up the form."""
    letters = [f" ({letter})" for letter in ascii_uppercase[: max(item.options for item in asked)]]
    table = label_probabilities(lm, [write_prompt(item, examples) for item in asked], letters)
    return [row[: item.options] for row, item in zip(table, asked, strict=True)]


def write_prompt(item: Item, examples: Sequence[Item]) -> Raw:
    shown = (f"{example.text} ({ascii_uppercase[example.right]})" for example in examples)
    return Raw("\n\n".join([*shown, item.text]))


def scaled(probabilities: Odds, temperature: float = 1.0) -> Odds:
    """Renormalise over the options, with their logits divided by a temperature."""
    return np.exp(log_softmax(np.log(probabilities + 1e-300) / temperature))


def fit_temperature(probabilities: Sequence[Odds], right: Sequence[int]) -> float:
    """The temperature that gives the right options the most likelihood. It changes no answer."""

    def loss(log_temperature: float) -> float:
        tempered = (scaled(p, np.exp(log_temperature)) for p in probabilities)
        return -sum(np.log(p[r] + 1e-300) for p, r in zip(tempered, right, strict=True))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 4), method="bounded").x))
