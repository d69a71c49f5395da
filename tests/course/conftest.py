import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def course():
    return Path(__file__).parents[2] / "notebooks"


@pytest.fixture(scope="session")
def solutions(course):
    """Each solution, by the name of its exercise."""
    return {
        name: value
        for path in (course / "solutions").glob("*.py")
        for name, value in runpy.run_path(path).items()
        if callable(value)
    }
