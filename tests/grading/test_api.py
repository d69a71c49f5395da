import subprocess
import sys

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import CodeTests, Grade, Grid, check_gradable, cluster, extract, grade


def test_four_outcomes():
    assert grade("The answer is $1,200.50.", 1200.5) == Grade("right", "1200.5", 1.0)
    assert grade("The answer is 17.", 18) == Grade("wrong", "17", 0.0)
    assert grade("The answer is 17 or 18.", 18) == Grade("no_answer")
    assert grade("So far she has 18 eggs.", 18, cut_off=True) == Grade("cut_off")


@pytest.mark.parametrize(
    ("response", "kind", "answer"),
    [
        ("The answer is 18. To see why, note th", "number", "18"),
        ("#### 18\nQuestion: A bus has", "number", "18"),
        ("The answer is 1", "number", None),
        ("The answer is 18. Wait, that is wrong. We have 3 and", "number", None),
        ("Answer: She has 16 eggs. She eats 3 and", "number", None),
        ("<think>The answer is 18.\n", "number", None),
        (r"So \boxed{\sqrt2} is", "math", r"\sqrt2"),
        (r"So \boxed{\sqrt{2}", "math", None),
        ("The answer is Paris. It lies on", "text", "Paris"),
        ("Paris is a large", "text", None),
        ("Answer: B\nThis is bec", "choice", "B"),
        ("B looks likely, but", "choice", None),
        ("```python\ndef f(): pass\n```\nThis", "code", "def f(): pass"),
        ("```python\ndef f(): pass", "code", None),
    ],
)
def test_cut_off_response_needs_an_explicit_answer(response, kind, answer):
    assert extract(response, kind, cut_off=True) == answer


def test_thinking_whose_opening_tag_was_in_the_prompt():
    assert extract("The answer is 3.</think>There are 4.", "number") == "4"


@pytest.mark.parametrize(
    "gold", [0.1 + 0.2, "3/10", "$0.30", "0.3 litres", ["7", "0.3"], "1+2\n#### .3"]
)
def test_forms_of_numeric_gold(gold):
    assert grade("It is 0.3.", gold).correct
    assert not grade("It is 0.31.", gold).correct


@pytest.mark.parametrize(
    ("kind", "answers", "classes"),
    [
        ("number", ["7", None, "1/2", "0.5", "7.0", "-7"], [0, None, 1, 1, 0, 2]),
        (
            "math",
            [r"\frac{1}{\sqrt2}", "2", r"\frac{\sqrt2}{2}", r"\sqrt4", None],
            [0, 1, 0, 1, None],
        ),
        ("text", ["It is Paris", "New York", "paris", "York", "Not Paris"], [0, 1, 0, 2, 3]),
        ("text", ["It is", "It is Paris", "It is Lyon"], [0, 1, 2]),
        ("choice", ["B", "A", "B"], [0, 1, 0]),
        ("code", ["x = 1", "x=1  # one", "x = 2"], [0, 0, 1]),
    ],
)
def test_cluster(kind, answers, classes):
    assert cluster(answers, kind) == classes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check_gradable("nunber"), "Did you mean 'number'"),
        (lambda: grade(None, "1"), "must be a string"),
        (lambda: grade("1", None), "not NoneType"),
        (lambda: grade("1", float("nan")), "empty"),
        (lambda: grade("", [" "], "text"), "empty"),
        (lambda: grade("", "Paris"), "not a number"),
        (lambda: grade("", "3, 5"), "not a number"),
        (lambda: grade("A", "E", "choice", choices=["x", "y"]), "neither"),
        (lambda: grade("{}", "x", "grid"), "must be a Grid"),
        (lambda: grade("x = 1", "x", "code"), "must be CodeTests"),
        (lambda: grade("", CodeTests(["assert ("]), "code"), "not valid Python"),
        (lambda: grade("", CodeTests(["def check(f): assert f()"]), "code"), "entry_point"),
        (lambda: Grid(["House", "Pet"], [["1"]]), "as long as its header"),
        (lambda: CodeTests([]), "at least one test"),
        (lambda: cluster([1], "number"), "strings or None"),
    ],
)
def test_bad_input_gets_one_line(call, message):
    with pytest.raises(ThinktwiceError, match=message) as error:
        call()
    assert "\n" not in str(error.value)


def test_plain_numbers_load_nothing_heavy_and_start_no_process():
    script = r"""
import subprocess, sys
from thinktwice.grading import cluster, grade
subprocess.Popen = None
assert grade(r"\boxed{x = 0.75}", r"\frac34", "math").correct
assert cluster(["1", "2", r"\frac42"], "math") == [0, 1, 1]
assert not {"torch", "sympy", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
