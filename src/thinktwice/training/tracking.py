"""Where training curves go, when `report_to` asks for them."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.runs.run import lasting
from thinktwice.training.settings import Training


def check_trackers(training: Training) -> None:
    for name in training.report_to:
        if not find_spec(name):
            raise ThinktwiceError(f"To report to {name}, run `pip install {name}`.")


def tracker_arguments(training: Training, checkpoint: Path | None) -> dict[str, Any]:
    """For `TrainingArguments`. In a run, the curves outlast the checkpoints."""
    if not training.report_to:
        return {"report_to": []}
    kept = checkpoint and lasting(checkpoint, "curves")
    folder = kept or Path(f"{checkpoint}-curves" if checkpoint else "curves")
    return {
        "report_to": list(training.report_to),
        "output_dir": str(folder),
        "project": "thinktwice",
        "run_name": "-".join(folder.parts[-5:]).rpartition("curves-")[2],
    }


def finish_tracking(training: Training) -> None:
    """transformers leaves this run open, and the next trainer's curve would be drawn over it."""
    if "wandb" in training.report_to and "wandb" in sys.modules:
        sys.modules["wandb"].finish()
