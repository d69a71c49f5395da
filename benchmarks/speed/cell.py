"""Measure one engine on one workload, in a process of its own."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks.speed.engines import ENGINES
from benchmarks.speed.engines.llama_cpp import gguf_file
from benchmarks.speed.inputs import build_inputs
from benchmarks.speed.job import Job
from benchmarks.speed.results import ROOT, Row
from benchmarks.speed.workloads import UNITS, Scale, Workload
from thinktwice.lm.hardware import describe_hardware
from thinktwice.lm.sources import find_model, public_name


class CellError(Exception):
    """An engine failed. The message is fit to publish."""


@dataclass(frozen=True)
class Cell:
    workload: Workload
    engine: str
    scale: Scale
    dtype: str
    threads: int
    options: dict[str, Any]

    def describe(self) -> Row:
        """Everything that the result depends on. A stored row that differs is measured again."""
        return {
            "model": public_name(self.workload.model),
            "dtype": self.dtype,
            "hardware": describe_hardware() | {"cpu": _processor(), "threads": self.threads},
            "size": asdict(self.workload.whole(self.scale)),
            "questions_run": self.workload.share(self.engine, self.scale).questions,
            "temperature": self.workload.temperature,
            "options": self.options,
        }

    def measure(self) -> Row:
        """The cell's row of the results, which holds an error if the engine failed."""
        try:
            result = self.run()
        except CellError as error:
            return self.describe() | {"error": str(error)}
        del result["outputs"]  # Sampled ids could spell out a benchmark's text.
        unit, seconds = UNITS[self.workload.kind], result["seconds"]
        rate = float(f"{result['work'][unit] / seconds:.5g}")
        return self.describe() | result | {"seconds": round(seconds, 3), "rate": rate, "unit": unit}

    def run(self) -> dict[str, Any]:
        """What the worker reports, with the engine's outputs."""
        folder = str(find_model(self.workload.model))
        size = self.workload.share(self.engine, self.scale)
        inputs = build_inputs(self.workload, size, folder)
        job = Job(
            self.workload.kind,
            self.engine,
            self.options,
            folder,
            self.dtype,
            self.threads,
            **inputs,
        )
        if self.engine == "llama.cpp":  # Converting is part of installing, not of starting up.
            gguf_file(folder, self.options["precision"])
        with tempfile.TemporaryDirectory() as scratch:
            source, destination, log = (Path(scratch, name) for name in ("job", "result", "log"))
            source.write_text(json.dumps(asdict(job)))
            python = ENGINES[self.engine].python or sys.executable
            started = time.time()
            status = self._spawn(
                [python, "-m", "benchmarks.speed.worker", source, destination], log
            )
            if not destination.exists():
                text = log.read_text(errors="replace")
                print(text[-3000:], file=sys.stderr)
                raise CellError(summarise_failure(text, status))
            result = json.loads(destination.read_bytes())
        result["startup_seconds"] = round(result.pop("ready") - started, 2)
        return result

    def _spawn(self, command: list[Any], log: Path) -> int:
        threads = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
        environment = os.environ | dict.fromkeys(threads, str(self.threads))
        # Importing thinktwice set this here. Our worker sets it again, and peers keep their own.
        environment.pop("GOMP_SPINCOUNT", None)
        environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "CUDA_VISIBLE_DEVICES": ""}
        with log.open("w") as file:
            process = subprocess.Popen(
                command, cwd=ROOT, env=environment, stdout=file, stderr=file, process_group=0
            )
        try:
            return process.wait()
        finally:  # A server must not outlive its cell, however that ends.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def summarise_failure(log: str, status: int) -> str:
    """The log's first exception, which tends to cause the rest, without this machine's paths."""
    if status < 0:
        return f"Killed by {signal.Signals(-status).name}"
    found = re.search(r"\b\w*(Error|Exception): .*", log)
    return re.sub(r"(?<!\w)/[^\s'\"]*/", "", found[0])[:200] if found else f"Exit status {status}"


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else os.uname().machine
