"""The cases of the sampling chapter."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from thinktwice.experiments.cases.base import Case, Work
from thinktwice.methods.settings import (
    Share,
    Voting,
)


class VoteCase(Case):
    study: Literal["vote"] = "vote"
    method: Voting = Voting()

    def work(self) -> Work:
        return Work(2 * self.size, (self.method.samples + 1) * self.size)


class SweepCase(Case):
    """Every sampler gets as many values as the others, so that none is better tuned."""

    study: Literal["sweep"] = "sweep"
    samples: PositiveInt = 4
    temperatures: tuple[PositiveFloat, ...] = Field(default=(0.7, 1.0, 1.5, 2.0, 3.0), min_length=1)
    top_k: tuple[PositiveInt, ...] = (20,)
    top_p: tuple[Share, ...] = (0.9,)
    min_p: tuple[Share, ...] = (0.1,)

    @model_validator(mode="after")
    def _is_fair(self) -> Self:
        if len(self.top_p) != len(self.min_p):
            raise ValueError("top_p and min_p need the same number of values, to be tuned equally")
        return self

    def work(self) -> Work:
        cells = len(self.temperatures) * (1 + len(self.top_k) + len(self.top_p) + len(self.min_p))
        return Work(cells * self.size, cells * self.samples * self.size)


CASES = (VoteCase, SweepCase)
