"""Time whole commands, from launch to exit: `python benchmarks/commands.py`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "--help": ["--help"],
    "reproduce --profile smoke": ["reproduce", "--profile", "smoke"],
    "report, of the quick run": [
        "report",
        str(ROOT / "reproduce/results/quick"),
        "--out",
        "report",
    ],
}


def measure(arguments: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "thinktwice", *arguments]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"thinktwice {' '.join(arguments)} failed.")
    return {"seconds": round(seconds, 2), "peak_memory_gb": round(usage.ru_maxrss / 2**20, 2)}


if __name__ == "__main__":
    results = {name: measure(arguments) for name, arguments in COMMANDS.items()}
    (ROOT / "benchmarks/results/commands.json").write_text(json.dumps(results, indent=1) + "\n")
