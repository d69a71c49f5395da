"""What goes into a grader and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from thinktwice.errors import ThinktwiceError

Kind = Literal["number", "math", "text", "choice", "grid", "code"]
Outcome = Literal["right", "wrong", "no_answer", "cut_off"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Grid:
    """A solved logic grid. The first column names the row, and is not scored."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "header", tuple(map(str, self.header)))
        object.__setattr__(self, "rows", tuple(tuple(map(str, row)) for row in self.rows))
        if len(self.header) < 2 or {len(row) for row in self.rows} != {len(self.header)}:
            raise ThinktwiceError(
                "A Grid needs two or more columns, and rows that are as long as its header."
            )


@dataclass(frozen=True)
class CodeTests:
    """Python tests that a program must pass.

    Each of `tests` is source code that raises on failure. One that defines `check(candidate)` has
    it called on `entry_point`. `setup` runs between the program and the tests. `prompt` is the
    start of the program (imports, signature, docstring) that a response may continue.
    """

    tests: Sequence[str]
    setup: str = ""
    entry_point: str | None = None
    prompt: str = ""

    def __post_init__(self) -> None:
        tests = (self.tests,) if isinstance(self.tests, str) else tuple(self.tests)
        if not tests or not all(isinstance(test, str) and test.strip() for test in tests):
            raise ThinktwiceError("CodeTests needs at least one test, each a string of Python.")
        object.__setattr__(self, "tests", tests)


Gold = str | Sequence[str] | Grid | CodeTests


@dataclass(frozen=True)
class Grade:
    """The verdict on one response."""

    outcome: Outcome
    answer: str | None = None  # What the response asserts.
    partial: float = 0.0  # Cell accuracy for a grid; otherwise 1 if right and 0 if not.
    detail: str = ""  # Why, where the outcome does not say: "timeout", a failed test.

    @property
    def correct(self) -> bool:
        return self.outcome == "right"
