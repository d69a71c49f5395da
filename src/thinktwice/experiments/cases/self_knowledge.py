"""The cases of P(True) and P(IK)."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from thinktwice.experiments.cases.base import Case, Work
from thinktwice.methods.settings import (
    PIK,
    Prompting,
    PTrue,
)
from thinktwice.settings import Settings

Condition = Literal["fixed", "comparison", "few-shot"]


class PTrueCase(Case):
    study: Literal["p-true"] = "p-true"
    method: PTrue = PTrue()
    conditions: tuple[Condition, ...] = ("fixed", "comparison", "few-shot")
    headline: Condition = "few-shot"
    judged: PositiveInt = 1  # Of each question's samples.
    other_questions: PositiveInt | None = None  # For the conditions besides the headline.
    given_questions: NonNegativeInt = 0  # Also judge the gold answer and a wrong one, on this many.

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
        others = (len(self.conditions) - 1) * (self.other_questions or self.size)
        judgements = self.judged * (self.size + others) + self.given_questions
        return Work(self.size + 2 * judgements, self.method.samples * (self.size + judgements))


class CalibrationCase(Case):
    """`prompting.shots` worked examples come before each question, in the same form."""

    study: Literal["calibration"] = "calibration"
    forms: tuple[Literal["lettered", "none-of-the-above", "true-false"], ...] = Field(
        default=("lettered", "none-of-the-above", "true-false"), min_length=1
    )
    train_questions: NonNegativeInt = 200  # To fit a temperature for the first form.

    def work(self) -> Work:
        return Work(3 * (len(self.forms) * self.size + self.train_questions), 0)


class Probe(Settings):
    """Questions of another task, on which a P(IK) head is read."""

    task: str
    questions: PositiveInt = 200
    train_questions: NonNegativeInt = 0  # How many of its own go into the mixture.
    prompting: Prompting | None = None  # By default, the case's.


class PIKCase(Case):
    study: Literal["p-ik"] = "p-ik"
    method: PIK = PIK()
    train_questions: PositiveInt = 2000
    source_questions: NonNegativeInt = 0  # Also read P(IK) with a passage, on this many.
    source_task: str | None = None  # Whose questions and passages those are, if not the case's.
    control_questions: PositiveInt | None = None  # How many also get an irrelevant passage.
    transfer: tuple[Probe, ...] = ()
    hints: Probe | None = None  # Its prompting is for drawing the wrong solutions.
    labels_from: str | None = None  # Also train a head on this other model's labels.
    by_token: tuple[str, ...] = ()  # Questions to read at every token.

    @property
    def models(self) -> list[str]:
        return [self.model, *filter(None, [self.labels_from])]

    @property
    def tasks(self) -> list[str]:
        probes = [*self.transfer, *filter(None, [self.hints])]
        return [self.task, *filter(None, [self.source_task]), *(probe.task for probe in probes)]

    @property
    def trains_model(self) -> bool:
        return self.method.model == "trained"

    def work(self) -> Work:
        probed = sum(probe.questions + probe.train_questions for probe in self.transfer)
        total = self.size + self.train_questions + probed
        passes = 3 * self.method.training.epochs * self.train_questions * self.trains_model
        return Work(2 * total + 6 * self.source_questions + passes, self.method.samples * total)


CASES = (CalibrationCase, PTrueCase, PIKCase)
