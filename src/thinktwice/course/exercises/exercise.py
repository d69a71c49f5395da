"""What an exercise is, and how answers to it are judged."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np


@dataclass(frozen=True, repr=False)
class Verdict:
    status: Literal["passed", "failed", "not attempted"]
    hint: str = ""

    @classmethod
    def of_error(cls, kind: str, message: str) -> Self:
        if kind == "NotImplementedError":
            return cls("not attempted", "Replace the `raise` line with your code.")
        return cls("failed", f"Your code raised {kind}: {' '.join(message.split()):.200}")

    def __repr__(self) -> str:
        return f"{self.status.capitalize()}. {self.hint}".strip()


@dataclass(frozen=True)
class Exercise:
    """`right` asks the library. Each of `mistakes` gives what a student who made it would get."""

    inputs: Sequence[tuple[Any, ...]]
    right: Callable[..., Any]
    mistakes: Mapping[str, Callable[..., Any]]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        """`answers` holds the student's result for each of the inputs."""
        pairs = list(zip(self.inputs, answers, strict=True))
        wrong = [
            (given, answer) for given, answer in pairs if not _same(answer, self.right(*given))
        ]
        if not wrong:
            return Verdict("passed")
        for hint, mistaken in self.mistakes.items():
            if all(_same(answer, mistaken(*given)) for given, answer in pairs):
                return Verdict("failed", hint)
        given, answer = wrong[0]
        expected = np.asarray(self.right(*given)).tolist()
        shown = " ".join(repr(answer).split())
        return Verdict("failed", f"For {given!r} you return {shown:.200}, not {expected!r}.")


def _same(answer: Any, expected: Any) -> bool:
    if expected is None or isinstance(expected, str):
        return isinstance(answer, type(expected)) and answer == expected
    try:
        ours, theirs = np.asarray(expected, dtype=float), np.asarray(answer, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        return False
    return ours.shape == theirs.shape and np.allclose(theirs, ours, atol=1e-5)
