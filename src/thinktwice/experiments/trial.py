"""What a study is given to work with, and the rows that it writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LM, loading
from thinktwice.methods.settings import Prompting
from thinktwice.methods.solver import Attempt, Solver, is_labelled
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace
from thinktwice.tasks import Problem, Task, load_task

TRANSCRIPTS = 20  # Questions of an embedded task whose text is kept.


class Records(NamedTuple):
    results: list[Row]
    training: Sequence[Row] = ()
    trained: Any = None  # The model, for a user to keep.


class Procedure(NamedTuple):
    """How a study runs. Both functions take its case and a trial."""

    run: Callable[[Any, "Trial"], Records]
    # Runs before any long work, on a model that may have no weights.
    check: Callable[[Any, "Trial"], None] | None = None


@dataclass
class Trial:
    load: Callable[[], LM]  # Gives the model as it was before any training.
    task: Task
    prompting: Prompting
    split: str
    questions: int | None
    seed: int
    work: Workspace = field(default_factory=Workspace)
    for_user: bool = False  # A user's run keeps all its text.
    load_other: Callable[[str], LM] = loading.load  # For the case's other models, such as a judge.

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.load(), self.task, self.prompting)

    def on(self, task: str, **changes: Any) -> "Trial":
        """The same model, as it is now, on another task."""
        lm, other = self.solver.lm, load_task(task)
        work = self.work / f"on-{Path(other.name).name}"
        return replace(replace(self, load=lambda: lm, task=other, work=work), **changes)

    def training_runs(self, count: int) -> Iterator[tuple[int, Solver]]:
        """A seed and an untrained model for each run. Only one model is in memory at a time."""
        for number in range(count):
            if number:
                del self.solver
            yield self.seed + number, self.solver

    @cached_property
    def problems(self) -> list[Problem]:
        """The questions to evaluate on."""
        problems = self.solver.problems(self.split, self.questions, self.seed)
        if not problems:
            raise ThinktwiceError(f"The {self.split} split of {self.task.name!r} has no questions.")
        return problems

    def rows(self, name: str, compute: Callable[[Sequence[Problem]], list[Row]]) -> list[Row]:
        """Compute rows for all the questions, in pieces that survive an interruption."""
        return self.work.map(name, self.problems, compute)

    def row(self, problem: Problem, arm: str, **fields: Any) -> Row:
        row: Row = {"model": self.solver.lm.name, "task": self.task.name, "split": self.split}
        row |= {"seed": self.seed, "question": problem.id, "base": problem.base, "arm": arm}
        if self.keeps_text(problem):
            row["prompt"] = problem.question
        if self.for_user:
            row["gold"] = problem.gold_text
        return row | fields

    def answer_row(self, attempt: Attempt, arm: str, /, **fields: Any) -> Row:
        problem, sample = attempt.problem, attempt.sample
        outcome: str | None
        if is_labelled(self.task, problem):
            answer, outcome = attempt.grade.answer, attempt.grade.outcome
        else:
            unanswered = "cut_off" if sample.cut_off else "no_answer"
            answer, outcome = attempt.answer, unanswered if attempt.answer is None else None
        found = {"answer": answer, "outcome": outcome, "tokens": len(sample.token_ids)}
        text = {"response": sample.text} if self.keeps_text(problem) else {}
        return self.row(problem, arm, **found | text | fields)

    def keeps_text(self, problem: Problem) -> bool:
        return self.for_user or problem.base in self._transcribed

    @cached_property
    def _transcribed(self) -> set[str]:
        bases = list(dict.fromkeys(problem.base for problem in self.problems))
        return set(bases[:TRANSCRIPTS]) if self.task.embedded else set()
