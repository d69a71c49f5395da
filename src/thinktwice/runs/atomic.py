"""Write a file or a folder so that it is either complete or absent, whenever the process dies."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from thinktwice.errors import ThinktwiceError

UNFINISHED = ".thinktwice-unfinished"
REPLACED = ".thinktwice-replaced"
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


def is_disk_full(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, says that there is no space left."""
    while error is not None and not isinstance(error, ThinktwiceError):
        if isinstance(error, OSError) and error.errno in _NO_SPACE:
            return True
        # Native writers such as safetensors pass on the system's message but not its number.
        if any(os.strerror(code) in str(error) for code in _NO_SPACE):
            return True
        error = error.__cause__ or error.__context__
    return False


def disk_full(path: Path) -> ThinktwiceError:
    return ThinktwiceError(
        f"The disk is full, so {path} could not be written. Finished work is safe: "
        "free some space and run the same command again."
    )


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into one line."""
    try:
        yield
    except Exception as error:
        if is_disk_full(error):
            raise disk_full(path) from error
        if isinstance(error, OSError):
            raise ThinktwiceError(f"Cannot write {path}: {error.strerror or error}.") from error
        raise


@contextmanager
def atomic_write(path: str | Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Yield an open file ("w" for UTF-8 text, "wb" for bytes) that becomes `path` on success."""
    path = Path(path)
    draft = _draft_for(path)
    # Model output can hold half a surrogate pair, which UTF-8 cannot encode.
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "replace", "newline": ""}
    try:
        with explain_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open(mode, **({} if "b" in mode else text)) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        _remove(draft)


@contextmanager
def atomic_folder(path: str | Path) -> Iterator[Path]:
    """Yield an empty folder that replaces the folder `path` on success."""
    path = Path(path)
    draft = _draft_for(path)
    previous = path.with_name(f".{path.name}{REPLACED}")
    try:
        with explain_write_errors(path):
            _settle(previous)
            draft.mkdir(parents=True)
            yield draft
            _flush(draft)
            # A folder cannot be renamed over another, so the old one steps aside first.
            if path.exists():
                path.rename(previous)
            draft.rename(path)
    finally:
        _settle(previous)
        _remove(draft)


@contextmanager
def atomic_files(folder: str | Path) -> Iterator[Path]:
    """Yield an empty folder whose files move into `folder` on success. Others there are kept."""
    folder = Path(folder)
    draft = _draft_for(folder / "files")
    try:
        with explain_write_errors(folder):
            draft.mkdir(parents=True)
            yield draft
            _flush(draft)
            # A reader takes a configuration to mean that the rest is there, so those go last.
            for path in sorted(draft.iterdir(), key=lambda path: path.name.endswith("config.json")):
                if path.is_dir():
                    remove_folder(folder / path.name)
                path.replace(folder / path.name)
    finally:
        _remove(draft)


def recover(folder: Path) -> None:
    """Undo the writes under `folder` that a killed process left half done."""
    for draft in list(folder.rglob(f".*{UNFINISHED}")):
        _remove(draft)
    for previous in list(folder.rglob(f".*{REPLACED}")):
        _settle(previous)


def remove_folder(path: Path) -> None:
    """Delete a folder without ever leaving part of it under its own name."""
    if path.exists():
        _remove(path.rename(_draft_for(path)))


def _draft_for(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")


def _settle(previous: Path) -> None:
    """Put back a folder that stepped aside, unless its replacement arrived."""
    if not os.path.lexists(previous):
        return
    path = previous.with_name(previous.name.removeprefix(".").removesuffix(REPLACED))
    if path.exists():
        remove_folder(previous)
    else:
        previous.rename(path)


def _flush(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and os.access(path, os.W_OK):
            with path.open("ab") as file:
                os.fsync(file.fileno())


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
