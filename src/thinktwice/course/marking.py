"""Run the exercise checks over handed-in notebooks."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from thinktwice.course import notebooks
from thinktwice.course.exercises.catalogue import EXERCISES
from thinktwice.course.exercises.exercise import Verdict
from thinktwice.errors import ThinktwiceError

_RUNNER = Path(__file__).with_name("marking_runner.py")


def mark(folder: str | Path, seconds: float = 30) -> pd.DataFrame:
    """A row for each exercise in each notebook under `folder`. This runs the students' code."""
    if not seconds > 0:
        raise ThinktwiceError(f"The time limit must be above 0 seconds, not {seconds}.")
    paths = sorted(p for p in Path(folder).rglob("*.ipynb") if ".ipynb_checkpoints" not in p.parts)
    if not paths:
        raise ThinktwiceError(f"There are no notebooks in {folder}.")
    rows = [
        (path.relative_to(folder).as_posix(), name, verdict.status, verdict.hint)
        for path in paths
        for name, verdict in _verdicts(path, seconds)
    ]
    return pd.DataFrame(rows, columns=["notebook", "exercise", "status", "hint"])


def _verdicts(path: Path, seconds: float) -> Iterator[tuple[str, Verdict]]:
    try:
        cells = [cell.source for cell in notebooks.code_cells(notebooks.read(path))]
    except ThinktwiceError as error:
        yield "", Verdict("failed", str(error))
        return
    for name in EXERCISES:
        # Found by name, since editors drop tags. A later cell may build on an earlier exercise.
        if own := [i for i, cell in enumerate(cells) if _defines(cell, name)]:
            earlier = [c for c in cells[: own[-1]] if any(_defines(c, n) for n in EXERCISES)]
            yield name, _try(name, earlier, cells[own[-1]], seconds)


def _defines(cell: str, name: str) -> bool:
    return bool(re.search(rf"(?m)^def {name}\(", cell))


def _try(name: str, earlier: list[str], cell: str, seconds: float) -> Verdict:
    """Each exercise gets its own process, so a crash or an endless loop costs only that one."""
    exercise = EXERCISES[name]
    job = json.dumps({"name": name, "earlier": earlier, "cell": cell, "inputs": exercise.inputs})
    with tempfile.TemporaryDirectory() as scratch:
        reply = Path(scratch) / "reply.json"
        try:
            subprocess.run(
                [sys.executable, "-P", _RUNNER, reply],
                input=job.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=scratch,
                timeout=seconds,
            )
            found = json.loads(reply.read_text())
        except subprocess.TimeoutExpired:
            return Verdict("failed", f"Your code did not finish in {seconds:g} s.")
        except (OSError, ValueError):
            return Verdict("failed", "Your code ended the process.")
    return (
        Verdict.of_error(*found["error"]) if "error" in found else exercise.judge(found["answers"])
    )
