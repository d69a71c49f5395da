"""Run every trainer, alone or under torch.distributed.run, and save what each process ends with."""

import os
import sys
from pathlib import Path

from safetensors.torch import save_file
from training import rig

CASES = {
    "full": {},
    "lora": {"lora_rank": 2, "activation_checkpointing": True},
    "uneven": {"batch_size": 3, "micro_tokens": 1},
    "idle": {"batch_size": 1},  # The second process never has anything to learn from.
}


def run_all(folder):
    results = {}
    for name, job in rig.JOBS.items():
        for case, options in CASES.items():
            lm, key = rig.small_lm(), f"{name}-{case}"
            with rig.recorded_gradients(lm) as steps:
                history = job(lm, folder / key, weight_decay=0.1, max_grad_norm=0, **options)
            results[f"{key}/gradient"] = rig.flat(steps[0])
            results[f"{key}/weights"] = rig.flat(rig.weights(lm))
            results[f"{key}/loss"] = rig.flat(steps[0]).new_tensor([r["loss"] for r in history])
    return results


if __name__ == "__main__":
    out = Path(sys.argv[1])
    save_file(run_all(out), out / f"rank-{os.environ['RANK']}.safetensors")
