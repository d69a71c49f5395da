"""The file format of records: one JSON object a line, compressed, the same bytes every time."""

import gzip
import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.runs.atomic import atomic_write

Row = dict[str, Any]

RECORDS = "records"
SUFFIX = ".jsonl.gz"


def checked_name(name: str) -> str:
    """Refuse a stage name that would not stay inside the run folder."""
    if any(not part or part.startswith(".") or "\\" in part for part in name.split("/")):
        raise ThinktwiceError(
            f"{name!r} cannot name a stage: each part between slashes must be a plain file name."
        )
    return name


def records_path(folder: Path, stage: str) -> Path:
    return folder / RECORDS / (checked_name(stage) + SUFFIX)


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    lines = [json.dumps(dict(row), separators=(",", ":"), default=to_json) + "\n" for row in rows]
    # No name and no time in the header, so equal rows give equal files.
    with (
        atomic_write(path, "wb") as file,
        gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0) as compressed,
    ):
        compressed.write("".join(lines).encode())


def read_rows(path: Path) -> list[Row]:
    try:
        lines = gzip.decompress(path.read_bytes()).splitlines()
        rows: list[Row] = json.loads(b"[" + b",".join(filter(None, lines)) + b"]")
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise ThinktwiceError(
            f"{path} is damaged. Delete it and run the same command again to recompute it."
        ) from error
    except OSError as error:
        raise ThinktwiceError(f"Cannot read {path}: {error.strerror}.") from error
    return rows


def to_json(value: Any) -> Any:
    """Convert what `json` cannot: paths, settings, and the arrays of numpy and torch."""
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Path):
        return value.as_posix()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be stored in a run.")
