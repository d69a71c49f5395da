"""python -m benchmarks.gpu [--only speed|memory] [--toy] [--results FILE]

Under `accelerate launch`, give `--only memory`. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import sys
from pathlib import Path


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--only", choices=["speed", "memory"])
    parser.add_argument("--toy", action="store_true", help="check the logic, on any machine")
    parser.add_argument("--results", type=Path, default=Path("runs/gpu.json"))
    options = parser.parse_args(arguments)

    from benchmarks.gpu import memory, speed
    from thinktwice import ranks
    from thinktwice.lm.hardware import best_device, describe_hardware

    if best_device().type != "cuda" and not options.toy:
        print("This benchmark needs a CUDA device.")
        return 0
    rows = []
    for name, part in {"memory": memory, "speed": speed}.items():
        for row in part.measure(options.toy) if options.only in (None, name) else ():
            rows.append(row)
            if ranks.rank() == 0:
                print(json.dumps(row), flush=True)
                options.results.parent.mkdir(parents=True, exist_ok=True)
                results = {"hardware": describe_hardware(), "toy": options.toy, "rows": rows}
                options.results.write_text(json.dumps(results, indent=2) + "\n")
    return int(not options.toy and any(row.get("met") is False for row in rows))


if __name__ == "__main__":
    if "LOCAL_RANK" not in os.environ:  # TRL would spread one process over every GPU.
        os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[
            0
        ]
    sys.exit(main())
