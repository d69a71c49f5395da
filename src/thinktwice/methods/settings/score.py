"""The settings of SCoRe and of its baselines."""

from typing import Annotated, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from thinktwice.methods.settings.common import Several
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

CORRECTION = (
    "Your answer may contain a mistake, perhaps from misreading the question. "
    "Fix it if so, then give the whole answer again in the same form."
)
Message = Annotated[str, Field(min_length=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Retrying(Settings):
    attempts: Several = 2
    correction: Message = CORRECTION  # What the model is told between them.


class SCoRe(Retrying):
    rollouts: Several = 8  # For each problem.
    temperature: PositiveFloat = 1.0
    alpha: NonNegativeFloat = 10.0
    beta1: NonNegativeFloat = 0.01
    beta2: NonNegativeFloat = 0.1
    stage1_steps: NonNegativeInt = 50
    stage2_steps: NonNegativeInt = 50
    training: Training = Training(learning_rate=5e-6, batch_size=8)  # Problems a step.
    target_kl: PositiveFloat | None = None  # If set, beta2 adapts to hold Stage I's KL near this.
    offline: Fraction = 0.0  # Stage II problems whose first attempts are the base model's.
    # The method has neither of these. They are here to be measured.
    discount: Fraction = 0.0  # How much of the next attempt's return an attempt gets in Stage II.
    similarity_penalty: NonNegativeFloat = 0.0  # What a copy of the last attempt costs there.

    @property
    def steps(self) -> int:
        """In all. Stage I runs once for each attempt after the first."""
        return (self.attempts - 1) * self.stage1_steps + self.stage2_steps

    @model_validator(mode="after")
    def _has_steps(self) -> Self:
        if self.training.steps or self.training.epochs != 1:
            raise ValueError("SCoRe's length is set by stage1_steps and stage2_steps")
        if not self.stage1_steps + self.stage2_steps:
            raise ValueError("At least one stage needs some steps")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.discount * self.alpha > 1:
            raise ValueError("discount × alpha above 1 would pay for failing the first attempt")
        if self.target_kl and not self.beta2:
            raise ValueError("target_kl scales beta2, which must start above 0")
        return self


class Imitation(Settings):
    """STaR and Pair-SFT."""

    rounds: PositiveInt = 3  # Of collecting and training.
    training: Training = Training(learning_rate=5e-6, batch_size=64)  # Traces a step.


class SelfRefine(Settings):
    critique: Message = (
        "Go through your answer and point out anything in it that is wrong. Do not rewrite it yet."
    )
    revise: Message = "Now use that review to give the whole answer again, in the same form."
