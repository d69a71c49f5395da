"""The cases that go beyond the papers."""

import itertools
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from thinktwice.experiments.cases.base import Case, TrainedCase, Work
from thinktwice.experiments.cases.s2a import MisleadingCase
from thinktwice.methods.settings import DistilledS2A, ThinkTwice

VOTES = 16  # The size of the vote that the claims are measured against.
USUAL_ANSWERS = 4  # That think-twice gives a question.


class ThinkTwiceCase(Case):
    study: Literal["think-twice"] = "think-twice"
    method: ThinkTwice = ThinkTwice()
    head_questions: NonNegativeInt = 0  # Further training questions, to fit a P(IK) head on.
    forms: tuple[str, ...] = ()  # Each question is put in one of these, or is left "clean".
    # The baselines' own settings. At 0.75 or less, Adaptive-Consistency stops after one sample.
    adaptive: tuple[Annotated[float, Field(gt=0.75, lt=1)], ...] = (0.8, 0.9, 0.95)
    cisc: tuple[PositiveFloat, ...] = (0.1, 1.0)
    # These arms need more from the model, so they see only the first questions.
    compared_questions: NonNegativeInt | None = None  # For all but greedy. None is every question.
    extra_questions: NonNegativeInt = 0  # For CISC, and for think-twice with each extra step.
    extra_steps: tuple[Literal["p-true", "retry", "distractors"], ...] = ("p-true", "retry")
    wide_questions: NonNegativeInt = 0  # For a vote of twice the size.
    sweep: dict[str, tuple[Any, ...]] = Field(default={})  # Values of settings, for a dev split.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if 0 < self.head_questions < 8:
            raise ValueError("A P(IK) head needs 8 or more head_questions")
        for changes in self.swept():
            self.method.replace(**changes)
        return self

    def swept(self) -> list[dict[str, Any]]:
        """Every combination of the sweep's values."""
        cells = itertools.product(*self.sweep.values()) if self.sweep else ()
        return [dict(zip(self.sweep, cell, strict=True)) for cell in cells]

    def work(self) -> Work:
        learned = USUAL_ANSWERS * self.method.calibration_questions + self.head_questions
        limit = self.compared_questions
        compared = self.size if limit is None else min(limit, self.size)
        extra, wide = (min(n, compared) for n in (self.extra_questions, self.wide_questions))
        answers = compared + VOTES * (compared + wide) + learned
        answers += USUAL_ANSWERS * (extra + self.size - compared)
        return Work(2 * self.size + learned + VOTES * extra, answers)


class DistilledCase(MisleadingCase, TrainedCase):
    study: Literal["distilled-s2a"] = "distilled-s2a"
    method: DistilledS2A = DistilledS2A()

    def work(self) -> Work:
        tested = (len(self.forms) + 1) * self.size * (2 + self.seeds)
        passes = self.seeds * self.train_questions * (4 + 3 * self.method.training.epochs)
        return Work(2 * (tested + passes), tested + passes)


CASES = (ThinkTwiceCase, DistilledCase)
