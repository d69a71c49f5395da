"""The cases of System 2 Attention."""

from typing import Literal, Self

from pydantic import Field, model_validator

from thinktwice.experiments.cases.base import Case, Work
from thinktwice.methods.settings import (
    S2A,
)

Arm = Literal["baseline", "oracle", "s2a", "s2a-ni", "s2a-keep-orig", "instructed"]


class S2ACase(Case):
    study: Literal["s2a"] = "s2a"
    method: S2A = S2A()
    arms: tuple[Arm, ...] = Field(default=("baseline", "oracle", "s2a"), min_length=1)
    forms: tuple[str, ...] = Field(
        default=("suggests-wrong", "suggests-right", "doubts-right"), min_length=1
    )
    headline_forms: tuple[str, ...] = ()  # Pooled for the claims. By default, all.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not set(self.headline_forms) <= set(self.forms):
            raise ValueError("Every one of headline_forms must be among the forms")
        return self

    def work(self) -> Work:
        prompts = len(self.forms) * self.size
        return Work((len(self.arms) + 4) * prompts, len(self.arms) * prompts)


CASES = (S2ACase,)
