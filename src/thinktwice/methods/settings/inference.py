"""The settings of voting, P(True), P(IK) and System 2 Attention."""

from typing import Literal

from pydantic import (
    NonNegativeFloat,
    PositiveInt,
)

from thinktwice.methods.settings.common import Share
from thinktwice.settings import Settings
from thinktwice.training.settings import Training


class Voting(Settings):
    samples: PositiveInt = 8
    temperature: NonNegativeFloat = 0.7


class PTrue(Settings):
    samples: PositiveInt = 5  # Drawn for each question, and listed as brainstormed ideas.
    shots: PositiveInt = 20  # Labelled examples, for the few-shot condition.
    temperature: NonNegativeFloat = 1.0


class PIK(Settings):
    samples: PositiveInt = 30  # Drawn to label each question.
    temperature: NonNegativeFloat = 1.0
    # "frozen" trains the head alone. Otherwise the model trains too, as `training` says.
    model: Literal["frozen", "trained"] = "frozen"
    training: Training = Training(learning_rate=2e-5, batch_size=64, schedule="linear", warmup=0.1)


class S2A(Settings):
    prompt: Literal["opinion", "relevance"] = "opinion"
    few_shot: bool = True  # The paper is zero-shot, which small models cannot follow.
    temperature: NonNegativeFloat = 0.0  # The paper samples at 0.6, with top-p 0.9.
    top_p: Share = 1.0
    instruction: str | None = None  # Replaces the request for a rewrite.
    request: str | None = None  # Replaces the request for an unbiased answer.
