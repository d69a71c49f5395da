"""Figures described as data, so that studies stay short and never import matplotlib."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Curves:
    """A line per `series` through (`x`, `estimate`), with `low` and `high`.

    Rows marked `dashed` form a second line of the same colour, with a band and no markers.
    """

    data: pd.DataFrame
    x: str
    y: str
    diagonal: bool = False
    log_x: bool = False
    # Dense curves, such as those of training, have a band and no markers.
    dense: bool = False


@dataclass(frozen=True, eq=False)
class Bars:
    """A bar per `label` and `series`, with `estimate`, `low`, `high` and `n`."""

    data: pd.DataFrame
    x: str
    decimals: int = 1
    # Where the bars start, if not at zero: chance, say.
    origin: float = 0.0


@dataclass(frozen=True, eq=False)
class Histogram:
    """The distribution of `value`, between 0 and 1, for each `series`."""

    data: pd.DataFrame
    x: str


@dataclass(frozen=True, eq=False)
class Strips:
    """A line of text per `series`, each `token` shaded by its `estimate`, from 0 to 1."""

    data: pd.DataFrame
    x: str


Panel = Curves | Bars | Histogram | Strips


@dataclass(frozen=True)
class Chart:
    """Panels side by side. Those without data are left out."""

    name: str
    title: str
    panels: list[Panel]
