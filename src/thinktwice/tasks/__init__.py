"""Problems to put to a model: generated, from a benchmark, or from a user's file."""

from thinktwice.tasks.problem import Problem
from thinktwice.tasks.registry import load_task, task_names
from thinktwice.tasks.task import Task
from thinktwice.tasks.userdata.load import read_problems

__all__ = ["Problem", "Task", "load_task", "read_problems", "task_names"]
