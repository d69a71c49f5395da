"""Read CSV, TSV, JSON, JSONL and Parquet files as tables, with every value as it was typed."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks.userdata.table import MAX_BYTES, Table, Unreadable, check_size, from_records
from thinktwice.tasks.userdata.workbook import read_workbook

# The first is a character that text does not hold, for a file with one column.
_DELIMITERS = "\x1f,;\t|"
_SPACE = re.compile(r"[\s\ufeff]*")


def candidate_tables(path: Path) -> list[Table]:
    """The ways to read a file: one for each sheet, or for each delimiter. The header decides."""
    if not path.is_file():
        raise ThinktwiceError(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if path.suffix.lower() not in READERS:
        raise ThinktwiceError(f"Cannot read {path}. Save it as one of: {', '.join(READERS)}.")
    try:
        check_size(str(path), size=path.stat().st_size)
        return READERS[path.suffix.lower()](path)
    except OSError as error:
        raise ThinktwiceError(f"Cannot read {path}: {error.strerror or error}.") from error


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ThinktwiceError(
            f'{path}, line {line}: the text is not UTF-8. Save it as UTF-8 ("CSV UTF-8" in Excel).'
        ) from error


def _read_delimited(path: Path) -> list[Table]:
    text = _text(path)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))

    def rows(delimiter: str) -> Iterator[tuple[int, Sequence[Any]]]:
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        number = 0
        while True:
            number += 1
            try:
                yield number, next(reader)
            except StopIteration:
                return
            except csv.Error:
                reason = (
                    "its quotation marks do not pair up. "
                    'Put the whole cell in quotes, and write each " inside it as ""'
                )
                yield number, [Unreadable(reason)]

    return [Table(str(path), rows(delimiter), delimiter=delimiter) for delimiter in _DELIMITERS]


def _read_json(path: Path) -> list[Table]:
    """Either one document or one on each line, whatever the file is called."""
    documents = list(_documents(path))
    if len(documents) != 1:
        return [from_records(str(path), documents, "line")]
    ((_, document),) = documents
    return [from_records(str(path), enumerate(_records(path, document), 1))]


def _documents(path: Path) -> Iterator[tuple[int, Any]]:
    text = _text(path)
    line, start, end, count = 1, 0, 0, 0

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            names = [name for name, _ in pairs]
            twice = next(name for name in names if names.count(name) > 1)
            fields[twice] = Unreadable(f"the field {twice!r} is given twice")
        return fields

    # Numbers stay text, so that 1.50 and twenty-digit integers survive.
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=lambda _: None, object_pairs_hook=distinct
    )
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start, count = space.end(), count + 1
        check_size(str(path), rows=count)
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ThinktwiceError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})."
            ) from error
        except RecursionError as error:
            raise ThinktwiceError(f"{path}, line {line}: the JSON is nested too deeply.") from error
        yield line, document


def _records(path: Path, document: Any) -> list[Any]:
    """The records of a list, of an object around a list, of an object of columns, or one record."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    if len(lists) > 1:
        raise ThinktwiceError(
            f"{path} has several lists of records ({', '.join(lists)}). Keep one."
        )
    if lists:
        return next(iter(lists.values()))
    if document and all(isinstance(value, list | dict) for value in document.values()):
        if len({len(value) for value in document.values() if isinstance(value, list)}) > 1:
            raise ThinktwiceError(f"{path} has columns of different lengths.")
        rows: dict[Any, dict[str, Any]] = {}
        for name, column in document.items():
            for index, cell in column.items() if isinstance(column, dict) else enumerate(column):
                rows.setdefault(str(index), {})[name] = cell
        return list(rows.values())
    return [document]


def _read_parquet(path: Path) -> list[Table]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        groups = (file.metadata.row_group(i) for i in range(file.metadata.num_row_groups))
        check_size(
            str(path), sum(group.total_byte_size for group in groups), file.metadata.num_rows
        )
        records = file.read().to_pylist()
    except pyarrow.ArrowException as error:
        raise ThinktwiceError(f"{path} is not a readable Parquet file.") from error
    return [from_records(str(path), enumerate(records, 1), "row")]


READERS: dict[str, Callable[[Path], list[Table]]] = {
    ".csv": _read_delimited,
    ".tsv": _read_delimited,
    ".txt": _read_delimited,
    ".json": _read_json,
    ".jsonl": _read_json,
    ".ndjson": _read_json,
    ".xlsx": read_workbook,
    ".parquet": _read_parquet,
}
