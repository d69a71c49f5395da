"""Bare arithmetic, in the families of Kadavath et al. (2022)."""

import random

from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.task import Task

_MOST_DIGITS = {"addition": 5, "subtraction": 5, "multiplication": 3, "mixed": 3, "five-terms": 3}


def arithmetic() -> Task:
    """Sums whose difficulty is set by their family and number of digits."""
    return generated_task(
        "arithmetic",
        "number",
        _make,
        {"train": 7000, "dev": 1000, "test": 2000},
        # The same numbers in another order are not a new problem.
        key=lambda problem: " ".join(sorted(problem.tags["equation"].split())),
    )


def _make(rng: random.Random) -> Problem:
    family = rng.choice(list(_MOST_DIGITS))
    digits = rng.randint(1, _MOST_DIGITS[family])
    a, b, c, d, e = (rng.randrange(10 ** (digits - 1), 10**digits) for _ in range(5))
    match family:
        case "addition":
            equation, value = f"{a:,} + {b:,}", a + b
        case "subtraction":
            equation, value = f"{a:,} - {b:,}", a - b
        case "multiplication":
            equation, value = f"{a:,} * {b:,}", a * b
        case "mixed":
            sign, last = rng.choice([("+", c), ("-", -c)])
            equation, value = f"{a:,} * {b:,} {sign} {c:,}", a * b + last
        case _:
            equation, value = f"{a:,} + {b:,} + {c:,} + {d:,} + {e:,}", a + b + c + d + e
    missed_carry = rng.choice([-1, 1]) * 10 ** rng.randrange(digits)
    return Problem(
        question=f"What is {equation}?",
        answer=str(value),
        solution=f"{equation} = {value:,}. The answer is {value:,}.",
        wrong_answer=str(value + missed_carry),
        tags={"family": family, "digits": digits, "equation": equation},
    )
