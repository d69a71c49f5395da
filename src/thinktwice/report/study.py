"""What a study declares: its claims, and how its records become tables and charts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

import pandas as pd

from thinktwice.metrics import Interval
from thinktwice.report.case import Case
from thinktwice.report.charts import Chart
from thinktwice.report.papers import Setting


class Unit(Enum):
    """Each value is an axis label, the number of decimals, and a pattern for use in a sentence."""

    POINTS = ("Difference, percentage points", 1, "{} points")
    PERCENT = ("Percent", 1, "{}%")
    AUROC = ("AUROC", 3, "AUROC {}")
    PROBABILITY = ("Difference in probability", 3, "{}")
    AUROC_GAIN = ("Difference in AUROC", 3, "{} AUROC")
    SCORE = ("Difference in score", 2, "{}")
    FRACTION = ("Fraction", 2, "{}")
    RATIO = ("Ratio", 2, "{}×")

    def __init__(self, axis: str, decimals: int, pattern: str) -> None:
        self.axis, self.decimals, self.pattern = axis, decimals, pattern

    def convert(self, interval: Interval) -> Interval:
        """From the shares that the metrics return to this unit."""
        return interval.scaled(100) if self in (Unit.POINTS, Unit.PERCENT) else interval

    def number(self, value: float) -> str:
        if pd.isna(value):
            return "undefined"
        sign = "+" if self in (Unit.POINTS, Unit.PROBABILITY, Unit.AUROC_GAIN, Unit.SCORE) else ""
        return f"{value:{sign}z.{self.decimals}f}"

    def phrase(self, interval: Interval) -> str:
        if pd.isna(interval.value):
            return f"undefined on these questions (n = {interval.n})"
        return (
            f"{self.pattern.format(self.number(interval.value))} (95% interval "
            f"{self.number(interval.low)} to {self.number(interval.high)}, n = {interval.n})"
        )


@dataclass(frozen=True)
class Claim:
    """A comparison that holds when its interval lies above `null`."""

    name: str
    statement: str
    definition: str
    unit: Unit
    measure: Callable[[Case], Interval]
    null: float = 0.0
    # The same quantity from the published numbers, already in `unit`.
    paper: Callable[[Setting], float] | None = None
    # A further condition for `reproduced`.
    provided: Callable[[Case], bool] | None = None
    # Says so if the claim covers only a part of the case.
    scope: Callable[[Case], str] = lambda case: ""
    # Ablations are listed only where they ran, and stay out of the overview figure.
    headline: bool = True


@dataclass(frozen=True, eq=False)
class Table:
    """Columns `x_low` and `x_high` are shown as the interval of `x`."""

    name: str
    caption: str
    frame: pd.DataFrame


@dataclass(frozen=True)
class Study:
    name: str
    experiment: str
    title: str
    tables: Callable[[Case], Iterable[Table]]
    charts: Callable[[Case], Iterable[Chart]]
    claims: tuple[Claim, ...] = ()
    # The fields that its results need, beyond those of every row.
    fields: tuple[str, ...] = ()
    # The paper's model and data pairs, the headline one first. Empty if the claims are our own.
    papers: tuple[Setting, ...] = ()
    order: int = 0  # Within its chapter.
