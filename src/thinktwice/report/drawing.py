"""Draw the charts that studies describe."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator

from thinktwice.report.charts import Bars, Chart, Curves, Histogram, Panel, Strips
from thinktwice.report.style import INK, MARKERS, MUTED, NEUTRAL, PALETTE, new_figure, plain, styled

_WIDTH, _HEADING, _PANEL_HEIGHT, _MOST_COLUMNS = 10.0, 0.62, 3.3, 3
_LEGEND_LINE = 0.17

Legend = dict[str, Artist]


def draw(chart: Chart, notes: Sequence[str]) -> Figure:
    count = len(chart.panels)
    rows = math.ceil(count / _MOST_COLUMNS)
    columns = math.ceil(count / rows)
    height = _HEADING + rows * max(_height(panel) for panel in chart.panels) * (
        0.85 if rows > 1 else 1
    )
    # A series keeps its colour from one panel to the next.
    names = [name for panel in chart.panels for name in panel.data["series"].unique() if name]
    order = {"": -1} | {name: index for index, name in enumerate(dict.fromkeys(names))}
    shared = len({frozenset(panel.data["series"]) for panel in chart.panels}) == 1
    with styled():
        figure = new_figure(_WIDTH, height, chart.title, notes)
        for index, panel in enumerate(chart.panels):
            axes = figure.add_subplot(rows, columns, index + 1)
            if isinstance(panel, Curves):
                legend = _curves(axes, panel, order)
            elif isinstance(panel, Bars):
                legend = _bars(axes, panel, order)
            elif isinstance(panel, Strips):
                legend = _strips(axes, panel)
            else:
                legend = _histogram(axes, panel, order)
            axes.set_xlabel(plain(panel.x))
            if not shared:
                _add_legend(axes, legend, _WIDTH / columns, "lower left", (0, 1))
        top = 1 - _HEADING / height
        if shared:
            lines = _add_legend(figure, legend, _WIDTH, "upper left", (0.012, top))
            top -= lines * _LEGEND_LINE / height
        figure.tight_layout(rect=(0, 0, 1, top), w_pad=2)
        # Laid out once, instead of again for each file format.
        figure.set_layout_engine(None)
    return figure


def _height(panel: Panel) -> float:
    if isinstance(panel, Bars):
        return 1.2 + 0.27 * len(panel.data)
    if isinstance(panel, Strips):
        return 0.6 + 0.6 * panel.data["series"].nunique()
    return _PANEL_HEIGHT + 0.04 * panel.data["series"].nunique()


def _colour(index: int) -> str:
    """A series without a name is grey, so that no legend beside it seems to name it."""
    return NEUTRAL if index < 0 else PALETTE[index % len(PALETTE)]


def _curves(axes: Axes, panel: Curves, order: dict[str, int]) -> Legend:
    legend: Legend = {}
    if panel.diagonal:
        axes.plot([0, 100], [0, 100], color=MUTED, linestyle=":", linewidth=1)
    data = panel.data.assign(dashed=panel.data.get("dashed", False)).fillna({"dashed": False})
    for (name, dashed), line in data.groupby(["series", "dashed"], sort=False):
        index = order[str(name)]
        colour, x = _colour(index), line["x"].to_numpy(float)
        banded = len(line) > 1 and (panel.dense or dashed)
        (legend[str(name)],) = axes.plot(
            x,
            line["estimate"],
            color=colour,
            marker=None if banded else MARKERS[max(index, 0) % len(MARKERS)],
            markersize=5,
            linestyle="--" if dashed else "-",
            linewidth=1.3 if panel.dense else 1.6,
        )
        if banded:
            axes.fill_between(x, line["low"], line["high"], color=colour, alpha=0.12, linewidth=0)
        else:
            axes.vlines(x, line["low"], line["high"], color=colour, alpha=0.45, linewidth=1.2)
    values = np.unique(panel.data["x"].to_numpy(float))
    if panel.log_x:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xticks(values, [f"{value:g}" for value in values])
    elif (values == values.round()).all() and not panel.diagonal:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylabel(plain(panel.y))
    return legend


def _bars(axes: Axes, panel: Bars, order: dict[str, int]) -> Legend:
    data = panel.data
    label_index, labels = pd.factorize(data["label"])
    # Each group of bars is followed by a gap.
    y = np.argsort(np.argsort(label_index, kind="stable")) + 0.5 * label_index
    colours = [_colour(order[name]) for name in data["series"]]
    axes.barh(y, data["estimate"] - panel.origin, 0.9, panel.origin, color=colours, alpha=0.85)
    axes.hlines(y, data["low"], data["high"], color=INK, linewidth=1.1)
    for at, value, high in zip(y, data["estimate"], data["high"], strict=True):
        text = f"  {value:z.{panel.decimals}f}"
        axes.text(max(high, panel.origin), at, text, va="center", size=8.5)
    axes.axvline(panel.origin, color=MUTED, linewidth=0.9)
    low, high = min(data["low"].min(), panel.origin), max(data["high"].max(), panel.origin)
    span = (high - low) or 1
    axes.set_xlim(low - (0.04 * span if low < panel.origin else 0), high + 0.18 * span)
    middles = [y[label_index == index].mean() for index in range(len(labels))]
    axes.set_yticks(middles, [plain(label, 32) for label in labels])
    # Beside a taller panel, a few bars would grow fat.
    spare = max(0, 4 - y.max()) / 2 if axes.get_position().width < 0.5 else 0
    axes.set_ylim(y.max() + 0.8 + spare, -0.8 - spare)
    axes.grid(visible=False, axis="y")
    return {name: Patch(color=_colour(order[name]), alpha=0.85) for name in data["series"].unique()}


def _histogram(axes: Axes, panel: Histogram, order: dict[str, int]) -> Legend:
    legend: Legend = {}
    # More than two filled shapes blend into one.
    fill = 0.25 if panel.data["series"].nunique() <= 2 else 0.0
    for name, group in panel.data.groupby("series", sort=False):
        colour = _colour(order[str(name)])
        sns.histplot(
            x=group["value"].to_numpy(float),
            bins=20,
            binrange=(0, 1),
            stat="percent",
            element="step",
            color=colour,
            alpha=fill,
            linewidth=1.2,
            ax=axes,
        )
        legend[str(name)] = Patch(facecolor=(colour, fill), edgecolor=colour)
    axes.set_ylabel("Share of each group, %")
    return legend


def _strips(axes: Axes, panel: Strips) -> Legend:
    shade = sns.color_palette("Blues", as_cmap=True)
    widest = 1
    for y, (_, line) in enumerate(panel.data.groupby("series", sort=False)):
        words = [plain(token) or "↵" for token in line["token"]]
        widths = np.array([max(len(word), 3) + 1.5 for word in words])
        lefts = widths.cumsum() - widths
        axes.barh(y, widths - 0.2, 0.8, lefts, color=shade(0.6 * line["estimate"].to_numpy()))
        for x, word, value in zip(lefts + widths / 2, words, line["estimate"], strict=True):
            axes.text(x, y, f"{word}\n{value:.2f}", ha="center", va="center", size=8.5)
        widest = max(widest, widths.sum())
    axes.set(xlim=(0, widest), xticks=[], yticks=[])
    axes.invert_yaxis()
    sns.despine(ax=axes, left=True, bottom=True)
    return {}


def _add_legend(
    owner: Axes | Figure,
    legend: Legend,
    width: float,
    corner: Literal["lower left", "upper left"],
    anchor: tuple[float, float],
) -> int:
    """Add a legend above the data, where it hides none, and return its number of lines."""
    named = {plain(name, 36): artist for name, artist in legend.items() if name}
    if not named:
        return 0
    entry_width = 0.5 + 0.068 * max(map(len, named))
    columns = max(1, int((width - 0.7) / entry_width))
    owner.legend(
        named.values(),
        named.keys(),
        loc=corner,
        bbox_to_anchor=anchor,
        ncols=columns,
        borderaxespad=0.1,
        borderpad=0.1,
        columnspacing=1.1,
        handlelength=1.5,
        handletextpad=0.5,
        labelspacing=0.25,
    )
    return math.ceil(len(named) / columns)
