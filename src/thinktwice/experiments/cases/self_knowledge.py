"""The cases of P(True) and P(IK)."""

from typing import Literal, Self

from pydantic import NonNegativeInt, PositiveInt, model_validator

from thinktwice.experiments.cases.base import Case, Work
from thinktwice.methods.settings import (
    PIK,
    PTrue,
)

Condition = Literal["fixed", "comparison", "few-shot"]


class PTrueCase(Case):
    study: Literal["p-true"] = "p-true"
    method: PTrue = PTrue()
    conditions: tuple[Condition, ...] = ("fixed", "comparison", "few-shot")
    headline: Condition = "few-shot"
    judged: PositiveInt = 1  # Of each question's samples.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.headline not in self.conditions:
            raise ValueError(
                f"The headline condition, {self.headline}, is not among the conditions"
            )
        if self.judged > self.method.samples:
            raise ValueError("judged cannot be more than method.samples")
        return self

    def work(self) -> Work:
        judgements = len(self.conditions) * self.judged * self.size
        return Work(self.size + 2 * judgements, self.method.samples * (self.size + judgements))


class PIKCase(Case):
    study: Literal["p-ik"] = "p-ik"
    method: PIK = PIK()
    train_questions: PositiveInt = 2000
    source_questions: NonNegativeInt = 0  # Also read P(IK) with a passage, on this many.

    @property
    def trains_model(self) -> bool:
        return self.method.model == "trained"

    def work(self) -> Work:
        total = self.size + self.train_questions
        passes = 3 * self.method.training.epochs * self.train_questions * self.trains_model
        return Work(2 * total + 6 * self.source_questions + passes, self.method.samples * total)


CASES = (PTrueCase, PIKCase)
