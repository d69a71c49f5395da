"""Symbolic equality through math-verify, in a worker process that any thread may call."""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
from functools import lru_cache
from pathlib import Path

from thinktwice.errors import ThinktwiceError


class _Worker:
    """Starts on first use, and again after a request has killed it."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start afresh, as a forked child must: the pipes and the lock are its parent's."""
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with contextlib.suppress(OSError), process:
                pass  # Leaving the block closes the pipes and reaps the process.

    def _running(self) -> subprocess.Popen[str]:
        if self._process and self._process.poll() is None:
            return self._process
        self.stop()
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("symbolic_worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        assert process.stdout
        if not process.stdout.readline():
            raise ThinktwiceError("The math grader did not start. Try: pip install math-verify")
        return process

    def ask(self, *expressions: str) -> bool | None:
        """The worker's verdict, or None if it ran out of time or memory."""
        with self._lock:
            reply = ""
            try:
                process = self._running()
                assert process.stdin and process.stdout
                print(json.dumps(expressions), file=process.stdin, flush=True)
                reply = process.stdout.readline()
            finally:
                if not reply:  # After an interrupt too, or the next request would get this reply.
                    self.stop()
            return json.loads(reply) if reply else None


_worker = _Worker()
atexit.register(_worker.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_worker.forget)
_ask = lru_cache(maxsize=65536)(_worker.ask)


def check() -> None:
    """Raise unless the worker starts."""
    _ask("0")


def equal(answer: str, gold: str) -> bool | None:
    """Whether two LaTeX expressions are equal, or None if that takes too long to tell."""
    # Trying each alone first means that a hopeless one costs its timeout once, not once per pair.
    return _ask(answer) and _ask(gold) and _ask(answer, gold)
