"""Where a long job keeps its finished pieces, so that a restart can skip them."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from thinktwice import ranks
from thinktwice.progress import progress
from thinktwice.runs.records import SUFFIX, Row, read_rows, write_rows

Item = TypeVar("Item")
PIECE = 256  # Items. Enough to keep a sampler's batch full for most of a piece.


@dataclass(frozen=True)
class Workspace:
    """With no folder, nothing is kept."""

    folder: Path | None = None

    def __truediv__(self, name: str) -> "Workspace":
        return Workspace(self.path(name))

    def path(self, name: str) -> Path | None:
        return self.folder / name if self.folder else None

    def rows(self, name: str, compute: Callable[[], list[Row]]) -> list[Row]:
        path = self.path(name + SUFFIX)
        if path is None:
            return compute()
        if not ranks.first(path.exists):
            rows = compute()
            ranks.first(lambda: write_rows(path, rows))
        return ranks.first(lambda: read_rows(path))

    def map(
        self, name: str, items: Sequence[Item], compute: Callable[[Sequence[Item]], list[Row]]
    ) -> list[Row]:
        """The rows of all the items, computed and kept a piece at a time."""
        rows = []
        with progress(len(items), name, "question") as bar:
            for start in range(0, len(items), PIECE):
                piece = items[start : start + PIECE]
                rows += self.rows(f"{name}-{start}", lambda: compute(piece))  # noqa: B023
                bar.update(len(piece))
        return rows


def derive_seed(*parts: object) -> int:
    """A seed for one part of a job, unrelated to the seeds of its other parts."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1
