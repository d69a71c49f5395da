"""Run one job in this process: `python -m benchmarks.speed.worker JOB.json RESULT.json`."""

import json
import re
import resource
import sys
import time
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from benchmarks.speed.engines import ENGINES
from benchmarks.speed.job import Job, Stopwatch


def run(job: Job) -> dict[str, Any]:
    module, name = ENGINES[job.engine].where.split(":")
    engine_class = getattr(import_module(f"benchmarks.speed.engines.{module}"), name)
    with closing(engine_class(job)) as engine:
        rehearse = engine.judge if job.kind == "judge" else engine.sample
        rehearse(job.rehearsal(), Stopwatch())
        ready, clock = time.time(), Stopwatch()
        outputs = getattr(engine, job.kind)(job, clock)
        if job.kind in ("sample", "reinforce"):
            outputs = [job.useful(answer) for answer in outputs]
        return {
            "ready": ready,
            "seconds": clock.seconds,
            "peak_memory_gb": round(peak_memory() / 1e9, 3),
            "work": count_work(job, outputs),
            "versions": engine.versions(),
            "outputs": outputs,
        }


def count_work(job: Job, outputs: list[Any]) -> dict[str, int]:
    """Count the same way for every engine, and refuse a run that lost some of its work."""
    sampled = job.kind in ("sample", "reinforce")
    expected = len(job.prompts) * (job.samples if sampled else 1)
    if len(outputs) != expected or (sampled and not all(outputs)):
        raise RuntimeError(f"Expected {expected} results but got {sum(map(bool, outputs))}.")
    work = {"prompts": len(job.prompts), "prompt_tokens": sum(map(len, job.prompts))}
    if job.kind == "judge":
        return work | {"judgements": expected}
    answers = outputs if sampled else [answer for pair in job.pairs for answer in pair]
    name = {"sample": "samples", "prefer": "pairs", "reinforce": "rollouts"}[job.kind]
    return work | {name: expected, "tokens": sum(map(len, answers))}


def peak_memory() -> int:
    """The most resident bytes so far, summed over this process and any that serve it."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # Linux's getrusage would also count the process that started this one.
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    statuses = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in family)
    return 1024 * sum(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses)))


if __name__ == "__main__":
    source, destination = map(Path, sys.argv[1:])
    destination.write_text(json.dumps(run(Job(**json.loads(source.read_bytes())))))
