"""Run the command line as a user does."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "thinktwice"]
OFFLINE = {**os.environ, "HF_HUB_OFFLINE": "1"}


def thinktwice(*arguments, **options):
    options = {"env": OFFLINE, **options}
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def imported_by(*arguments):
    """The top-level modules that a command imports."""
    done = thinktwice(*arguments, env={**OFFLINE, "PYTHONPROFILEIMPORTTIME": "1"})
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    return done, {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
