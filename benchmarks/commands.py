"""Time whole commands, from launch to exit: `python benchmarks/commands.py [FOLDER]`.

What they write is kept only if an empty folder is given. The times replace those of the last
machine with the same default precision.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
TIMES = ROOT / "benchmarks/results/commands.json"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RESULTS, HOMEWORK = (
    shlex.quote(str(ROOT / path)) for path in ("reproduce/results", "data/examples/homework.csv")
)
COMMANDS = {
    "--help": "--help",
    "reproduce --dry-run": "reproduce --dry-run",
    "reproduce --profile smoke": "reproduce --profile smoke",
    "reproduce, the quick profile": "reproduce",
    "reproduce --notebooks, after that: all the lessons": "reproduce --notebooks",
    "report, of the quick run": f"report {RESULTS}/quick --out quick-report",
    "report, of the cpu run": f"report {RESULTS}/cpu --out cpu-report",
    "eval, a vote on 5 questions with 135M": (
        f"eval --model {SMOL} --data {HOMEWORK} --method vote --limit 5 --out eval"
    ),
    "train scpo, pocket": "train scpo --model pocket --data totals --limit 300 --out scpo",
    "train score, pocket": "train score --model pocket --data signs --out score",
    "ask, with the default model": "ask 'What is the capital of France?'",
}


def measure(arguments: str, folder: str) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "thinktwice", *shlex.split(arguments)]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"thinktwice {arguments} failed.")
    return {"seconds": round(seconds, 2), "peak_memory_gb": round(usage.ru_maxrss / 2**20, 2)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = sys.argv[1] if sys.argv[1:] else scratch
        if any(Path(folder).iterdir()):
            raise SystemExit(
                f"{folder} is not empty, and a run that continues is not timed fairly."
            )
        results = {name: measure(arguments, folder) for name, arguments in COMMANDS.items()}
        manifest = json.loads(Path(folder, "runs/quick/manifest.json").read_bytes())
    precision = manifest["environment"]["hardware"]["fast_dtype"]
    times = json.loads(TIMES.read_bytes()) | {precision: results}
    TIMES.write_text(json.dumps(times, indent=1) + "\n")
