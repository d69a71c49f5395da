"""Group records into the tidy frames that tables and charts share."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from thinktwice import metrics
from thinktwice.metrics import Interval
from thinktwice.report.case import CONDITIONS, OUTCOMES, Case
from thinktwice.report.charts import Bars, Curves

Measure = Callable[[pd.DataFrame], Interval]

ACCURACY = "Accuracy, %"


def groups(rows: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Groups in order of appearance. Fields that the rows lack are ignored."""
    if rows.empty:
        return
    fields = [field for field in by if field in rows]
    if not fields:
        yield {}, rows
        return
    for key, group in rows.groupby(fields, sort=False, dropna=False):
        yield dict(zip(fields, key, strict=True)), group


def conditions(rows: pd.DataFrame, fields: Sequence[str] = CONDITIONS) -> list[str]:
    """The arm, and whichever other fields tell these rows apart."""
    return ["arm", *(f for f in fields if f in rows and rows[f].nunique(dropna=False) > 1)]


def name_of(key: dict[str, Any]) -> str:
    """A condition in words, such as 'score, attempt 2'."""
    return ", ".join(
        value if isinstance(value, str) else f"{field} {value:.10g}"
        for field, value in key.items()
        if pd.notna(value)
    )


def accuracy(rows: pd.DataFrame) -> Interval:
    return percent("right")(rows)


def percent(field: str) -> Measure:
    return lambda rows: metrics.mean(rows, field).scaled(100)


def average(rows: pd.DataFrame, field: str) -> float:
    return float(rows[field].astype(float).mean()) if field in rows else math.nan


def columns(name: str, interval: Interval) -> dict[str, float]:
    return {name: interval.value, f"{name}_low": interval.low, f"{name}_high": interval.high}


def point(interval: Interval) -> dict[str, float]:
    return {"estimate": interval.value, "low": interval.low, "high": interval.high, "n": interval.n}


def rates(rows: pd.DataFrame, suffix: str = "") -> dict[str, float]:
    """Accuracy with its interval, and how the other answers failed."""
    failed = {f"{outcome}{suffix}_pct": 100 * average(rows, outcome) for outcome in OUTCOMES[1:]}
    return columns(f"right{suffix}_pct", accuracy(rows)) | failed


def accuracy_table(
    rows: pd.DataFrame,
    by: Sequence[str],
    more: Callable[[dict[str, Any], pd.DataFrame], dict[str, Any]] = lambda key, group: {},
) -> pd.DataFrame:
    """A line per group with its rates, mean tokens and whatever `more` adds."""
    frame = pd.DataFrame(
        key
        | {"n": accuracy_n(group)}
        | rates(group)
        | {"tokens": average(group, "tokens")}
        | more(key, group)
        for key, group in groups(rows, by)
    )
    return frame[sorted(frame.columns, key=lambda name: name.startswith("paper"))]


def accuracy_n(rows: pd.DataFrame) -> int:
    """The base questions behind an accuracy: the labelled ones, if there are any."""
    return int(rows["base"][rows["right"].notna()].nunique() or rows["base"].nunique())


def curve_points(
    rows: pd.DataFrame, x: str, series: Sequence[str] = ("arm",), measure: Measure = accuracy
) -> pd.DataFrame:
    return pd.DataFrame(
        {"series": name_of(key), "x": float(at[x]), **point(measure(cell))}
        for key, group in groups(rows, series)
        for at, cell in groups(group[group[x].notna()], [x])
    )


def bars(
    rows: pd.DataFrame,
    label: Sequence[str],
    series: Sequence[str] = (),
    measure: Measure = accuracy,
) -> pd.DataFrame:
    return pd.DataFrame(
        {"label": name_of(outer), "series": name_of(inner), **point(measure(cell))}
        for outer, group in groups(rows, label)
        for inner, cell in groups(group, series)
    )


def accuracy_bars(case: Case) -> Bars:
    return Bars(bars(case.results, conditions(case.results)), ACCURACY)


def training_curves(training: pd.DataFrame, by: Sequence[str], y: str, *fields: str) -> Curves:
    """The mean over seeds, with their range as a band. All fields but the last are dashed."""
    lines = []
    for key, group in groups(training, by):
        for field in fields:
            if field in group and "step" in group:
                by_step = group[field].astype(float).groupby(group["step"].rename("x"))
                line = by_step.agg(estimate="mean", low="min", high="max").reset_index()
                lines.append(line.assign(series=name_of(key), dashed=field != fields[-1]))
    data = pd.concat(lines) if lines else pd.DataFrame()
    return Curves(data, "Step", y, dense=True)
