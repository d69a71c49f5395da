"""Runs a program against its tests, confined by Landlock and seccomp."""

import contextlib
import json
import math
import os
import secrets
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from thinktwice.errors import ThinktwiceError
from thinktwice.grading.types import CodeTests

_WAIVER = "THINKTWICE_NO_SANDBOX"
_TIME_LIMIT = "THINKTWICE_CODE_SECONDS"
_DEFAULT_SECONDS = 10
_WALL_FACTOR = 6  # The limit is on CPU time; the clock only has to catch programs that sleep.
_SCRATCH_BYTES = 64 << 20
_SCRATCH_FILES = 1000
_RUNNER = Path(__file__).with_name("sandbox_runner.py")


def _seconds() -> int:
    setting = os.environ.get(_TIME_LIMIT, str(_DEFAULT_SECONDS))
    try:
        if 0 < float(setting) < 1e6:
            return math.ceil(float(setting))
    except ValueError:
        pass
    raise ThinktwiceError(f"{_TIME_LIMIT} must be a positive number of seconds, not {setting!r}.")


def _overfull(scratch: str) -> bool:
    sizes = []
    for path in Path(scratch).iterdir():
        with contextlib.suppress(FileNotFoundError):
            sizes.append(path.lstat().st_size)
    return len(sizes) > _SCRATCH_FILES or sum(sizes) > _SCRATCH_BYTES


def _watch(process: subprocess.Popen[bytes], scratch: str, seconds: int) -> str | None:
    """Wait for the process to end. Returns the limit that it broke, if any."""
    deadline = time.monotonic() + seconds * _WALL_FACTOR
    while time.monotonic() < deadline:
        with contextlib.suppress(subprocess.TimeoutExpired):
            # The kernel enforces the CPU limit with SIGKILL.
            return "timeout" if process.wait(0.05) == -9 else None
        if _overfull(scratch):
            return "too much output"
    return "timeout"


def _launch(
    program: str, tests: CodeTests, helpers: str, *, confine: bool, seconds: int
) -> str | None:
    token = secrets.token_hex(16)
    job = {
        "program": program,
        "helpers": helpers,
        "setup": tests.setup,
        "tests": tests.tests,
        "entry_point": tests.entry_point,
        "seconds": seconds,
        "confine": confine,
        "token": token,
    }
    with (
        tempfile.TemporaryDirectory(prefix="thinktwice-") as scratch,
        tempfile.TemporaryFile() as request,
        tempfile.TemporaryFile() as report,
    ):
        request.write(json.dumps(job).encode())
        request.seek(0)
        environment = {
            "HOME": scratch,
            "TMPDIR": scratch,
            "PYTHONHASHSEED": "0",
            "OPENBLAS_NUM_THREADS": "1",
        }
        # Some builds of Python cannot start without these.
        environment |= {
            name: os.environ[name]
            for name in ("LD_LIBRARY_PATH", "SYSTEMROOT")
            if name in os.environ
        }
        with subprocess.Popen(
            [sys.executable, "-BPs", str(_RUNNER)],
            stdin=request,
            stdout=report,
            stderr=subprocess.DEVNULL,
            cwd=scratch,
            env=environment,
            start_new_session=True,
        ) as process:
            try:
                broken_limit = _watch(process, scratch, seconds)
            finally:
                process.kill()
        report.seek(0)
        status, _, verdict = report.read(200).decode(errors="replace").partition("\n")
    if verdict == token:
        return None
    if status != "started" and not broken_limit:
        return f"not started: {status}"
    return broken_limit or verdict or "exited before the tests ended"


@cache
def _obstacle() -> str | None:
    """Why the sandbox does not work here, found by trying it."""
    if sys.platform != "linux":
        return "this is not Linux"
    return _launch("", CodeTests(["pass"]), "", confine=True, seconds=_DEFAULT_SECONDS)


def check() -> None:
    """Raise unless code can be run: in the sandbox or, where there is none, under the waiver."""
    _seconds()
    if (obstacle := _obstacle()) and os.environ.get(_WAIVER) != "1":
        raise ThinktwiceError(
            f"No sandbox for model-written code ({obstacle}). It needs Linux 5.13 or later with "
            "Landlock, libseccomp2 and `pip install landlock pyseccomp`. On a disposable machine, "
            f"{_WAIVER}=1 runs the code unconfined."
        )


def run(program: str, tests: CodeTests, helpers: str) -> str | None:
    """Returns why the program failed, or None if it passed every test."""
    check()
    return _launch(program, tests, helpers, confine=not _obstacle(), seconds=_seconds())
