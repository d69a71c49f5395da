"""Tables as CSV, Markdown and LaTeX, in which text stays text."""

import csv
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\n]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Excel spills a cell of more than 32,767 characters into the next row.
_LONGEST_CELL = 32_000

_MARKDOWN = re.compile(r"[\\`*_\[\]|~$!#]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # At the start of a row, LaTeX would read these as options of the line break before it.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
_WORDS = {"pct": "%", "points": "(points)", "auroc": "AUROC", "ece": "ECE", "rms": "RMS"}


@dataclass(frozen=True)
class Column:
    header: str
    cells: list[str]
    numeric: bool


def readable(frame: pd.DataFrame) -> list[Column]:
    """Rounded numbers, with each interval in the cell of its estimate."""
    ends = {f"{name}_{end}" for name in frame.columns for end in ("low", "high")}
    shown = []
    for name in (name for name in frame.columns if name not in ends):
        cells = [_cell(value, name) for value in frame[name]]
        if f"{name}_low" in frame:
            bounds = zip(cells, frame[f"{name}_low"], frame[f"{name}_high"], strict=True)
            cells = [
                c and f"{c} [{_cell(low, name)}, {_cell(high, name)}]" for c, low, high in bounds
            ]
        header = " ".join(_WORDS.get(word, word) for word in name.split("_"))
        shown.append(Column(header, cells, pd.api.types.is_numeric_dtype(frame[name])))
    return shown


def to_csv(frame: pd.DataFrame, *, quote_text: bool = False) -> str:
    """No cell can start a formula. Quotes also stop a semicolon from starting a new cell."""
    safe = frame.astype(object).map(_inert).rename(columns=_inert)
    return safe.to_csv(
        index=False,
        lineterminator="\n",
        quoting=csv.QUOTE_NONNUMERIC if quote_text else csv.QUOTE_MINIMAL,
    )


def to_markdown(frame: pd.DataFrame, caption: str) -> str:
    def escape(text: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", _one_line(text)).translate(_ENTITIES)

    columns = readable(frame)
    rows = [[c.header for c in columns], *zip(*(c.cells for c in columns), strict=True)]
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in rows]
    lines.insert(1, "|" + "|".join("--:" if c.numeric else ":--" for c in columns) + "|")
    return "\n".join([escape(caption), "", *lines, ""])


def to_latex(frame: pd.DataFrame, caption: str) -> str:
    def escape(text: str) -> str:
        return _one_line(text).translate(_LATEX)

    columns = readable(frame)
    rows = [[c.header for c in columns], *zip(*(c.cells for c in columns), strict=True)]
    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    alignment = "".join("r" if c.numeric else "l" for c in columns)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            *(r"\begin{table}", r"\centering", rf"\caption{{{escape(caption)}}}"),
            *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body),
            *(r"\bottomrule", r"\end{tabular}", r"\end{table}", ""),
        ]
    )


def _cell(value: Any, column: str) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    if column in ("temperature", "value", "position", "fraction"):
        return f"{value:g}"
    return f"{value:z.1f}" if column.endswith(("_pct", "_points", "tokens")) else f"{value:z.3f}"


def _inert(value: Any) -> Any:
    if isinstance(value, float):
        return float(f"{value:.8g}")
    if not isinstance(value, str):
        return value
    text = _CONTROL.sub("\ufffd", value.replace("\r\n", "\n").replace("\r", "\n"))
    if len(text) > _LONGEST_CELL:
        text = text[:_LONGEST_CELL] + "…"
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def _one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())
