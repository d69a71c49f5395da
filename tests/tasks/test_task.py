import random
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import Grade
from thinktwice.tasks import Problem, Task, load_task
from thinktwice.tasks.generated import generated_task, split_of

SPLITS = ("train", "dev", "test")


def doubling(count):
    return [Problem(f"What is twice {n}?", str(2 * n)) for n in range(count)]


def questions(task, split, **options):
    return [problem.question for problem in task.problems(split, **options)]


@given(st.integers(3, 60), st.randoms(use_true_random=False))
def test_splits_are_disjoint_and_ignore_labels_and_row_order(count, rng):
    problems = doubling(count)
    scrambled = [replace(p, answer=str(rng.randrange(9))) for p in rng.sample(problems, count)]
    task, other = Task.from_problems(problems), Task.from_problems(scrambled)
    parts = [questions(task, split) for split in SPLITS]
    assert all(parts)
    assert sorted(q for part in parts for q in part) == sorted(p.question for p in problems)
    assert parts == [questions(other, split) for split in SPLITS]


def test_split_sizes():
    task = Task.from_problems(doubling(40))
    assert [len(task.problems(split)) for split in (*SPLITS, "all")] == [28, 4, 8, 40]


def test_copies_of_a_question_stay_in_one_split():
    problems = [
        Problem(question, "1", id=f"{n}{i}")
        for n in range(10, 40)
        for i, question in enumerate([f"Is {n} odd?", f"is  {n} ODD ?"])
    ]
    task = Task.from_problems(problems)
    for split in SPLITS:
        numbers = [question.split()[1] for question in questions(task, split)]
        assert all(numbers.count(number) == 2 for number in numbers)


def test_limit_counts_base_questions_and_gives_a_prefix():
    variants = [
        Problem(f"{opinion} {p.question}", p.answer, clean_question=p.question)
        for opinion in ("Hmm.", "Quick!")
        for p in doubling(20)
    ]
    task = Task.from_problems(variants)
    few = task.problems("all", limit=3, seed=4)
    assert len(few) == 6
    assert len({problem.clean_question for problem in few}) == 3
    assert few == task.problems("all", limit=10, seed=4)[:6]
    assert few != task.problems("all", limit=3, seed=5)


@pytest.mark.parametrize(
    ("answers", "kind"),
    [
        (["4", "-2.5", "$1,200", "3/4", "15%"], "number"),
        (["4", r"\sqrt{2}", "x^2"], "math"),
        (["Paris", "1066"], "text"),
        (["007", "12"], "text"),
        ([("UK", "Britain"), "4"], "text"),
        (["4", None], "number"),
    ],
)
def test_kind_follows_the_answers(answers, kind):
    problems = [Problem(f"Question {i}", answer) for i, answer in enumerate(answers)]
    assert Task.from_problems(problems).kind == kind


def test_kind_follows_the_questions_when_there_are_no_answers():
    assert Task.from_problems([Problem("What is 2 + 2?")]).kind == "number"
    assert Task.from_problems([Problem("Who wrote Emma?")]).kind == "text"


def test_grading_by_kind():
    task = Task.from_problems([Problem("Half of 2400?", "1200")])
    (problem,) = task.problems("all")
    assert task.grade(problem, "It is $1,200.00.").correct
    assert task.grade(problem, "It is 120.").outcome == "wrong"
    assert task.grade(problem, "Half of 2400 is found by", cut_off=True).outcome == "cut_off"


def test_own_grader_needs_no_label():
    problem = Problem("Name an even number.")
    task = Task.from_problems([problem], kind="number", grader=lambda text, _: "8" in text)
    assert task.grade(problem, "The answer is 8.") == Grade("right", "8", 1.0)
    assert task.grade(problem, "The answer is 7.") == Grade("wrong", "7", 0.0)
    assert task.grade(problem, "No idea.").outcome == "no_answer"
    detailed = replace(task, grader=lambda text, _: Grade("wrong", text, 0.5))
    assert detailed.grade(problem, "half").partial == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: load_task("citys"), "Did you mean 'cities'"),
        (lambda: Task.from_problems([]), "no problems"),
        (lambda: Task.from_problems(doubling(9), kind="numbr"), "Did you mean 'number'"),
        (lambda: Task.from_problems(doubling(9)).problems("valid"), "no 'valid' split"),
        (lambda: Task.from_problems(doubling(9)).problems(limit=-1), "negative"),
        (lambda: Task.from_problems(doubling(9)).grade(Problem("Why?"), "4"), "no answer"),
        (lambda: Task.from_problems([Problem("a", id="1"), Problem("b", id="1")]), "unique"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ThinktwiceError, match=message):
        call()


def numbers_task(below, sizes, calls=None):
    def make(rng: random.Random):
        if calls is not None:
            calls.append(1)
        return Problem(str(rng.randrange(below)))

    return generated_task("numbers", "number", make, sizes, key=lambda p: p.question)


def test_generated_splits_hold_the_same_distinct_problems_under_every_seed():
    task = numbers_task(400, {"train": 150, "dev": 20, "test": 50})  # Repeats are frequent.
    for split, size in zip(SPLITS, (150, 20, 50), strict=True):
        first, second = questions(task, split), questions(task, split, seed=1)
        assert len(first) == len(set(first)) == size
        assert set(first) == set(second)
        assert first != second
        assert {split_of(question) for question in first} == {split}
        assert questions(task, split, limit=7) == first[:7]


def test_generation_is_lazy():
    calls = []
    assert len(numbers_task(10**9, {"train": 20_000}, calls).problems("train", limit=50)) == 50
    assert len(calls) < 150


def test_a_generator_that_runs_dry_says_so():
    with pytest.raises(ThinktwiceError, match="cannot make 30 distinct"):
        numbers_task(20, {"train": 30}).problems("train")


def test_another_process_gets_the_same_problems_without_heavy_imports():
    script = (
        "import sys; from thinktwice.tasks import load_task\n"
        "print(load_task('zebra').problems(limit=3))\n"
        "assert not {'torch', 'pandas', 'datasets', 'openpyxl'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == str(load_task("zebra").problems(limit=3))
