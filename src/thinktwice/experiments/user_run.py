"""What `eval` and `train` share: the user's model and data, a run folder and a summary."""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinktwice import ranks
from thinktwice.grading import Kind
from thinktwice.lm import sources
from thinktwice.runs import Run
from thinktwice.runs.workspace import Workspace
from thinktwice.settings import Settings
from thinktwice.tasks import Problem, Task, load_task
from thinktwice.tasks.task import Grader

if TYPE_CHECKING:
    import pandas as pd

    from thinktwice.experiments.trial import Trial
    from thinktwice.lm import LM

Data = str | Path | Task | Iterable[Problem]
Options = Settings | Mapping[str, Any] | None


@dataclass(frozen=True)
class Result:
    """A finished run. Printing it gives the summary."""

    folder: Path
    summary: list[str]

    @classmethod
    def of(cls, folder: str | Path) -> "Result":
        from thinktwice.report.api import build_and_summarise

        return cls(Path(folder), ranks.first(lambda: build_and_summarise(folder)[1]))

    @property
    def questions(self) -> "pd.DataFrame":
        """A row for each question, as in questions.csv."""
        import pandas as pd

        return pd.read_csv(
            self.folder / "questions.csv",
            dtype={"id": str, "gold": str},
            keep_default_na=False,
            na_values=[""],
        )

    def __str__(self) -> str:
        return "\n".join([*self.summary, f"Report: {self.folder / 'index.html'}"])


def as_task(data: Data, kind: Kind | None, grader: Grader | None) -> Task:
    if isinstance(data, str | Path):
        task = load_task(data, kind=kind)
    else:
        task = data if isinstance(data, Task) else Task.from_problems(data, kind=kind)
    return replace(task, kind=kind or task.kind, grader=grader or task.grader)


def as_values(options: Options) -> dict[str, Any]:
    return (
        options.model_dump(exclude_unset=True)
        if isinstance(options, Settings)
        else dict(options or {})
    )


def model_name(model: "str | Path | LM") -> str:
    """Also checks that a model of this name exists."""
    if not isinstance(model, str | Path):
        return model.name
    sources.check_model(str(model))
    return sources.public_name(str(model))


def loader(model: "str | Path | LM", dtype: str, weights: bool = True) -> "Callable[[], LM]":
    from thinktwice.lm.loading import load
    from thinktwice.lm.outline import outline

    if not isinstance(model, str | Path):
        return lambda: model
    return functools.partial(load if weights else outline, model, dtype)


@contextmanager
def open_run(
    out: str | Path, asked: dict[str, Any], model: "str | Path | LM", checked: "Trial"
) -> Iterator[tuple[Run, "Trial"]]:
    """Open the folder, unless its work was done with other weights, questions or grading.

    Yields the run, and the trial that was checked, now with weights and a place for its work.
    """
    from thinktwice.experiments.studies import environment

    task = checked.task
    settings = {**asked, "data": task.name, "prompting": checked.prompting}
    with Run.open(out, settings, environment()) as run:
        weights = ranks.first(lambda: _weights_digest(model))
        run.note_source("models", asked["model"], weights)
        run.note_source("data", task.name, dict(task.checksums) or _digest(_contents(checked)))
        run.note_source("data", "grader", _grader_digest(task))
        work = Workspace(run.work_dir(asked["command"]))
        yield run, replace(checked, load=loader(model, asked["dtype"]), work=work, for_user=True)


def _contents(trial: "Trial") -> Iterator[object]:
    problems = (
        trial.problems
        if trial.task.embedded
        else [problem for split in trial.task.splits for problem in trial.task.problems(split)]
    )
    return ((problem.question, problem.answer) for problem in problems)


def _grader_digest(task: Task) -> str:
    if task.grader is None:
        return task.kind
    code = getattr(task.grader, "__code__", None)
    if code is None:
        return _digest([task.grader])
    constants = [c for c in code.co_consts if isinstance(c, str | int | float | tuple)]
    return _digest([code.co_code, code.co_names, *constants])


def _weights_digest(lm: Any) -> str:
    if isinstance(lm, str | Path):
        return sources.fingerprint(str(lm))
    if not hasattr(lm, "model"):
        return sources.ELSEWHERE
    return _digest(f"{weight.detach().float().sum():.6e}" for weight in lm.model.parameters())


def _digest(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(repr(item).encode())
    return digest.hexdigest()
