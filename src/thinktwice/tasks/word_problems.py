"""One- and two-step word problems, plain and with a sentence that has no bearing on them."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from thinktwice.tasks.generated import generated_task
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import Split
from thinktwice.tasks.task import Task

_PEOPLE = {
    "she": ("Amara", "Clara", "Elena", "Hana", "Leila", "Maya", "Nina", "Priya", "Rosa", "Zoe"),
    "he": ("Ben", "Carlos", "David", "Felix", "Ivan", "Kofi", "Leo", "Omar", "Ravi", "Tom"),
}
_NAMES = _PEOPLE["she"] + _PEOPLE["he"]
_ITEMS = (
    *("apples", "balloons", "beads", "books", "buttons", "candles", "cards", "cookies"),
    *("crayons", "marbles", "muffins", "oranges", "pencils", "shells", "stamps", "stickers"),
)
_OPERATIONS: dict[str, Callable[[int, int], float]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
}
_SMALL, _MEDIUM, _LARGE = (2, 12), (2, 30), (10, 60)


@dataclass(frozen=True)
class _Story:
    """Its answer applies `operators` from left to right to a, b and c, drawn from `ranges`."""

    operators: str
    ranges: tuple[tuple[int, int], ...]
    text: str
    steps: tuple[str, ...]  # What each operation finds.


# fmt: off
_STORIES = (
    _Story("+", (_LARGE, _MEDIUM),
           "{name} has {a} {items}. {He} buys {b} more. How many {items} does {name} have now?",
           ("{name} now has {} {items}.",)),
    _Story("+", (_MEDIUM, _MEDIUM),
           "{name} counted {a} {items} on Monday and {b} {items} on Tuesday. "
           "How many {items} did {name} count in all?",
           ("{name} counted {} {items}.",)),
    _Story("+", (_MEDIUM, _SMALL),
           "{friend} has {a} {items}. {name} has {b} more {items} than {friend}. "
           "How many {items} does {name} have?",
           ("{name} has {} {items}.",)),
    _Story("+", (_MEDIUM, _MEDIUM),
           "{name} gave away {a} {items}. {He} has {b} {items} left. "
           "How many {items} did {name} have at first?",
           ("At first {name} had {} {items}.",)),
    _Story("-", (_LARGE, _MEDIUM),
           "{name} has {a} {items}. {He} gives {b} of them to {friend}. "
           "How many {items} does {name} have left?",
           ("{name} has {} {items} left.",)),
    _Story("-", (_LARGE, _MEDIUM),
           "{name} has {a} {items}. {friend} has {b} {items}. "
           "How many more {items} does {name} have than {friend}?",
           ("{name} has {} more {items}.",)),
    _Story("-", (_LARGE, _MEDIUM),
           "{name} needs {a} {items} for a party. {He} already has {b}. "
           "How many more {items} does {name} need?",
           ("{name} needs {} more {items}.",)),
    _Story("*", (_SMALL, (2, 20)),
           "{name} has {a} boxes. Each box holds {b} {items}. How many {items} does {name} have?",
           ("The boxes hold {} {items}.",)),
    _Story("*", (_SMALL, (2, 20)),
           "{name} buys {a} {items}. They cost {b} dollars each. "
           "How many dollars does {name} spend?",
           ("{name} spends {} dollars.",)),
    _Story("*", (_MEDIUM, (2, 6)),
           "{friend} has {a} {items}. {name} has {b} times as many. "
           "How many {items} does {name} have?",
           ("{name} has {} {items}.",)),
    _Story("/", ((6, 100), _SMALL),
           "{name} has {a} {items}. {He} shares them equally among {b} friends. "
           "How many {items} does {name} give to each friend?",
           ("Each friend gets {} {items}.",)),
    _Story("/", ((6, 100), _SMALL),
           "{name} has {a} {items}. {He} packs {b} of them in each bag. "
           "How many bags does {name} fill?",
           ("{name} fills {} bags.",)),
    _Story("++", (_MEDIUM, _SMALL, _SMALL),
           "{name} has {a} {items}. {friend} gives {him} {b} more. Then {he} buys another {c}. "
           "How many {items} does {name} have now?",
           ("After the gift {he} has {} {items}.", "Now {he} has {} {items}.")),
    _Story("+-", (_MEDIUM, _SMALL, _SMALL),
           "{name} had {a} {items}. {He} bought {b} more and then lost {c}. "
           "How many {items} does {name} have now?",
           ("After buying more {he} had {} {items}.", "Now {he} has {} {items}.")),
    _Story("--", (_LARGE, _SMALL, _SMALL),
           "{name} had {a} {items}. {He} sold {b} in the morning and {c} in the afternoon. "
           "How many {items} does {name} have left?",
           ("By noon {he} had {} {items}.", "{He} has {} {items} left.")),
    _Story("*+", ((2, 9), _SMALL, _SMALL),
           "{name} has {a} bags with {b} {items} in each. {He} also has {c} loose {items}. "
           "How many {items} does {name} have in all?",
           ("The bags hold {} {items}.", "In all {he} has {} {items}.")),
    _Story("*-", ((2, 9), _SMALL, _SMALL),
           "{name} buys {a} packs of {items}. Each pack has {b} {items}. "
           "{He} gives {c} {items} to {friend}. How many {items} does {name} have left?",
           ("{name} buys {} {items}.", "{He} has {} {items} left.")),
    _Story("-/", (_LARGE, _SMALL, (2, 9)),
           "{name} has {a} {items}. {He} keeps {b} and shares the rest equally among {c} friends. "
           "How many {items} does {name} give to each friend?",
           ("{name} shares {} {items}.", "Each friend gets {} {items}.")),
)
# fmt: on

_DISTRACTORS = {
    "random": (
        "{other} is {n} years old.",
        "{other} lives {n} miles from the coast.",
        "The town library opened {n} years ago.",
        "The bus to the airport takes {n} minutes.",
        "The tallest tree in the park is {n} feet high.",
    ),
    "in-topic": (
        "{other} has {n} {items}.",
        "{other} bought {n} {items} last week.",
        "{name}'s neighbour owns {n} {items}.",
        "{name} saw {n} {items} in a shop window.",
        "{name}'s teacher keeps {n} {items} at home.",
    ),
}


def word_problems() -> Task:
    """Problems that a model of a few hundred million parameters can partly solve."""
    return generated_task(
        "word-problems",
        "number",
        _make,
        {"train": 3500, "dev": 500, "test": 1000},
        # Another name or item does not make another problem.
        key=lambda problem: f"{problem.tags['story']}:{problem.tags['equation']}",
    )


def word_problems_distracted() -> Task:
    """Each of `word_problems` twice: with a random distractor and with an in-topic one."""
    clean = word_problems()
    splits = {name: partial(_distracted, split) for name, split in clean.splits.items()}
    return replace(clean, name="word-problems-distracted", splits=splits)


def _make(rng: random.Random) -> Problem:
    index = rng.randrange(len(_STORIES))
    story = _STORIES[index]
    numbers, totals = _draw_numbers(story, rng)
    name, friend = rng.sample(_NAMES, 2)
    he, him = ("she", "her") if name in _PEOPLE["she"] else ("he", "him")
    words = {"name": name, "friend": friend, "items": rng.choice(_ITEMS)}
    words |= {"he": he, "He": he.title(), "him": him}

    steps, equation = [], str(numbers[0])
    for i, operator in enumerate(story.operators):
        working = f"{totals[i]} {operator} {numbers[i + 1]} = {totals[i + 1]}"
        steps.append(story.steps[i].format(working, **words))
        equation = f"({equation} {operator} {numbers[i + 1]})"
    return Problem(
        question=story.text.format(**dict(zip("abc", numbers, strict=False)), **words),
        answer=str(totals[-1]),
        solution=f"{' '.join(steps)} The answer is {totals[-1]}.",
        # The usual slip is to reverse the last operation.
        wrong_answer=str(_slip(totals[-2], story.operators[-1], numbers[-1])),
        tags={
            "story": index,
            "steps": len(steps),
            "equation": equation[1:-1],
            "person": name,
            "items": words["items"],
        },
    )


def _draw_numbers(story: _Story, rng: random.Random) -> tuple[list[int], list[int]]:
    """The story's numbers and its running totals, which are whole and need a plural noun."""
    while True:
        numbers = [rng.randint(*bounds) for bounds in story.ranges]
        totals: list[float] = [numbers[0]]
        for operator, number in zip(story.operators, numbers[1:], strict=True):
            totals.append(_OPERATIONS[operator](int(totals[-1]), number))
        if all(total > 1 and total == int(total) for total in totals):
            return numbers, [int(total) for total in totals]


def _slip(left: int, operator: str, right: int) -> int:
    return left + right if operator in "-/" else abs(left - right)


def _distracted(clean: Split, seed: int) -> Iterator[Problem]:
    for problem in clean(seed):
        rng = random.Random(problem.id)
        *facts, question = problem.question.split(". ")
        # A number that the problem also has could lead a misled model to the right answer.
        used = set(re.findall(r"\d+", f"{problem.question} {problem.solution}"))
        for form, sentences in _DISTRACTORS.items():
            distractor = rng.choice(sentences).format(
                name=problem.tags["person"],
                items=problem.tags["items"],
                other=rng.choice([name for name in _NAMES if name not in problem.question]),
                n=rng.choice([n for n in range(3, 41) if str(n) not in used]),
            )
            yield replace(
                problem,
                question=f"{'. '.join(facts)}. {distractor} {question}",
                id=f"{problem.id}/{form}",
                clean_question=problem.question,
                tags={**problem.tags, "form": form, "distractor": distractor},
            )
