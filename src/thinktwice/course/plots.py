"""The lessons' live figures, in the report's style."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from torch import Tensor

from thinktwice import metrics
from thinktwice.lm import LM, Sampler, distribution
from thinktwice.methods.solver import Attempt
from thinktwice.methods.voting import answer_classes
from thinktwice.report import summaries
from thinktwice.report.charts import Bars, Chart, Panel
from thinktwice.report.drawing import draw
from thinktwice.report.style import NEUTRAL, PALETTE, new_figure, plain, styled
from thinktwice.runs import Row

_NOW = "computed now"
_TOKENS = 10


def graded(rows: Sequence[Row]) -> pd.DataFrame:
    """A study's rows, with `right` as 0 or 1. P(IK) rows hold a share of right samples."""
    frame = pd.DataFrame(rows)
    right = frame["outcome"] == "right" if "outcome" in frame else frame["accuracy"]
    return frame.assign(right=right.astype(float))


def accuracy(
    rows: Sequence[Row], title: str, label: Sequence[str] = ("arm",), series: Sequence[str] = ()
) -> Figure:
    frame = graded(rows)
    return _with_intervals(
        Bars(summaries.bars(frame, label, series), summaries.ACCURACY), title, frame
    )


def discrimination(rows: Sequence[Row], title: str) -> Figure:
    """Each arm's AUROC, as a bar that starts at chance."""
    frame = graded(rows)
    data = summaries.bars(
        frame, ["arm"], measure=lambda arm: metrics.auroc_interval(arm, "confidence", "right")
    ).dropna(subset="estimate")
    if data.empty:
        with styled():
            return new_figure(10, 0.7, title, [_NOW, "AUROC needs right and wrong answers"])
    return _with_intervals(Bars(data, "AUROC", decimals=2, origin=0.5), title, frame)


def training(histories: Mapping[str, Sequence[Row]], title: str, **panels: str) -> Figure:
    """A line for each history. Each keyword names a field, and gives its axis label."""
    frame = pd.concat(
        pd.DataFrame(rows).assign(arm=name, step=range(1, len(rows) + 1))
        for name, rows in histories.items()
    ).reset_index(drop=True)
    curves: list[Panel] = [
        summaries.training_curves(frame, ["arm"], label, field) for field, label in panels.items()
    ]
    return draw(Chart("training", title, curves), [_NOW, "one seed", "a batch per step"])


def next_token(lm: LM, logits: Tensor, samplers: Mapping[str, Sampler]) -> Figure:
    """The likeliest tokens under each sampler, and all the others in one bar."""
    top = logits.topk(_TOKENS).indices
    labels = [plain(repr(lm.chat.tokenizer.decode([i])), 16) for i in top.tolist()]
    with styled():
        figure = new_figure(10, 3.6, "The next token", [_NOW, lm.name])
        panels = figure.subplots(1, len(samplers), sharey=True, squeeze=False)[0]
        for axes, (name, sampler) in zip(panels, samplers.items(), strict=True):
            p = distribution(logits, sampler)
            shares = [*p[top].tolist(), max(0.0, 1 - p[top].sum().item())]
            colours = [PALETTE[0]] * _TOKENS + [PALETTE[1]]
            axes.barh(range(len(shares)), shares, color=colours)
            axes.set_title(f"{plain(name)}\ntokens kept: {int((p > 0).sum()):,}", size=9)
            axes.set(xlim=(0, 1), xlabel="Probability")
            axes.grid(visible=False, axis="y")
        panels[0].set_yticks(range(_TOKENS + 1), [*labels, "all others"])
        panels[0].invert_yaxis()
        figure.tight_layout(rect=(0, 0, 1, 0.85))
    return figure


def votes(attempts: Sequence[Attempt]) -> Figure:
    """How many samples gave each answer."""
    classes = answer_classes(attempts)
    ranked = Counter(classes).most_common()
    firsts = [attempts[classes.index(answer_class)] for answer_class, _ in ranked]
    labels = [plain(a.answer or "no answer", 28) + (" (right)" * a.correct) for a in firsts]
    height = 1.4 + 0.25 * len(ranked)
    with styled():
        notes = [_NOW, f"{len(attempts)} samples"]
        figure = new_figure(10, height, attempts[0].problem.question, notes)
        axes = figure.add_subplot()
        colours = [PALETTE[0] if attempt.correct else NEUTRAL for attempt in firsts]
        axes.barh(np.arange(len(ranked)), [count for _, count in ranked], color=colours)
        axes.set_yticks(range(len(ranked)), labels)
        axes.set(xlabel="Votes", xlim=(0, len(attempts)))
        axes.locator_params(axis="x", integer=True)
        axes.invert_yaxis()
        axes.grid(visible=False, axis="y")
        figure.tight_layout(rect=(0, 0, 1, 1 - 0.55 / height))
    return figure


def _with_intervals(bars: Bars, title: str, frame: pd.DataFrame) -> Figure:
    where = f"{frame['model'].iloc[0]} on {frame['task'].iloc[0]}"
    notes = [_NOW, where, f"n = {frame['base'].nunique()} questions", "95% intervals"]
    return draw(Chart("live", title, [bars]), notes)
