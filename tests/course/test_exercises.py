import numpy as np
import pytest

from thinktwice import ThinktwiceError
from thinktwice.course import notebooks
from thinktwice.course.exercises import check
from thinktwice.course.exercises.catalogue import EXERCISES


def written(source):
    """The function that a student's text defines."""
    names = {"np": np}
    exec(source, names)
    return list(names.values())[-1]


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes(name, solutions):
    assert check(solutions[name]).status == "passed"


def test_each_exercise_is_set_once_and_fails_untouched(course, solutions):
    set_in = {}
    for path in notebooks.lessons(course):
        for cell in notebooks.read(path).cells:
            if "exercise" in notebooks.tags(cell):
                found = []
                exec(cell.source, {"check": found.append})
                assert check(found[0]).status == "not attempted"
                assert found[0].__name__ not in set_in
                set_in[found[0].__name__] = path.stem
    assert set(set_in) == set(EXERCISES) == set(solutions)
    for path in (course / "solutions").glob("*.py"):
        names = [name for name, lesson in set_in.items() if lesson == path.stem]
        assert len(names) >= 3
        assert all(f"def {name}(" in path.read_text() for name in names)


@pytest.mark.parametrize("name", EXERCISES)
def test_the_inputs_tell_every_mistake_apart(name):
    exercise = EXERCISES[name]
    for hint, mistaken in exercise.mistakes.items():
        assert exercise.judge([mistaken(*given) for given in exercise.inputs]).hint == hint


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        (
            "def pair_loss(h, c, n, w, b, a): return np.log1p(np.exp(-b * h)) - a * c / n",
            "weight is missing",
        ),
        (
            "def pair_loss(h, c, n, w, b, a): return w * np.log1p(np.exp(-b * h)) - a * c / n",
            "likelihood term too",
        ),
        ("def stage_two_rewards(a, b, k): return [a + b + k * (b - a)] * 2", "summed reward"),
        (
            "def min_p_distribution(z, t, m):\n"
            "    p = np.exp(z); p = (p * (p >= m * p.max())) ** (1 / t); return p / p.sum()",
            "after truncating",
        ),
        ("def advantages(r): return np.array(r) - np.mean(r)", "includes the rollout itself"),
        ("def advantages(r): return 1 / 0", "ZeroDivisionError"),
        ("def advantages(r): return 'none'", "you return 'none'"),
        ("def advantages(r): return [np.nan] * len(r)", "you return [nan"),
        ("def brier_score(p, r): pass", "you return None"),
        ("def second_prompt(a, b, c): return np.zeros(2)", "you return array"),
    ],
)
def test_a_wrong_answer_fails_with_its_reason(source, hint):
    verdict = check(written(source))
    assert verdict.status == "failed"
    assert hint in verdict.hint


def test_a_function_that_changes_its_input_cannot_spoil_the_check(solutions):
    check(written("def advantages(r): r.clear()"))
    assert all(returns for (returns,) in EXERCISES["advantages"].inputs)
    assert check(solutions["advantages"]).status == "passed"


def test_a_renamed_function_gets_a_suggestion():
    with pytest.raises(ThinktwiceError, match="Did you mean 'advantages'"):
        check(written("def advantage(r): pass"))
