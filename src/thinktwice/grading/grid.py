"""Answers that fill in a logic grid, as JSON or as a Markdown table."""

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from thinktwice.grading.types import Grid

Cells = dict[str, dict[str, str]]  # Row name, then column name, to value.

_LONGEST = 20_000  # Characters in one grid.
_MOST_CANDIDATES = 200  # Bounds the decoding, which would otherwise be quadratic.
_OPENING = re.compile(r"\{(?=\s{0,40}[\"'])|\[(?=\s{0,40}\{)")
_TRAILING_COMMA = re.compile(r",(?=\s{0,40}[}\]])")
_ROW_COLUMNS = ("house", "housenumber", "position")


def _name(text: object) -> str:
    return re.sub(r"[\W_]+", "", str(text).casefold())


def _row_name(text: object) -> str:
    return _name(text).removeprefix("house") or _name(text)


def _from_table(header: Any, rows: Any) -> Cells:
    return {
        _row_name(row[0]): {_name(k): _name(v) for k, v in zip(header[1:], row[1:], strict=False)}
        for row in rows
        if isinstance(row, list | tuple) and row
    }


def _flat(row: Any) -> bool:
    return isinstance(row, dict) and not any(isinstance(cell, dict) for cell in row.values())


def _from_json(data: Any) -> Cells:
    if isinstance(data, list) and all(map(_flat, data)):
        named = [{_name(k): v for k, v in row.items()} for row in data]
        data = {
            next((str(row.pop(key)) for key in _ROW_COLUMNS if key in row), str(i)): row
            for i, row in enumerate(named, start=1)
        }
    if not isinstance(data, dict):
        return {}
    if isinstance(data.get("header"), list) and isinstance(data.get("rows"), list):
        return _from_table(data["header"], data["rows"])
    if not all(map(_flat, data.values())) or "solution" in data:
        return {}
    return {
        _row_name(key): {_name(k): _name(v) for k, v in row.items()} for key, row in data.items()
    }


def _json_grids(text: str) -> Iterator[tuple[int, Cells]]:
    """Try a real decoder at each opening, so that braces in prose cannot hide a grid."""
    decoder = json.JSONDecoder(strict=False)
    done = 0
    for opening in deque(_OPENING.finditer(text), maxlen=_MOST_CANDIDATES):
        start = opening.start()
        if start < done:
            continue
        source = _TRAILING_COMMA.sub(" ", text[start : start + _LONGEST])
        if source.lstrip("{[ \n").startswith("'"):
            source = source.replace("'", '"')  # A Python dictionary.
        try:
            data, length = decoder.raw_decode(source)
            cells = _from_json(data)
        except (ValueError, RecursionError):
            continue
        if any(cells.values()):
            done = start + length
            yield start, cells


def _markdown_grids(text: str) -> Iterator[tuple[int, Cells]]:
    for table in deque(re.finditer(r"(?:^[ \t]*+\|[^\n]*+\n?){3,}+", text, re.M), maxlen=1):
        lines = table[0][:_LONGEST].splitlines()
        header, *rows = [line.strip().strip("|").split("|") for line in lines]
        rows = [row for row in rows if _name(row[0])]
        if all(_row_name(cell).isdigit() for cell in header[1:]) and len(header) > 1:
            header, *rows = map(list, zip(header, *rows, strict=False))  # Houses as columns.
        if any((cells := _from_table(header, rows)).values()):
            yield table.start(), cells


def extract(text: str, cut_off: bool) -> str | None:
    """The last grid, as canonical JSON. A table has no closing mark, so is unread if cut off."""
    grids = [*_json_grids(text), *(() if cut_off else _markdown_grids(text))]
    # A grid of blanks is the prompt's template, repeated.
    filled = [
        (at, cells) for at, cells in grids if any(any(row.values()) for row in cells.values())
    ]
    if not filled:
        return None
    return json.dumps(max(filled, key=lambda grid: grid[0])[1], sort_keys=True, ensure_ascii=False)


def cell_accuracy(answer: str, gold: Grid) -> float:
    given: Cells = json.loads(answer)
    hits = [
        given.get(row, {}).get(column) == value
        for row, cells in _from_table(gold.header, gold.rows).items()
        for column, value in cells.items()
    ]
    return sum(hits) / len(hits)
