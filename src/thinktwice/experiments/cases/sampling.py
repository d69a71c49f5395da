"""The cases of the sampling chapter."""

from typing import Annotated, Any, Literal, Self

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
    uncut: bool = True  # Also sample with temperature alone.

    @model_validator(mode="after")
    def _is_fair(self) -> Self:
        if len(self.top_p) != len(self.min_p):
            raise ValueError("top_p and min_p need the same number of values, to be tuned equally")
        return self

    def cells(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """How each sampler is named in the records, and its settings."""
        cuts: list[tuple[str, Any]] = [("temperature", None)] * self.uncut
        cuts += [(name, x) for name in ("top_k", "top_p", "min_p") for x in getattr(self, name)]
        return [
            (
                {"arm": name.replace("_", "-"), "temperature": temperature, "value": value},
                {name: value, "temperature": temperature},
            )
            for temperature in self.temperatures
            for name, value in cuts
        ]

    def work(self) -> Work:
        cells = len(self.cells())
        return Work(cells * self.size, cells * self.samples * self.size)


class NextTokenCase(SweepCase):
    """The distributions themselves, at the first token of each answer."""

    study: Literal["next-token"] = "next-token"  # type: ignore[assignment]

    def work(self) -> Work:
        return Work((1 + self.prompting.shots) * self.size, 0)


class CascadeCase(Case):
    study: Literal["cascade"] = "cascade"
    # Where a token is forced, as shares of the greedy answer's length.
    positions: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = Field(
        default=(0.1, 0.5), min_length=1
    )

    def work(self) -> Work:
        return Work(3 * self.size, (2 + 2 * len(self.positions)) * self.size)


CASES = (VoteCase, SweepCase, NextTokenCase, CascadeCase)
