"""The settings of SCoRe."""

from typing import Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from thinktwice.methods.settings.common import Several
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

CORRECTION = (
    "Your answer may contain a mistake, perhaps from misreading the question. "
    "Fix it if so, then give the whole answer again in the same form."
)


class Retrying(Settings):
    attempts: Several = 2
    correction: str = Field(
        default=CORRECTION, min_length=1
    )  # What the model is told between them.


class SCoRe(Retrying):
    rollouts: Several = 8  # For each problem.
    temperature: PositiveFloat = 1.0
    alpha: NonNegativeFloat = 10.0
    beta1: NonNegativeFloat = 0.01
    beta2: NonNegativeFloat = 0.1
    stage1_steps: NonNegativeInt = 50
    stage2_steps: NonNegativeInt = 50
    training: Training = Training(learning_rate=5e-6, batch_size=8)  # Problems a step.

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        if self.training.steps or self.training.epochs != 1:
            raise ValueError("SCoRe's length is set by stage1_steps and stage2_steps")
        if not self.stage1_steps + self.stage2_steps:
            raise ValueError("At least one stage needs some steps")
        return self
