"""The process that calls one student's function. It reads a job and writes the results."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np


def run(job: dict[str, Any]) -> dict[str, Any]:
    names: dict[str, Any] = {"np": np, "check": lambda function: None}
    for cell in job["earlier"]:
        with suppress(Exception):  # Its own exercise reports that.
            exec(cell, names)
    try:
        exec(job["cell"], names)
        return {"answers": [names[job["name"]](*arguments) for arguments in job["inputs"]]}
    except Exception as error:
        return {"error": [type(error).__name__, str(error)]}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(run(json.load(sys.stdin)), default=_plain))
