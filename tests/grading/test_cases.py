"""Model-labelled responses, each named after the fault that it would expose."""

import json
from pathlib import Path

import pytest

from thinktwice.grading import extract, grade

CASES = [
    json.loads(line)
    for path in sorted(Path(__file__).parent.glob("*.jsonl"))
    for line in path.read_text(encoding="utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}-{case['fault']}")
def test_verdict_matches_label(case):
    verdict = grade(case["response"], case["gold"], case["kind"])
    assert verdict.correct == case["correct"], verdict
    assert verdict.answer == extract(case["response"], case["kind"])
    if verdict.answer is not None and case["kind"] == "number":
        # Records keep only the extracted answer, so it must grade as the response did.
        assert grade(verdict.answer, case["gold"]) == verdict
