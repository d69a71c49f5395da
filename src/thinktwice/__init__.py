"""Can a language model tell when it is wrong, and do something about it?"""

import os
from typing import TYPE_CHECKING

from thinktwice.errors import ThinktwiceError
from thinktwice.lazy import exports

if TYPE_CHECKING:
    from thinktwice.experiments.reproduction import reproduce
    from thinktwice.experiments.user_ask import ask
    from thinktwice.experiments.user_eval import evaluate
    from thinktwice.experiments.user_train import train
    from thinktwice.grading import grade
    from thinktwice.lm import Raw, load
    from thinktwice.tasks import Problem, Task, load_task, read_problems

# TRL's trainers and the Hub client report their use unless told not to.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# By default torch's threads spin for milliseconds as they wait for each other, so one other busy
# program slows a run many times over. This takes effect only if torch is not imported yet.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

__version__ = "0.1.0"
__all__ = [
    "Problem",
    "Raw",
    "Task",
    "ThinktwiceError",
    "ask",
    "evaluate",
    "grade",
    "load",
    "load_task",
    "read_problems",
    "reproduce",
    "train",
]
__getattr__ = exports(
    __name__,
    {
        "experiments.reproduction": ["reproduce"],
        "experiments.user_ask": ["ask"],
        "experiments.user_eval": ["evaluate"],
        "experiments.user_train": ["train"],
        "grading": ["grade"],
        "lm": ["Raw", "load"],
        "tasks": ["Problem", "Task", "load_task", "read_problems"],
    },
)
