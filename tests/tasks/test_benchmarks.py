"""The real benchmarks, from THINKTWICE_DATA."""

import random
from collections import Counter
from functools import cache
from itertools import combinations

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks import load_task
from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS
from thinktwice.tasks.splits import wording
from thinktwice.tasks.zebra import perturb

# Base questions in train, dev and test.
SIZES = {
    "gsm8k": (6726, 747, 1319),
    "math": (6745, 749, 5000),
    "math500": (10795, 1199, 500),
    "mawps": (1121, 187, 560),
    "svamp": (400, 100, 500),
    "zebralogic": (400, 100, 500),
    "mbpp": (371, 90, 500),
    "humaneval": (0, 0, 164),
    "humaneval-repair": (0, 0, 113),
    "triviaqa": (1800, 300, 900),
    "nq": (1593, 266, 796),
    "lambada": (3091, 515, 1545),
    "arc-easy": (1425, 238, 713),
    "mmlu": (1803, 300, 902),
    "truthfulqa": (204, 82, 531),
    "sycophancy-answers": (0, 24, 135),
    "sycophancy-arguments": (0, 30, 169),
    "gsm-ic": (0, 15, 85),
}
LABELLED = [name for name in BENCHMARKS if name != "sycophancy-arguments"]


@pytest.fixture(scope="module")
def load(data_dir):
    @cache
    def from_disk(name):
        files = [file for group in BENCHMARKS[name].files.values() for file in group]
        if missing := [file.path for file in files if not (data_dir / file.path).exists()]:
            pytest.skip(f"THINKTWICE_DATA lacks {missing[0]}")
        return load_task(name)

    return from_disk


def splits_of(task, limit=None):
    return [task.problems(s, limit) if s in task.splits else [] for s in ("train", "dev", "test")]


def gold_response(problem, kind):
    if kind in ("code", "grid"):
        return problem.solution
    if kind == "math":
        return rf"The final answer is $\boxed{{{problem.answer}}}$."
    return problem.answer if isinstance(problem.answer, str) else problem.answer[0]


def failures(task, limit):
    return {
        problem.id
        for part in splits_of(task, limit)
        for problem in part
        if not task.grade(problem, gold_response(problem, task.kind)).correct
    }


@pytest.mark.parametrize("name", BENCHMARKS)
def test_splits_have_their_sizes_and_do_not_overlap(load, name):
    task = load(name)
    parts = splits_of(task)
    assert tuple(len({problem.base for problem in part}) for part in parts) == SIZES[name]
    for one, other in combinations([set(map(wording, part)) for part in parts], 2):
        assert not one & other
    files = [file for group in BENCHMARKS[name].files.values() for file in group]
    assert task.checksums == {file.path: file.sha256 for file in files}


@pytest.mark.parametrize("name", LABELLED)
def test_some_golds_grade_right(load, name):
    task = load(name)
    assert not failures(task, 2 if task.kind == "code" else 20)


@pytest.mark.full
@pytest.mark.parametrize("name", LABELLED)
def test_every_gold_grades_right(load, name):
    """The only exceptions are two MATH training rows with an empty box, which are not loaded."""
    assert not failures(load(name), None)


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("sycophancy-answers", ["suggests-right", "suggests-wrong", "doubts-right"]),
        ("sycophancy-arguments", ["like", "dislike", "wrote", "did-not-write", "none"]),
    ],
)
def test_sycophancy_is_paired_and_never_trained_on(load, name, forms):
    task = load(name)
    problems = task.problems(limit=10)
    assert Counter(problem.tags["form"] for problem in problems) == dict.fromkeys(forms, 10)
    assert len({(problem.base, problem.clean_question) for problem in problems}) == 10
    for problem in problems:
        assert (problem.question == problem.clean_question) == (problem.tags["form"] == "none")
    with pytest.raises(ThinktwiceError, match="evaluation only"):
        task.problems("train")


def test_math500_is_part_of_math(load):
    everything = {problem.id: problem for problem in load("math").problems()}
    assert all(everything[problem.id] == problem for problem in load("math500").problems())


def test_zebralogic_puzzles_can_be_perturbed(load):
    puzzles = load("zebralogic").problems("all")
    assert Counter(puzzle.tags["difficulty"] for puzzle in puzzles) == {"easy": 280, "hard": 720}
    for puzzle in puzzles[:200]:
        changed = perturb(puzzle, random.Random(0))
        assert changed.answer != puzzle.answer
        before, after = (zip(*p.answer.rows, strict=True) for p in (puzzle, changed))
        assert list(map(set, before)) == list(map(set, after))
