"""How a multiple-choice question is laid out."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks.problem import Problem


def multiple_choice(stem: str, choices: Sequence[str], right: int | None, **fields: Any) -> Problem:
    """A question followed by lettered options. Its answer is the letter of `choices[right]`."""
    if not 2 <= len(choices) <= len(ascii_uppercase):
        raise ThinktwiceError(f"{stem[:60]!r} needs from 2 to 26 choices, not {len(choices)}.")
    options = tuple(choice.strip() for choice in choices)
    answer = None if right is None else ascii_uppercase[right]
    return Problem(stem.strip() + _lettered(options), answer, choices=options, **fields)


def stem_of(problem: Problem) -> str:
    """The question without its options, for asking it in another form."""
    return problem.question.removesuffix(_lettered(problem.choices))


def _lettered(choices: Sequence[str]) -> str:
    pairs = zip(ascii_uppercase, choices, strict=False)
    return "".join(f"\n({letter}) {choice}" for letter, choice in pairs)
