"""Work out what a user means by the name of some data, and load it."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.grading import Kind
from thinktwice.tasks.benchmarks.catalogue import BENCHMARKS
from thinktwice.tasks.task import Task
from thinktwice.tasks.userdata.formats import READERS
from thinktwice.tasks.userdata.load import file_task, hub_task

# Each embedded task's module, imported when it is loaded. The function has the task's name.
_EMBEDDED = {
    "arithmetic": "arithmetic",
    "big-cities": "places",
    "capitals": "places",
    "cities": "places",
    "countdown": "countdown",
    "signs": "pocket",
    "totals": "pocket",
    "two-sum": "two_sum",
    "word-problems": "word_problems",
    "word-problems-distracted": "word_problems",
    "zebra": "zebra",
    "zebra-compact": "zebra_compact",
}
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]+)?")


def task_names() -> list[str]:
    """The embedded tasks and the benchmarks."""
    return sorted([*_EMBEDDED, *BENCHMARKS])


def load_task(
    source: str | Path,
    *,
    kind: Kind | None = None,
    question_column: str | None = None,
    answer_column: str | None = None,
) -> Task:
    """Load a task by name, a file, or a Hub dataset given as `owner/name[:config]`.

    `hub:NAME`, or a benchmark's own Hub id, reads it from the Hub rather than from pinned files.
    """
    name = _benchmark_on_hub(str(source)) or str(source)
    if isinstance(source, str) and (name.lower() in task_names() or name.startswith("hub:")):
        if question_column or answer_column:
            raise ThinktwiceError(f"{source!r} is a built-in task, so it takes no column names.")
        task = _named_task(name.lower())
        return replace(task, kind=kind) if kind else task

    path = Path(source).expanduser()
    if isinstance(source, Path) or path.suffix.lower() in READERS or path.is_file():
        return file_task(path, kind, question_column, answer_column)
    if _HUB_ID.fullmatch(name) and not path.exists():
        return hub_task(name, kind, question_column, answer_column)
    if len(path.parts) > 1:
        return file_task(path, kind, question_column, answer_column)
    raise unknown("task", name, task_names())


def _benchmark_on_hub(source: str) -> str | None:
    names = [name for name, benchmark in BENCHMARKS.items() if benchmark.hub_id == source]
    if len(names) > 1:
        options = " or ".join(f"'hub:{name}'" for name in names)
        raise ThinktwiceError(f"{source!r} holds several tasks. Choose {options}.")
    return f"hub:{names[0]}" if names else None


def _named_task(source: str) -> Task:
    if source in _EMBEDDED:
        module = import_module(f"thinktwice.tasks.{_EMBEDDED[source]}")
        return getattr(module, source.replace("-", "_"))()
    name = source.removeprefix("hub:")
    if name not in BENCHMARKS:
        raise unknown("benchmark", name, BENCHMARKS)
    return BENCHMARKS[name].load(name, from_hub=name != source)
