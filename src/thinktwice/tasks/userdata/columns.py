"""Find a table's header, and in it the columns that a problem is made from."""

import difflib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks.userdata.table import Table, column_key

OPTIONAL = ("id", "choices", "solution", "passage", "clean_question", "wrong_answer")
_ROWS_SEARCHED = 50


@dataclass(frozen=True)
class Header:
    """The header's cells, the position of each field, and a table of the rows below."""

    cells: Sequence[Any]
    fields: dict[str, int]
    body: Table


def find_header(
    tables: Sequence[Table], question_column: str | None, answer_column: str | None
) -> Header:
    """Choose the table, and the row near its top, that names the most columns."""
    spellings = {field: [column_key(field)] for field in OPTIONAL}
    for field, column in (("question", question_column), ("answer", answer_column)):
        # A column that the user names is not also read under its usual meaning.
        wanted = [column_key(column)] if column else [field, f"{field}s"]
        spellings = {f: [k for k in keys if k not in wanted] for f, keys in spellings.items()}
        spellings[field] = wanted
    known = {key for keys in spellings.values() for key in keys}

    tops = [list(islice(table.rows, _ROWS_SEARCHED)) for table in tables]
    candidates = []
    for t, top in enumerate(tops):
        for r, (_, cells) in enumerate(top):
            keys = {column_key(cell) for cell in cells if cell is not None}
            if keys.intersection(spellings["question"]):
                # A title such as "Questions" loses to a real header below it.
                score = (-len(keys & known), spellings["question"][0] not in keys)
                candidates.append((score, -len(cells), t, r))
    if not candidates:
        rows = [cells for top in tops for _, cells in top[:5]]
        widest = max(rows, key=lambda cells: len(_names(cells)), default=[])
        raise _no_column(tables[0], question_column or "question", widest, "question")
    best, _, t, r = min(candidates)
    table, (_, cells) = tables[t], tops[t][r]
    for score, _, other, _ in candidates:
        if score == best and tables[other].name != table.name:
            raise ThinktwiceError(
                f"Both {table.name} and {tables[other].name} have questions. Keep one, or hide one."
            )

    fields = _positions(table, cells, spellings)
    if "answer" not in fields:
        if answer_column:
            raise _no_column(table, answer_column, cells, "answer")
        if unused := [cell for cell in _names(cells) if column_key(cell) not in known]:
            logging.getLogger(__name__).warning(
                "%s has no 'answer' column, so it is unlabelled. If the answers are in %s, "
                "give that as the answer column.",
                table.name,
                " or ".join(map(repr, unused[:5])),
            )
    body = Table(table.name, chain(tops[t][r + 1 :], table.rows), table.unit, table.delimiter)
    return Header(cells, fields, body)


def _positions(
    table: Table, cells: Sequence[Any], spellings: dict[str, list[str]]
) -> dict[str, int]:
    keys = [column_key(cell) for cell in cells]
    fields = {}
    for field, wanted in spellings.items():
        if key := next((key for key in wanted if key in keys), None):
            if keys.count(key) > 1:
                raise ThinktwiceError(f"{table.name} has {keys.count(key)} columns named {key!r}.")
            fields[field] = keys.index(key)
    return fields


def _names(cells: Sequence[Any]) -> list[str]:
    return [" ".join(cell.split())[:30] for cell in cells if isinstance(cell, str) and cell.strip()]


def _no_column(table: Table, column: str, cells: Sequence[Any], field: str) -> ThinktwiceError:
    names = _names(cells)
    if not names:
        return ThinktwiceError(f"{table.name} is empty.")
    near = difflib.get_close_matches(column, names, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"It has: {', '.join(map(repr, names[:12]))}."
    return ThinktwiceError(
        f"{table.name} has no column {column!r}. {hint} Give the {field} column's name."
    )
