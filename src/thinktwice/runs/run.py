"""Write a run: one process at a time, each stage once, resuming after any interruption."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.runs import atomic
from thinktwice.runs.manifest import MANIFEST, new_manifest, read_manifest, write_manifest
from thinktwice.runs.records import (
    RECORDS,
    Row,
    checked_name,
    read_rows,
    records_path,
    write_rows,
)
from thinktwice.runs.settings import first_difference, merged, portable

Compute = Callable[[], Iterable[Mapping[str, Any]]]

_LOCK = ".thinktwice-lock"
_WORK = "work"
_CLOCK = ".clock"
# File managers and Jupyter leave these in folders that look empty.
_CLUTTER = {_LOCK, ".DS_Store", "Thumbs.db", ".ipynb_checkpoints"}


class Run:
    """An open run folder. Get one from `Run.open`. Of several ranks, only the first touches it."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.folder = folder
        self._manifest = manifest
        self._seconds_in_stages = 0.0

    @classmethod
    @contextmanager
    def open(
        cls, folder: str | Path, settings: dict[str, Any], environment: dict[str, Any]
    ) -> Iterator["Run"]:
        """Start a run in an empty folder, or continue the one there if the settings agree."""
        folder = Path(folder)

        def start() -> dict[str, Any]:
            _refuse_foreign(folder)
            held.enter_context(_locked(folder))
            manifest = _manifest_for(folder, settings, portable(environment))
            with atomic.explain_write_errors(folder):
                atomic.recover(folder)
            return manifest

        with ExitStack() as held:
            manifest = ranks.first(start)
            try:
                yield cls(folder, manifest)
            except Exception as error:
                if atomic.is_disk_full(error):
                    raise atomic.disk_full(folder) from error
                raise

    def note_source(self, kind: Literal["models", "data"], name: str, fingerprint: Any) -> None:
        """Record a model's revision or a dataset's checksum; refuse if stored work used another."""
        sources = self._manifest["sources"]
        if kind not in sources:
            raise unknown("kind of source", kind, sources)
        key, fingerprint = portable([name, fingerprint])
        known = sources[kind]
        if key in known and known[key] == fingerprint:
            return
        if key in known and ranks.first(self._has_work):
            raise ThinktwiceError(
                f"{name} has changed since the work in {self.folder} was stored "
                f"(it was {known[key]} and is now {fingerprint}). Use another --out folder."
            )
        known[key] = fingerprint
        ranks.first(lambda: write_manifest(self.folder, self._manifest))

    def finished(self, name: str) -> bool:
        return ranks.first(records_path(self.folder, name).is_file)

    def stage(self, name: str, compute: Compute, work: str | None = None) -> list[Row]:
        """The stage's rows, computed and stored on first use.

        They are always read back from disk, so a fresh run and a resumed one see the same values.
        `work` names the stage's `work_dir`, which is cleared once the rows are stored.
        """
        path = records_path(self.folder, name)
        if not self.finished(name):
            earlier = ranks.first(lambda: _seconds_before(self.work_dir(work))) if work else 0.0
            start = self._clock()
            rows = list(compute())
            seconds = self._clock() - start
            self._seconds_in_stages += seconds
            # The records mark the stage as finished, so they are written last.
            self._manifest["stages"][name] = {"seconds": round(earlier + seconds, 3)}
            ranks.first(lambda: write_manifest(self.folder, self._manifest))
            ranks.first(lambda: write_rows(path, rows))
        if work:
            self.clear_work(work)
        return ranks.first(lambda: read_rows(path))

    def work_dir(self, name: str) -> Path:
        """A folder for checkpoints and partial work. It stays until `clear_work`."""
        path = self._work(name)
        with atomic.explain_write_errors(path):
            ranks.first(lambda: path.mkdir(parents=True, exist_ok=True))
        return path

    def clear_work(self, name: str) -> None:
        ranks.first(lambda: self._discard(self._work(name)))

    def _clock(self) -> float:
        """Seconds that leave out finished stages, so one run inside another counts once."""
        return time.monotonic() - self._seconds_in_stages

    def _work(self, name: str) -> Path:
        return self.folder / _WORK / checked_name(name)

    def _discard(self, path: Path) -> None:
        if not path.exists():
            return
        atomic.remove_folder(path)
        with suppress(OSError):  # Stops at the first parent that holds other work.
            for parent in path.relative_to(self.folder).parents[:-1]:
                (self.folder / parent).rmdir()

    def _has_work(self) -> bool:
        paths = (path for name in (RECORDS, _WORK) for path in (self.folder / name).rglob("*"))
        return any(path.is_file() and path.name != _CLOCK for path in paths)


def lasting(work: Path, kind: str) -> Path | None:
    """A place in the run for what has to outlast a folder of its work, if that is in a run."""
    for parent in work.parents:
        if parent.name == _WORK and (parent.parent / MANIFEST).exists():
            return parent.parent / kind / work.relative_to(parent)
    return None


def _seconds_before(work: Path) -> float:
    """The time that earlier processes spent here, each from its start to its last save."""
    clock, seconds = work / _CLOCK, 0.0
    if clock.exists():
        last_saved = max(path.stat().st_mtime for path in work.rglob("*") if path.is_file())
        seconds = float(clock.read_text()) + last_saved - clock.stat().st_mtime
    with atomic.atomic_write(clock) as file:
        file.write(str(seconds))
    return seconds


def _refuse_foreign(folder: Path) -> None:
    """Check before taking the lock, whose file would be a change to someone else's folder."""
    with atomic.explain_write_errors(folder):
        if folder.is_file():
            raise ThinktwiceError(f"{folder} is a file. Give a folder for the run.")
        names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if MANIFEST in names:
        read_manifest(folder)
    elif any(not name.endswith(atomic.UNFINISHED) for name in names - _CLUTTER):
        raise ThinktwiceError(
            f"{folder} is not empty and is not a thinktwice run. Use a new or empty --out folder."
        )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold an operating-system lock, which ends with the process however that ends."""
    from filelock import FileLock, Timeout  # It imports asyncio; readers need neither.

    with atomic.explain_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ThinktwiceError(
                f"Another process is using {folder}. Wait for it, or use another --out folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


def _manifest_for(
    folder: Path, settings: dict[str, Any], environment: dict[str, Any]
) -> dict[str, Any]:
    """Create the folder's manifest, or extend it with what this command adds."""
    if not (folder / MANIFEST).exists():
        manifest = new_manifest(portable(settings), environment)
        write_manifest(folder, manifest)
        return manifest

    stored = read_manifest(folder)
    if difference := first_difference(stored["settings"], settings):
        raise ThinktwiceError(
            f"{folder} holds a run with other settings: {difference}. Use another --out folder."
        )
    manifest = {**stored, "settings": merged(stored["settings"], portable(settings))}
    later = stored.get("later_environments", [])
    if environment not in [stored["environment"], *later]:
        manifest["later_environments"] = [*later, environment]
    if manifest != stored:
        write_manifest(folder, manifest)
    return manifest
