"""Find a task by its name."""

from importlib import import_module
from pathlib import Path

from thinktwice.errors import unknown
from thinktwice.grading import Kind
from thinktwice.tasks.task import Task

# A task's module is imported when the task is loaded. Its function has the task's name.
_MODULES = {
    "big-cities": "places",
    "capitals": "places",
    "cities": "places",
    "arithmetic": "arithmetic",
    "countdown": "countdown",
    "word-problems": "word_problems",
    "word-problems-distracted": "word_problems",
    "zebra": "zebra",
    "signs": "pocket",
    "totals": "pocket",
}


def task_names() -> list[str]:
    """Every name that `load_task` knows."""
    return sorted(_MODULES)


def load_task(
    source: str | Path,
    *,
    kind: Kind | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
) -> Task:
    """Load a task by name."""
    name = str(source)
    if name not in _MODULES:
        raise unknown("task", name, task_names())
    module = import_module(f"thinktwice.tasks.{_MODULES[name]}")
    return getattr(module, name.replace("-", "_"))()
