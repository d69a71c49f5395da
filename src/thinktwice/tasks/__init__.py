"""Problems to put to a model: generated, from a benchmark, or from a user's file."""

from thinktwice.tasks.problem import Problem
from thinktwice.tasks.registry import load_task, task_names
from thinktwice.tasks.task import Task

__all__ = ["Problem", "Task", "load_task", "task_names"]
