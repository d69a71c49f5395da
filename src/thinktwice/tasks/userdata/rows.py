"""Turn the rows under a header into problems."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from string import ascii_uppercase
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks.benchmarks.schemas import gsm8k_answer
from thinktwice.tasks.choices import multiple_choice
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.task import with_ids
from thinktwice.tasks.userdata.columns import Header
from thinktwice.tasks.userdata.decimals import with_decimal_points
from thinktwice.tasks.userdata.table import Unreadable, check_size

_MAY_BE_LISTS = ("answer", "choices")
# What pasting leaves behind, and a tokenizer would see: colour codes and invisible characters.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")
# Not questions: the end of a Markdown block, and the label of a spreadsheet's totals.
_FOOTER = re.compile(r"```|(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


def read_rows(header: Header) -> list[Problem]:
    """The problems of a table, in its order."""
    records = dict(_records(header))
    if records and _FOOTER.fullmatch(next(reversed(records.values()))["question"]):
        records.popitem()
    if not records:
        raise ThinktwiceError(f"{header.body.name} has a header but no questions.")
    if header.body.delimiter:
        answers = {where: r["answer"] for where, r in records.items() if "answer" in r}
        for where, answer in with_decimal_points(answers, header.body.delimiter == ";").items():
            records[where]["answer"] = answer
    ids = set()
    for where, record in records.items():
        if "id" in record and record["id"] in ids:
            raise ThinktwiceError(f"{where}: an earlier row also has the id {record['id']!r}.")
        ids.add(record.get("id"))
    return with_ids(_problem(where, record) for where, record in records.items())


def _records(header: Header) -> Iterator[tuple[str, dict[str, Any]]]:
    table, count = header.body, 0
    width = max(i for i, cell in enumerate(header.cells, 1) if not _blank(cell))
    for number, cells in table.rows:
        # Exports that are joined end to end repeat their header.
        if all(map(_blank, cells)) or list(cells) == list(header.cells):
            continue
        where = f"{table.name}, {table.unit} {number}"
        count += 1
        check_size(table.name, rows=count)
        if table.delimiter:
            _check_cells(where, cells, width, table.delimiter)
        found = {field: cells[i] for field, i in header.fields.items() if i < len(cells)}
        record = {f: _value(where, f, cell) for f, cell in found.items() if not _blank(cell)}
        if "question" in record:
            yield where, record
        elif "answer" in record:
            raise ThinktwiceError(f"{where}: it has an answer but no question.")


def _check_cells(where: str, cells: Sequence[Any], width: int, delimiter: str) -> None:
    if isinstance(cells[0], Unreadable):
        raise ThinktwiceError(f"{where}: {cells[0].reason}.")
    if not all(map(_blank, cells[width:])):
        raise ThinktwiceError(
            f"{where}: it has {len(cells)} cells, but the header has {width}. "
            f"Put quotes around a cell that holds {delimiter!r}."
        )


def _blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not _visible(cell)
    return cell is None or cell == [] or (isinstance(cell, float) and math.isnan(cell))


def _value(where: str, field: str, cell: Any) -> str | tuple[str, ...]:
    if isinstance(cell, list) and field in _MAY_BE_LISTS:
        texts = tuple(_text(where, field, item) for item in cell if not _blank(item))
        if not texts or (field == "choices" and len(texts) < len(cell)):
            raise ThinktwiceError(f"{where}: the list in {field!r} has an empty item.")
        return texts[0] if field == "answer" and len(texts) == 1 else texts
    return _text(where, field, cell)


def _text(where: str, field: str, cell: Any) -> str:
    if isinstance(cell, Unreadable):
        raise ThinktwiceError(f"{where}: {cell.reason}.")
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if not isinstance(cell, str | int | Decimal | date):
        raise ThinktwiceError(f"{where}: {field!r} must be text, not a {type(cell).__name__}.")
    return _visible(str(cell))


def _visible(text: str) -> str:
    return _INVISIBLE.sub("", text).replace("\xa0", " ").replace("\u202f", " ").strip()


def _problem(where: str, record: dict[str, Any]) -> Problem:
    answer, choices = record.pop("answer", None), record.pop("choices", None)
    if choices is not None:
        if isinstance(choices, str):
            choices = [choice.strip() for choice in choices.split("|")]
        if not 2 <= len(choices) <= len(ascii_uppercase):
            raise ThinktwiceError(f"{where}: give from 2 to 26 choices, separated by '|'.")
        right = None if answer is None else _chosen(where, answer, choices)
        return multiple_choice(record.pop("question"), choices, right, **record)
    if isinstance(answer, str) and re.search(r"\s#### ?-?[\d,.]+$", answer):
        answer, solution = gsm8k_answer(answer)
        record.setdefault("solution", solution)
    return Problem(answer=answer, **record)


def _chosen(where: str, answer: str | tuple[str, ...], choices: Sequence[str]) -> int:
    texts = [choice.casefold() for choice in choices]
    letters = list(ascii_uppercase[: len(choices)].casefold())
    given = str(answer).casefold()
    meant = {options.index(given) for options in (texts, letters) if given in options}
    if len(meant) != 1:
        raise ThinktwiceError(
            f"{where}: the answer {answer!r} must be the letter or the text of exactly one choice."
        )
    return meant.pop()
