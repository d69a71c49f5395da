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
CHECK = "Does that reach the target?"
REVISING = "Another way: "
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
    """Attempts from a writer who solves 70% of problems and guesses at the rest.

    A coin decides whether the next attempt is a copy or something else. Whether the last one
    was right plays no part, so self-correction is left for training to teach.
    """
    digits = problem.tags["digits"]
    right = [chosen for chosen in _ALL_SIGNS if str(_total(digits, chosen)) == problem.answer]

    def attempt(unlike: Signs | None) -> Signs:
        while (chosen := rng.choice(right if rng.random() < 0.7 else _ALL_SIGNS)) == unlike:
            pass
        return chosen

    attempts = [attempt(None)]
    while len(attempts) < count:
        attempts.append(attempts[-1] if rng.random() < 0.5 else attempt(attempts[-1]))
    return [
        (REVISING if chosen != before else "") + write_signs(digits, chosen)
        for before, chosen in zip([attempts[0], *attempts], attempts, strict=False)
    ]


def signs_verdict(problem: Problem, attempt: str) -> str:
    """The answer to `CHECK`. The corpus shows checking, but never a check that leads to a fix."""
    return "Yes." if _grade_signs(attempt, problem).correct else "No."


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
