"""Read the sheets of an xlsx file as tables, with every value as the sheet shows it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks.userdata.table import Table, Unreadable, check_size


def read_workbook(path: Path) -> list[Table]:
    """One table for each visible sheet."""
    import openpyxl

    content = path.read_bytes()

    @cache
    def book(computed: bool) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
            return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed)

    def cells(title: str, computed: bool) -> Iterator[Sequence[Any]]:
        sheet = book(computed)[title]
        sheet.reset_dimensions()  # Some programs record a sheet's extent wrongly.
        return sheet.iter_rows()

    def rows(title: str) -> Iterator[tuple[int, Sequence[Any]]]:
        with _readable(path):
            # Only the formulas tell an empty cell from one that has never been computed.
            both = zip(cells(title, True), cells(title, False), strict=True)
            for number, (values, formulas) in enumerate(both, 1):
                yield number, list(map(_shown, values, formulas))

    with _readable(path):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        check_size(str(path), size=sum(part.file_size for part in parts))
        titles = [sheet.title for sheet in book(True).worksheets if sheet.sheet_state == "visible"]
    return [
        Table(f"{path}, sheet {title!r}" if len(titles) > 1 else str(path), rows(title))
        for title in titles
    ]


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except ThinktwiceError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise ThinktwiceError(f"{path} is not a readable xlsx file.") from error


def _shown(cell: Any, formula: Any) -> Any:
    value = cell.value
    if value is None:
        if formula.data_type == "f" and cell.data_type != "str":
            return Unreadable("a formula has no saved result. Open the file and save it again")
        return None
    if cell.data_type == "e":
        return Unreadable(f"a cell holds the error {value}")
    if cell.is_date:
        return Unreadable(
            f"a cell holds the date {value}, which may have been typed as a fraction or a range. "
            "Format the column as text and type it again"
        )
    if cell.data_type != "n":
        return value
    if cell.number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    if re.fullmatch("00+", cell.number_format) and value == int(value):
        return f"{int(value):0{len(cell.number_format)}}"
    return value if isinstance(value, int) else f"{value:.15g}"  # A spreadsheet's own precision.
