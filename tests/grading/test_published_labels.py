"""Agreement with published labels, measured by the code that writes the documented figures."""

import runpy
from pathlib import Path

import pytest

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import check_gradable


@pytest.fixture
def benchmark(data_dir):
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "graders.py"))


def test_gsm8k(benchmark):
    assert benchmark["gsm8k"]()["percent"] >= 99.5


def test_evouna(benchmark):
    assert benchmark["evouna"]()["thinktwice"]["all"]["percent"] >= 93


def test_math_disagreements_are_the_documented_ones(benchmark):
    found = {(row["idx"], row["outcome"]) for row in benchmark["math"]()["disagreements"]}
    assert found == {(3, "right"), (72, "right")}


@pytest.mark.full
def test_humaneval_disagreements_are_the_documented_ones(benchmark):
    try:
        check_gradable("code")
    except ThinktwiceError as error:
        pytest.skip(str(error))
    found = [row["task"] for row in benchmark["humaneval"]()["disagreements"]]
    assert found == ["HumanEval/106", "HumanEval/133"]
