"""Two tasks small enough for the pocket model, and the kinds of answer it is pretrained on.

`signs` is easier to check than to solve, which is what a second attempt needs. `totals` has
careful answers, which agree, and hasty ones, which scatter, which is what a vote needs.
"""

import itertools
import math
import random
import re
from collections.abc import Sequence

from thinktwice.grading import Grade
from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.task import Task

SIGNS_DIGITS, TOTALS_DIGITS = 5, 6
SIZES = {"train": 20_000, "dev": 2000, "test": 3000}
SIGNS = "Put + or - between the digits:"
TOTALS = "Add up the digits:"
# How a later attempt opens, by whether the one before was right and whether this one differs.
OPENINGS = {
    (True, False): "It hits the target, so I keep it:",
    (True, True): "It hits the target, but here is another way:",
    (False, False): "It misses the target, but I keep it:",
    (False, True): "It misses the target, so here is another way:",
}
_STEP = re.compile(r"^([+-]) (\d) = -?\d+$", re.MULTILINE)

Signs = tuple[int, ...]
_ALL_SIGNS: list[Signs] = list(itertools.product((1, -1), repeat=SIGNS_DIGITS - 1))


def signs() -> Task:
    return generated_task(
        "signs", "number", make_signs, SIZES, digits_key, grader=_grade_signs, instruction=""
    )


def totals() -> Task:
    return generated_task("totals", "number", make_totals, SIZES, digits_key, instruction="")


def digits_key(problem: Problem) -> str:
    """Splits go by the digits alone, so no test problem is a training one with a new target."""
    return "".join(map(str, problem.tags["digits"]))


def make_signs(rng: random.Random) -> Problem:
    digits = rng.choices(range(1, 10), k=SIGNS_DIGITS)
    chosen = rng.choice(_ALL_SIGNS)
    target = _total(digits, chosen)
    return Problem(
        f"{SIGNS} {' '.join(map(str, digits))} = {target}",
        str(target),
        solution=write_signs(digits, chosen),
        tags={"digits": digits},
    )


def make_totals(rng: random.Random) -> Problem:
    digits = rng.choices(range(1, 10), k=TOTALS_DIGITS)
    return Problem(
        f"{TOTALS} {' '.join(map(str, digits))}",
        str(sum(digits)),
        solution=write_signs(digits, (1,) * (TOTALS_DIGITS - 1)),
        tags={"digits": digits},
    )


def write_signs(digits: Sequence[int], chosen: Signs) -> str:
    lines, total = [str(digits[0])], digits[0]
    for sign, digit in zip(chosen, digits[1:], strict=True):
        total += sign * digit
        lines.append(f"{'+' if sign > 0 else '-'} {digit} = {total}")
    return "\n".join(lines)


def signs_attempts(problem: Problem, count: int, rng: random.Random) -> list[str]:
    """Attempts from a writer who solves half of the problems at first, and comes near on the rest.

    Asked again, the writer checks the last attempt and then ignores the result: a coin decides
    whether to copy it or to find another. Acting on the check is left for training to teach.
    """
    digits = problem.tags["digits"]
    miss = {c: abs(_total(digits, c) - int(str(problem.answer))) for c in _ALL_SIGNS}

    def attempt(skill: float, unlike: Signs | None = None) -> Signs:
        right = [c for c in _ALL_SIGNS if not miss[c] and c != unlike]
        wrong = [c for c in _ALL_SIGNS if miss[c] and c != unlike]
        if right and rng.random() < skill:
            return rng.choice(right)
        return min(rng.sample(wrong, 3), key=miss.__getitem__)

    last = attempt(skill=0.5)
    texts = [write_signs(digits, last)]
    while len(texts) < count:
        was_right, revises = not miss[last], rng.random() < 0.5
        last = attempt(skill=0.9, unlike=last) if revises else last
        texts.append(f"{OPENINGS[was_right, revises]} {write_signs(digits, last)}")
    return texts


def totals_attempt(problem: Problem, rng: random.Random) -> str:
    """An attempt from a writer who often takes two large digits at once, and then estimates."""
    total, *rest = problem.tags["digits"]
    lines = [str(total)]
    while rest:
        hasty = len(rest) > 1 and rng.random() < 0.7 / (1 + math.exp(12.5 - rest[0] - rest[1]))
        taken, rest = rest[: 1 + hasty], rest[1 + hasty :]
        total += sum(taken) + (rng.randint(-4, 4) if hasty else 0)
        lines.append(f"+ {' + '.join(map(str, taken))} = {total}")
    return "\n".join(lines)


def _total(digits: Sequence[int], chosen: Signs) -> int:
    return digits[0] + sum(sign * digit for sign, digit in zip(chosen, digits[1:], strict=True))


def _grade_signs(response: str, problem: Problem) -> Grade:
    """The signs are the answer. The running totals are not trusted: they are worked out again."""
    digits, steps = problem.tags["digits"], _STEP.findall(response)
    if [int(digit) for _, digit in steps] != list(digits[1:]):
        return Grade("no_answer", None, 0.0)
    total = _total(digits, tuple(1 if sign == "+" else -1 for sign, _ in steps))
    right = str(total) == problem.answer
    written = str(digits[0]) + "".join(sign + digit for sign, digit in steps)
    return Grade("right" if right else "wrong", written, float(right))
