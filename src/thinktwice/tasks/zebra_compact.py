"""Zebra puzzles in a few tokens, which the pocket model can be taught.

`2: A=1 C!A E<C G=B` has two houses, so its attributes have the values AB, CD, EF and GH. With
three houses they are ABC and DEF. The answer lists each letter's house, here 12211221.
"""

import random
import re
from collections.abc import Callable
from dataclasses import replace

from thinktwice.grading import Grade, extract
from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import digest
from thinktwice.tasks.task import Task

FORM = re.compile(r"([23]):((?: [A-H][=!<>~][A-H1-3]){4})")
_LETTERS = {2: "ABCDEFGH", 3: "ABCDEF"}
_SIGNS: dict[str, Callable[[int, int], bool]] = {
    "=": lambda a, b: a == b,
    "!": lambda a, b: a != b,
    "<": lambda a, b: a + 1 == b,  # Directly left of.
    ">": lambda a, b: a - 1 == b,
    "~": lambda a, b: abs(a - b) == 1,
}


def zebra_compact() -> Task:
    sizes = {"train": 6000, "dev": 400, "test": 600}
    return generated_task(
        "zebra-compact", "number", _make, sizes, lambda p: p.question, grader=_grade, instruction=""
    )


def mirror(puzzle: Problem) -> Problem:
    """The same puzzle with the houses numbered from the other end. It needs no answer."""
    houses = "123"[: int(puzzle.question[0])]
    swap = str.maketrans(f"{houses}<>", f"{houses[::-1]}><")
    question = puzzle.question[0] + puzzle.question[1:].translate(swap)
    answer = puzzle.gold_text and puzzle.gold_text.translate(swap)
    label = f"{puzzle.id}/{digest(question)}"
    return replace(puzzle, question=question, answer=answer, solution=answer, id=label, base="")


def _make(rng: random.Random) -> Problem:
    """Each clue settles one letter, given the earlier ones. So there is one solution."""
    houses = rng.choice(list(_LETTERS))
    placed: dict[str, int] = {}
    free: list[int] = []
    clues = []
    for letter in _LETTERS[houses]:
        free = free or rng.sample(range(1, houses + 1), houses)
        known = [(sign, str(house), house) for sign in "=!" for house in range(1, houses + 1)]
        known += [(sign, other, house) for sign in _SIGNS for other, house in placed.items()]
        if len(free) > 1:
            fitting = [c for c in known if [h for h in free if _SIGNS[c[0]](h, c[2])] == free[:1]]
            sign, other, _ = rng.choice(fitting)
            clues.append(letter + sign + other)
        placed[letter] = free.pop(0)
    answer = "".join(map(str, placed.values()))
    size = f"{houses}*{len(placed) // houses}"
    tags = {"size": size, "difficulty": "easy" if houses == 2 else "hard"}
    return Problem(f"{houses}: {' '.join(clues)}", answer, solution=answer, tags=tags)


def _grade(response: str, problem: Problem) -> Grade:
    """Each digit is a cell."""
    if (answer := extract(response, "number")) is None:
        return Grade("no_answer")
    gold = str(problem.answer)
    cells = sum(a == b for a, b in zip(answer, gold, strict=False)) / len(gold)
    return Grade("right" if answer == gold else "wrong", answer, cells)
