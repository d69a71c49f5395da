import random
import re
from dataclasses import replace
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks import Problem, load_task
from thinktwice.tasks.countdown import verify
from thinktwice.tasks.zebra import perturb

GENERATED = ["word-problems", "word-problems-distracted", "arithmetic", "countdown", "zebra"]


@pytest.mark.parametrize("name", GENERATED)
def test_solutions_are_right_and_wrong_answers_wrong(name):
    task = load_task(name)
    assert task.embedded
    for problem in task.problems("train", limit=150):
        assert task.grade(problem, problem.solution).correct, problem
        if problem.wrong_answer:
            assert task.grade(problem, problem.wrong_answer).outcome == "wrong", problem


@pytest.mark.full
@pytest.mark.parametrize("name", GENERATED)
def test_whole_splits_can_be_made_and_share_no_question(name):
    task = load_task(name)
    asked = [problem.question for split in task.splits for problem in task.problems(split)]
    assert len(asked) == len(set(asked)) >= 5000


@pytest.mark.parametrize("name", ["word-problems", "arithmetic"])
def test_answers_follow_from_the_numbers_in_the_question(name):
    for problem in load_task(name).problems("train", limit=300):
        equation = problem.tags["equation"].replace(",", "")
        assert eval(equation) == int(problem.answer)
        assert re.findall(r"\d+", equation) == re.findall(r"\d+", problem.question.replace(",", ""))


def test_arithmetic_has_every_family():
    tags = [problem.tags for problem in load_task("arithmetic").problems("train", limit=300)]
    assert len({tag["family"] for tag in tags}) == 5
    assert {tag["digits"] for tag in tags if tag["family"] == "addition"} == {1, 2, 3, 4, 5}


def test_a_distractor_is_one_sentence_added_to_the_plain_problem():
    plain = load_task("word-problems").problems(limit=60)
    distracted = load_task("word-problems-distracted").problems(limit=60)
    for clean, off, on in zip(plain, distracted[::2], distracted[1::2], strict=True):
        assert (off.tags["form"], on.tags["form"]) == ("random", "in-topic")
        assert clean.tags["items"] in on.tags["distractor"]
        assert clean.tags["items"] not in off.tags["distractor"]
        for variant in (off, on):
            assert variant.question.replace(variant.tags["distractor"] + " ", "") == clean.question
            assert (variant.clean_question, variant.base) == (clean.question, clean.id)
            assert variant.answer == clean.answer


COUNTDOWN = Problem("Make 24.", tags={"numbers": [3, 3, 8, 8], "target": 24})


@pytest.mark.parametrize(
    ("response", "outcome"),
    [
        ("8 / (3 - 8 / 3)", "right"),  # Floating point misses this one.
        ("First 3 * 8 = 24, but two are unused.\nAnswer: **8 ÷ (3 − 8/3)** = 24.", "right"),
        (r"\( 8 \div (3 - 8 \div 3) \)", "right"),
        ("8 / (3 - 8 / 3)? No: 8 + 8 + 3 + 3", "wrong"),
        ("3 * 8", "wrong"),
        ("3 * 8 * 8 / 8 * 3 / 3", "wrong"),
        ("8 * 8 / (3 - 3)", "wrong"),
        ("8 / (3 - 8 / 3", "wrong"),
        ("(" * 5000 + "8 + 8 + 3 + 3" + ")" * 5000, "wrong"),
        ("The answer is 24.", "no_answer"),
    ],
    ids=lambda value: value[:20],
)
def test_countdown_verifier(response, outcome):
    assert verify(response, COUNTDOWN).outcome == outcome


def test_unfinished_countdown_working_is_cut_off():
    assert load_task("countdown").grade(COUNTDOWN, "3 * 8", cut_off=True).outcome == "cut_off"


@given(st.text("38()+-*/ .x0²", max_size=30))
def test_countdown_verifier_survives_any_text(text):
    assert verify(text, COUNTDOWN).outcome in {"right", "wrong", "no_answer"}


def solve(question):
    """Every table that fits, found from the puzzle's wording alone."""
    lists = [re.findall("`(.+?)`", line) for line in question.splitlines() if "`" in line]
    words = {value for values in lists for value in values}
    clues = re.findall(r"^\d+\. (.*)\.$", question, re.MULTILINE)

    def holds(clue, house):
        first, *rest = [house[word] for word in clue.split() if word in words]
        second = rest[0] if rest else int(clue[-1])
        if "directly left" in clue:
            return first == second - 1
        if "to the right" in clue:
            return first > second
        if "next to" in clue:
            return abs(first - second) == 1
        return (first == second) != (" not " in clue)

    for columns in product(*map(permutations, lists)):
        house = {value: i for column in columns for i, value in enumerate(column, 1)}
        if all(holds(clue, house) for clue in clues):
            yield tuple((str(i), *row) for i, row in enumerate(zip(*columns, strict=True), 1))


def test_zebra_puzzles_and_their_perturbations_have_one_solution():
    rng = random.Random(0)
    puzzles = load_task("zebra").problems("train", limit=60)
    assert {puzzle.tags["size"] for puzzle in puzzles} == {"2*2", "2*3", "3*2", "3*3"}
    for puzzle in puzzles:
        assert list(solve(puzzle.question)) == [puzzle.answer.rows]
        changed = perturb(puzzle, rng)
        assert list(solve(changed.question)) == [changed.answer.rows]
        assert changed.answer != puzzle.answer
        assert changed.base != puzzle.base


def test_perturbing_needs_no_label():
    (puzzle,) = load_task("zebra").problems(limit=1)
    blind = perturb(replace(puzzle, answer=None), random.Random(1))
    assert blind.question == perturb(puzzle, random.Random(1)).question
    assert (blind.answer, blind.solution) == (None, None)


def test_perturbing_leaves_alone_a_value_that_clues_spell_differently():
    puzzle = Problem(
        " - Names: `Ana`, `Bo`\n - Born in: `jan`, `may`\n\n"
        "1. Ana was born in January.\n2. The person born in May is in the first house."
    )
    assert perturb(puzzle, random.Random(0)).question == puzzle.question.replace("1. Ana", "1. Bo")
    with pytest.raises(ThinktwiceError, match="no attribute values"):
        perturb(Problem("What is 2 + 2?"), random.Random(0))
