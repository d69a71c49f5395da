"""The shape that every file format is read into, and the limits on its size."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thinktwice.errors import ThinktwiceError

MAX_BYTES = 100_000_000
MAX_ROWS = 200_000


@dataclass(frozen=True)
class Table:
    """Numbered rows, of which the header is one. They can be read only once."""

    name: str  # For messages: the file, and the sheet if it has several.
    rows: Iterator[tuple[int, Sequence[Any]]]
    unit: str = "row"  # What the numbers count.
    delimiter: str | None = None


@dataclass(frozen=True)
class Unreadable:
    """A cell that cannot be taken as typed. It is an error only in a column that is used."""

    reason: str


def column_key(name: object) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def from_records(name: str, records: Iterable[tuple[int, Any]], unit: str = "record") -> Table:
    """A table of numbered mappings, which need not all have the same keys."""
    header: dict[str, str] = {}
    keys: dict[str, str] = {}
    rows = []
    for number, record in records:
        if not isinstance(record, Mapping):
            raise ThinktwiceError(
                f'{name}, {unit} {number}: expected an object such as {{"question": "..."}}.'
            )
        for column in record.keys() - keys.keys():
            keys[column] = column_key(column)
        row = {keys[column]: value for column, value in record.items()}
        if len(row) < len(record):
            raise ThinktwiceError(f"{name}, {unit} {number}: two fields have the same name.")
        header |= {keys[column]: column for column in record}
        rows.append((number, row))
        check_size(name, rows=len(rows))

    def aligned() -> Iterator[tuple[int, Sequence[Any]]]:
        yield 0, list(header.values())
        for number, row in rows:
            yield number, [row.get(key) for key in header]

    return Table(name, aligned(), unit)


def check_size(name: str, size: int = 0, rows: int = 0) -> None:
    """Refuse a source that is over the limit in uncompressed bytes or in rows."""
    if size > MAX_BYTES:
        raise ThinktwiceError(
            f"{name} holds {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:,.0f} MB."
        )
    if rows > MAX_ROWS:
        raise ThinktwiceError(f"{name} is over the limit of {MAX_ROWS:,} rows.")
