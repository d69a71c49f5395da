"""The overview figure: every primary headline claim, with its interval and verdict."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from thinktwice.report.claims import CONTRADICTED, INCONCLUSIVE, NOT_RUN, REPRODUCED, Finding
from thinktwice.report.study import Unit
from thinktwice.report.style import INK, MUTED, PALETTE, new_figure, plain, styled

_COLOURS = {REPRODUCED: PALETTE[0], CONTRADICTED: PALETTE[4], INCONCLUSIVE: MUTED}
# In inches.
_WIDTH, _LEFT, _PLOT, _HEADING, _ROW, _AXIS = 10.0, 3.75, 3.9, 0.75, 0.42, 0.56


def draw_overview(findings: Sequence[Finding], notes: Sequence[str]) -> Figure:
    measured = [row for row in findings if row.claim.headline and row.verdict != NOT_RUN]
    shown = [row for row in measured if row.primary] or measured
    # Claims share an axis only if they share a unit.
    blocks = [rows for unit in Unit if (rows := [row for row in shown if row.claim.unit is unit])]
    height = _HEADING + _ROW * len(shown) + _AXIS * len(blocks)
    key = [
        "● our estimate and 95% interval",
        "◇ the paper's, on its model and data",
        "dotted: no effect",
    ]
    with styled():
        notes = [*notes, *(key if shown else ["No claim has records yet."])]
        figure = new_figure(_WIDTH, height, "Do the claims hold?", notes)
        top = height - _HEADING
        for rows in blocks:
            top -= _ROW * len(rows)
            box = (_LEFT / _WIDTH, top / height, _PLOT / _WIDTH, _ROW * len(rows) / height)
            _draw_block(figure.add_axes(box), rows)
            top -= _AXIS
    return figure


def _draw_block(axes: Axes, rows: Sequence[Finding]) -> None:
    unit = rows[0].claim.unit
    marks = [
        value
        for row in rows
        for value in (
            row.claim.null,
            row.paper,
            row.interval.low,
            row.interval.value,
            row.interval.high,
        )
        if math.isfinite(value)
    ]
    margin = 0.06 * (max(marks) - min(marks)) or 1
    left, right = min(marks) - margin, max(marks) + margin
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.set_xlabel(unit.axis, size=8.5, color=MUTED, labelpad=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.tick_params(axis="x", labelsize=8.5, pad=0)
    axes.spines["left"].set_visible(False)

    beside = axes.get_yaxis_transform()
    for y, row in enumerate(rows):
        interval, colour = row.interval, _COLOURS[row.verdict]
        axes.vlines(row.claim.null, y - 0.5, y + 0.5, color=INK, linewidth=0.9, linestyle=":")
        axes.plot(row.paper, y, "D", color=INK, fillstyle="none", markeredgewidth=1, zorder=3)
        numbers = unit.number(interval.value)
        if not math.isnan(interval.value):
            ends = max(interval.low, left), min(interval.high, right)
            axes.plot(ends, (y, y), color=colour, linewidth=2.2)
            axes.plot(interval.value, y, "o", color=colour, markersize=7)
            numbers += f"  [{unit.number(interval.low)}, {unit.number(interval.high)}]"

        start, end = (0.12 - _LEFT) / _PLOT, 1.05
        where = f"{plain(row.label, 60)}, n = {interval.n}"
        axes.text(start, y - 0.03, plain(row.claim.statement), transform=beside, size=10)
        axes.text(start, y + 0.34, where, transform=beside, size=8, color=MUTED)
        axes.text(
            end, y - 0.03, row.verdict, transform=beside, size=10, color=colour, weight="bold"
        )
        axes.text(end, y + 0.34, numbers, transform=beside, size=8.5)
