import json

import pytest

from thinktwice.grading import Grid, cluster, extract, grade

GOLD = Grid(["House", "Name", "PetKind"], [["1", "Ann", "cat"], ["2", "Bo", "guinea pig"]])
SOLUTION = {
    "House 1": {"Name": "Ann", "PetKind": "cat"},
    "House 2": {"Name": "Bo", "PetKind": "guinea pig"},
}
JSON = json.dumps(SOLUTION)
SWAPPED = JSON.replace("cat", "dog")
RIGHT = [
    JSON,
    json.dumps({"reasoning": "a {brace", "solution": SOLUTION}, indent=2),
    f'Take the set {{"Ann", "Bo"}} and {{ this.\n```json\n{JSON}\n```\nDone }}',
    f"First try: {SWAPPED}\nCorrected: {JSON}",
    JSON + json.dumps({"House 1": {"Name": "___", "PetKind": "___"}}),
    JSON.replace('"}', '",}').upper(),
    str(SOLUTION),
    json.dumps({"header": GOLD.header, "rows": GOLD.rows}),
    json.dumps([{"house": i, **row} for i, row in enumerate(SOLUTION.values(), start=1)]),
    "| House | Name | Pet kind |\n|---|---|---|\n| 2 | Bo | Guinea pig |\n| 1 | **Ann** | cat |",
    "| | House 1 | House 2 |\n|--|--|--|\n| Name | Ann | Bo |\n| PetKind | cat | guinea pig |",
]


@pytest.mark.parametrize("response", RIGHT)
def test_solved_grid_is_found(response):
    assert grade(response, GOLD, "grid").correct


def test_equal_grids_vote_together():
    answers = [extract(response, "grid") for response in [*RIGHT, SWAPPED]]
    assert cluster(answers, "grid") == [0] * len(RIGHT) + [1]


@pytest.mark.parametrize(
    ("response", "partial"),
    [
        (SWAPPED, 0.75),
        (JSON.replace('"cat"', '["cat", "guinea pig"]'), 0.75),
        (json.dumps({"House 1": SOLUTION["House 1"]}), 0.5),
    ],
)
def test_cell_accuracy(response, partial):
    verdict = grade(response, GOLD, "grid")
    assert (verdict.outcome, verdict.partial) == ("wrong", partial)


def test_no_grid():
    assert grade('{"reasoning": "Ann has the cat"}', GOLD, "grid").outcome == "no_answer"
    assert grade(JSON[:-8], GOLD, "grid", cut_off=True).outcome == "cut_off"
