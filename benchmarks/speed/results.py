"""The results file: a row for each `workload:engine`, and the trials that tuned it."""

import json
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "benchmarks" / "results" / "speed.json"

Row = dict[str, Any]


def read_results(path: Path) -> dict[str, dict[str, Row]]:
    return json.loads(path.read_bytes()) if path.exists() else {"cells": {}, "tuning": {}}


def store(path: Path, section: str, key: str, row: Row) -> None:
    """Merge one row in. An interruption leaves the file as it was."""
    results = read_results(path)
    results[section][key] = row
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(results, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    draft.replace(path)


def matches(row: Row | None, description: Row) -> bool:
    """Whether a stored row is a finished measurement of what is described."""
    if row is None or "error" in row:
        return False
    return all(row.get(name) == value for name, value in description.items())
