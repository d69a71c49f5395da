"""Read a run, finished or not. Reading takes no lock and changes nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinktwice.errors import unknown
from thinktwice.runs.manifest import read_manifest
from thinktwice.runs.records import RECORDS, SUFFIX, read_rows, records_path

if TYPE_CHECKING:
    import pandas as pd


class RunFolder:
    """The manifest and the stored stages of the run at `path`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.manifest = read_manifest(self.path)
        self.settings: dict[str, Any] = self.manifest["settings"]

    @property
    def stages(self) -> list[str]:
        """The names of the finished stages, sorted."""
        records = self.path / RECORDS
        files = records.rglob(f"[!.]*{SUFFIX}")
        return sorted(file.relative_to(records).as_posix().removesuffix(SUFFIX) for file in files)

    def finished(self, stage: str) -> bool:
        return records_path(self.path, stage).is_file()

    def rows(self, stage: str) -> "pd.DataFrame":
        """A stage's records. Text stays text, and a field that a row lacks is missing there."""
        import pandas as pd  # Half a second, which commands that only write should not pay.

        if not self.finished(stage):
            raise unknown("stage", stage, self.stages)
        return pd.DataFrame(read_rows(records_path(self.path, stage)))
