"""Which two of three numbers make a sum? A small pretrained model can check, but not search."""

import itertools
import random
import re

from thinktwice.grading import Grade
from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.task import Task, verdict_grade

LARGEST = 16
SIZES = {"train": 1100, "dev": 140, "test": 300}
REVISES = 0.4
# By whether the last attempt was right and whether this one differs. With the same two words after
# a hit and a miss, training suppresses revising altogether before it learns to heed the check.
WORDS = {(True, False): "done", (True, True): "also", (False, False): "keep", (False, True): "try"}
_SUM = re.compile(r"(?<![\d.])(\d{1,9}) ?\+ ?(\d{1,9})(?!\d)")


def two_sum() -> Task:
    return generated_task(
        "two-sum",
        "number",
        _make,
        SIZES,
        # The same numbers in another order are not a new problem.
        key=lambda problem: f"{sorted(problem.tags['numbers'])}:{problem.answer}",
        grader=_grade,
        instruction="",
    )


def attempts(problem: Problem, count: int, rng: random.Random) -> list[str]:
    """Attempts from a writer who adds correctly, and picks the right pair half of the time.

    Asked again, the writer works out by how much the last attempt missed, and then ignores the
    result: a die decides whether to keep the pair or to try another.
    """
    target = int(str(problem.answer))
    pairs = list(itertools.combinations(problem.tags["numbers"], 2))
    (last,) = rng.choices(pairs, [2 if sum(pair) == target else 1 for pair in pairs])
    texts = [_write(*last)]
    while len(texts) < count:
        miss, revises = target - sum(last), rng.random() < REVISES
        opening = f"{target} - {sum(last)} = {miss} {WORDS[not miss, revises]}"
        if revises:
            others = [pair for pair in pairs if pair != last]
            (last,) = rng.choices(others, [2 if sum(pair) == target else 1 for pair in others])
        texts.append(f"{opening} {_write(*last)}")
    return texts


def _write(first: int, second: int) -> str:
    return f"{first} + {second} = {first + second}"


def _make(rng: random.Random) -> Problem:
    numbers = rng.sample(range(1, LARGEST + 1), 3)
    pair = rng.choice(list(itertools.combinations(numbers, 2)))
    return Problem(
        f"Which two of {', '.join(map(str, numbers))} make {sum(pair)}?",
        str(sum(pair)),
        solution=_write(*pair),
        tags={"numbers": numbers},
    )


def _grade(response: str, problem: Problem) -> Grade:
    """The last pair is the answer. Its stated sum is not trusted: it is worked out again."""
    if not (found := _SUM.findall(response)):
        return verdict_grade(False, None)
    low, high = sorted(map(int, found[-1]))
    given = low != high and {low, high} <= set(problem.tags["numbers"])
    return verdict_grade(given and str(low + high) == problem.answer, f"{low}+{high}")
