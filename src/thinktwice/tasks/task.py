"""A named set of problems, its splits, and how its answers are graded."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from typing import Any, Self

from thinktwice import grading
from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.grading import KINDS, Grade, Kind
from thinktwice.tasks.kinds import infer_kind
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import Split, digest, partition, question_key, shuffled, wording

Grader = Callable[[str, Problem], bool | Grade]


@dataclass(frozen=True)
class Task:
    """Problems in named splits. `split in task.splits` says whether it has one."""

    name: str
    kind: Kind
    splits: Mapping[str, Split] = field(repr=False)
    embedded: bool = False  # Its text may be kept in records.
    checksums: Mapping[str, str] = field(default_factory=dict)  # Source file to sha256.
    instruction: str | None = None  # The form that an answer must take.
    grader: Grader | None = None  # Replaces the grader of `kind`.

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of answer", self.kind, KINDS)

    @classmethod
    def from_problems(
        cls,
        problems: Iterable[Problem],
        name: str = "custom",
        kind: Kind | None = None,
        **fields: Any,
    ) -> Self:
        """A task with the splits train, dev, test and all, which depend on the questions alone."""
        problems = with_ids(problems)
        if not problems:
            raise ThinktwiceError(f"Task {name!r} has no problems.")
        parts = partition(problems) | {"all": problems}
        splits = {split: shuffled(part) for split, part in parts.items() if part}
        return cls(name, kind or infer_kind(problems), splits, **fields)

    def problems(
        self, split: str = "test", limit: int | None = None, seed: int = 0
    ) -> list[Problem]:
        """A split in seeded order, so that a smaller limit gives a prefix of a larger one.

        `limit` counts base questions: each brings all its variants.
        """
        if split not in self.splits:
            use = "is for evaluation only and " if split == "train" else ""
            raise ThinktwiceError(
                f"Task {self.name!r} {use}has no {split!r} split. It has: {', '.join(self.splits)}."
            )
        if limit is not None and limit < 0:
            raise ThinktwiceError(f"The limit on questions cannot be negative; got {limit}.")
        groups = groupby(self.splits[split](seed), key=lambda problem: problem.base)
        return [problem for _, variants in islice(groups, limit) for problem in variants]

    def grade(self, problem: Problem, response: str, cut_off: bool = False) -> Grade:
        """Judge a response. `cut_off` says that it ran into the token limit."""
        if self.grader is not None:
            verdict = self.grader(response, problem)
            if isinstance(verdict, Grade):
                # A grader is not told of the cut, and may have judged unfinished working.
                return Grade("cut_off") if cut_off and not verdict.correct else verdict
            answer = grading.extract(response, self.kind, cut_off=cut_off, choices=problem.choices)
            return verdict_grade(bool(verdict), answer, cut_off)
        if problem.answer is None:
            raise ThinktwiceError(
                f"Task {self.name!r} has no answer to grade against for {problem.question[:60]!r}."
            )
        return grading.grade(
            response, problem.answer, self.kind, cut_off=cut_off, choices=problem.choices
        )


def verdict_grade(right: bool, answer: str | None, cut_off: bool = False) -> Grade:
    """The grade for a yes-or-no verdict on a response whose answer was `answer`."""
    if right:
        return Grade("right", answer, 1.0)
    if answer is None:
        return Grade("cut_off" if cut_off else "no_answer", None, 0.0)
    return Grade("wrong", answer, 0.0)


def with_ids(problems: Iterable[Problem]) -> list[Problem]:
    """Give each problem that lacks an id one made from its question, not from its position."""
    copies: Counter[str] = Counter()
    named = []
    for problem in problems:
        if not problem.id:
            stem = digest(question_key(problem.question))
            copies[stem] += 1
            base = problem.base or digest(wording(problem))
            suffix = f"-{copies[stem]}" if copies[stem] > 1 else ""
            problem = replace(problem, id=stem + suffix, base=base)
        named.append(problem)
    for name, count in Counter(problem.id for problem in named).items():
        if count > 1:
            raise ThinktwiceError(f"{count} problems have the id {name!r}; ids must be unique.")
    return named
