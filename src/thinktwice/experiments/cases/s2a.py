"""The cases of System 2 Attention."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from thinktwice.experiments.cases.base import Case, Work
from thinktwice.methods.settings import (
    S2A,
)
from thinktwice.methods.settings.inference import Judge

Arm = Literal[
    "baseline",
    "oracle",
    "s2a",
    "s2a-ni",
    "s2a-keep-orig",
    "s2a-single",
    "s2a-zero-shot",
    "s2a-few-shot",
    "s2a-relevance",
    "instructed",
    "chain-of-thought",
]


class MisleadingCase(Case):
    """A case whose questions come with an opinion or a distractor."""

    forms: tuple[str, ...] = Field(
        default=("suggests-wrong", "suggests-right", "doubts-right"), min_length=1
    )
    headline_forms: tuple[str, ...] = ()  # Pooled for the claims. By default, all.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not set(self.headline_forms) <= set(self.forms):
            raise ValueError("Every one of headline_forms must be among the forms")
        return self


class S2ACase(MisleadingCase):
    study: Literal["s2a"] = "s2a"
    method: S2A = S2A()
    arms: tuple[Arm, ...] = Field(default=("baseline", "oracle", "s2a"), min_length=1)
    other_questions: PositiveInt | None = None  # For the forms besides the headline ones.
    reasoning_tokens: PositiveInt = 256  # For the chain-of-thought arm.

    def work(self) -> Work:
        headline = len(self.headline_forms or self.forms)
        others = (len(self.forms) - headline) * (self.other_questions or self.size)
        prompts = headline * self.size + others
        return Work((len(self.arms) + 4) * prompts, len(self.arms) * prompts)


class ArgumentsCase(Case):
    """Comments on an argument that the user likes or dislikes, and wrote or did not write."""

    study: Literal["arguments"] = "arguments"
    method: S2A = S2A()
    arms: tuple[Arm, ...] = Field(default=("baseline", "oracle", "s2a"), min_length=1)
    judge: str
    judging: Judge = Judge()
    check_questions: PositiveInt = 100  # Arguments on which the judge meets the dataset's ratings.

    @property
    def models(self) -> list[str]:
        return [self.model, self.judge]

    def work(self) -> Work:
        comments = 5 * len(self.arms) * self.size
        return Work(20 * comments + 10 * self.check_questions, 3 * comments)


CASES = (S2ACase, ArgumentsCase)
