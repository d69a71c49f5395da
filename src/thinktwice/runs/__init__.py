"""The run folder: settings, records and partial work that survive a crash."""

from thinktwice.runs.atomic import atomic_files, atomic_folder, atomic_write
from thinktwice.runs.folder import RunFolder
from thinktwice.runs.manifest import FORMAT_VERSION
from thinktwice.runs.records import Row
from thinktwice.runs.run import Run

__all__ = [
    "FORMAT_VERSION",
    "Row",
    "Run",
    "RunFolder",
    "atomic_files",
    "atomic_folder",
    "atomic_write",
]
