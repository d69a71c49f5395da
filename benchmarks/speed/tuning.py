"""Pick a peer's settings by trying them on a reduced workload."""

from collections.abc import Callable
from typing import Any

from benchmarks.speed.results import Row


def tune(choices: dict[str, list[Any]], measure: Callable[[dict[str, Any]], Row]) -> Row:
    """Change one setting at a time, starting from the first values, and keep what is faster."""

    def trial(options: dict[str, Any]) -> Row:
        row = measure(options)
        kept = {name: row[name] for name in ("rate", "work", "error") if name in row}
        return {"options": options, **kept}

    def best() -> dict[str, Any]:
        return max(trials, key=lambda row: row.get("rate", 0))["options"]

    trials = [trial({name: values[0] for name, values in choices.items()})]
    for name, values in choices.items():
        start = best()
        trials += [trial(start | {name: value}) for value in values[1:]]
    return {"best": best(), "trials": trials}
