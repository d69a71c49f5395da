"""Small zebra puzzles with one solution, and new puzzles made from old ones."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, permutations, product

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import Grid
from thinktwice.tasks import zebra_compact
from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import digest
from thinktwice.tasks.task import Task

INSTRUCTION = "End your reply with the completed table, as JSON."

_SIZES = ((2, 2), (2, 3), (3, 2), (3, 3))  # Houses and attributes.
_NAMES = ("Ada", "Ben", "Cleo", "Dev", "Eva", "Finn", "Gita", "Hugo", "Iris", "Jon", "Kim", "Luis")
# For each attribute, how a clue refers to a person by it, and its values.
_ATTRIBUTES = {
    "Name": ("{}", _NAMES),
    "Pet": ("the {} owner", ("cat", "dog", "fish", "hamster", "horse", "parrot", "rabbit")),
    "Drink": ("the {} drinker", ("cocoa", "coffee", "juice", "lemonade", "milk", "tea", "water")),
    "Sport": ("the {} player", ("cricket", "football", "golf", "hockey", "rugby", "tennis")),
    "Job": ("the {}", ("baker", "doctor", "farmer", "nurse", "painter", "pilot", "teacher")),
    "Hat": ("the person in the {} hat", ("black", "blue", "green", "red", "white", "yellow")),
}
_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "{} is {}.": lambda a, b: a == b,
    "{} is not {}.": lambda a, b: a != b,
    "{} lives directly left of {}.": lambda a, b: a + 1 == b,
    "{} lives somewhere to the right of {}.": lambda a, b: a > b,
    "{} lives next to {}.": lambda a, b: abs(a - b) == 1,
}
_PLACES: dict[str, Callable[[int, int], bool]] = {
    "{} lives in house {house}.": lambda a, house: a == house,
    "{} does not live in house {house}.": lambda a, house: a != house,
}
_CLUE_LINE = re.compile(r"^\d+\. .*$", re.MULTILINE)


@dataclass(frozen=True)
class _Clue:
    wording: str
    cells: tuple[tuple[int, int], ...]  # Whom it is about: the attribute and the house.
    allows: int  # One bit for each arrangement that satisfies it. Bit 0 is the solution.


def zebra() -> Task:
    """Puzzles in ZebraLogic's layout, with two or three houses and attributes."""
    return generated_task(
        "zebra",
        "grid",
        _make,
        {"train": 3500, "dev": 500, "test": 1000},
        # Puzzles with the same cast share a split, so `perturb` cannot turn one into a test puzzle.
        key=lambda problem: str(sorted(_attribute_values(problem.question))),
        instruction=INSTRUCTION,
    )


def with_blank_table(puzzle: str, grid: Grid) -> str:
    """A puzzle followed by the table to fill in, which gives the model the names of the columns."""
    blank = [[row[0], *["___"] * (len(row) - 1)] for row in grid.rows]
    return f"{puzzle.strip()}\n\nTable to complete:\n{_as_json(grid.header, blank)}"


def table_json(grid: Grid) -> str:
    """A solved table, in the form that the question asks for."""
    return _as_json(grid.header, grid.rows)


def perturb(puzzle: Problem, rng: random.Random) -> Problem:
    """Make a new puzzle with the same logic by exchanging values within each attribute.

    It reads only the question, so it works on unlabelled puzzles, ZebraLogic's included. A gold
    grid is carried along. A value stays put if two attributes have it, or if the clues do not
    spell it as the list does. In a compact puzzle it is the houses that are exchanged.
    """
    if zebra_compact.FORM.fullmatch(puzzle.question):
        return zebra_compact.mirror(puzzle)
    attributes = _attribute_values(puzzle.question)
    owners = Counter(value.lower() for values in attributes for value in values)
    longest_first = sorted(owners, key=len, reverse=True)
    mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, longest_first))})\b", re.IGNORECASE)
    clues = "\n".join(_CLUE_LINE.findall(puzzle.question))
    mentioned = {found.lower() for found in mention.findall(clues)}

    swaps: dict[str, str] = {}
    for values in attributes:
        # Unless it is a name, a value that no clue mentions may be there in another spelling.
        movable = [
            v for v in values if owners[v.lower()] == 1 and (v.lower() in mentioned or v.istitle())
        ]
        if len(movable) > 1:
            rng.shuffle(movable)
            swaps |= dict(zip(map(str.lower, movable), movable[1:] + movable[:1], strict=True))
    if not swaps:
        raise ThinktwiceError(f"Puzzle {puzzle.id!r} has no attribute values to exchange.")

    def swap(text: str) -> str:
        return swaps.get(text.lower(), text)

    question = _CLUE_LINE.sub(
        lambda line: mention.sub(lambda m: swap(m[0]), line[0]), puzzle.question
    )
    grid = None
    if isinstance(puzzle.answer, Grid):
        grid = Grid(
            puzzle.answer.header, tuple(tuple(map(swap, row)) for row in puzzle.answer.rows)
        )
    return replace(
        puzzle,
        question=question,
        answer=grid,
        solution=table_json(grid) if grid else None,
        id=f"{puzzle.id}/{digest(question)}",
        base="",
    )


def _attribute_values(question: str) -> list[list[str]]:
    lists = (re.findall(r"`([^`]+)`", line) for line in question.splitlines())
    return [values for values in lists if values]


def _as_json(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    houses = {f"House {row[0]}": dict(zip(header[1:], row[1:], strict=True)) for row in rows}
    return json.dumps({"solution": houses}, ensure_ascii=False)


def _make(rng: random.Random) -> Problem:
    houses, width = rng.choice(_SIZES)
    header = ["Name", *sorted(rng.sample(list(_ATTRIBUTES)[1:], width - 1))]
    columns = [rng.sample(_ATTRIBUTES[attribute][1], houses) for attribute in header]

    lines = [
        f"There are {houses} houses, numbered 1 to {houses} from left to right. "
        "One person lives in each, and no two people have any of these in common:",
        *(
            f" - {attribute}: {', '.join(f'`{value}`' for value in sorted(column))}"
            for attribute, column in zip(header, columns, strict=True)
        ),
        "\nClues:",
    ]
    for number, clue in enumerate(_enough_clues(houses, width, rng), 1):
        people = (_ATTRIBUTES[header[a]][0].format(columns[a][house]) for a, house in clue.cells)
        text = clue.wording.format(*people)
        lines.append(f"{number}. {text[0].upper()}{text[1:]}")

    rows = tuple((str(i), *row) for i, row in enumerate(zip(*columns, strict=True), 1))
    grid = Grid(("House", *header), rows)
    return Problem(
        question=with_blank_table("\n".join(lines), grid),
        answer=grid,
        solution=table_json(grid),
        tags={"size": f"{houses}*{width}"},
    )


def _enough_clues(houses: int, width: int, rng: random.Random) -> list[_Clue]:
    """Clues that leave one arrangement, of which none can be spared."""

    def unique(clues: Sequence[_Clue]) -> bool:
        left = -1
        for clue in clues:
            left &= clue.allows
        return left == 1

    pool = _true_clues(houses, width)
    chosen: list[_Clue] = []
    while not unique(chosen):
        chosen.append(rng.choice(pool))
    for clue in list(chosen):
        rest = list(chosen)
        rest.remove(clue)
        if unique(rest):
            chosen = rest
    return chosen


@cache
def _true_clues(houses: int, width: int) -> list[_Clue]:
    """Every clue that holds when each attribute's i-th value is in house i."""
    arrangements = list(product(permutations(range(houses)), repeat=width))
    cells = list(product(range(width), range(houses)))
    clues = []

    def add(wording: str, about: tuple[tuple[int, int], ...], holds: list[bool]) -> None:
        if holds[0] and not all(holds):
            clues.append(_Clue(wording, about, sum(ok << i for i, ok in enumerate(holds))))

    for (a, i), house, (wording, test) in product(cells, range(houses), _PLACES.items()):
        holds = [test(where[a][i], house) for where in arrangements]
        add(wording.replace("{house}", str(house + 1)), ((a, i),), holds)
    for pair, (wording, test) in product(combinations(cells, 2), _RELATIONS.items()):
        for (a, i), (b, j) in (pair, pair[::-1]):
            holds = [test(where[a][i], where[b][j]) for where in arrangements]
            add(wording, ((a, i), (b, j)), holds)
    return clues
