"""The settings of think-twice and of distilled S2A. No paper gives these."""

import math
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from thinktwice.methods.settings.common import Several, Share
from thinktwice.methods.settings.score import CORRECTION
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

FEWEST_LABELLED = 20
# "measured" takes the step only if it helped on the calibration questions.
Optional = Literal["never", "measured", "always"]


class LearnedConfidence(Settings):
    """A logistic regression from the signs in one numeric answer to whether it is right."""

    weights: dict[Literal["log-prob", "digits", "digit-mean", "new-number", "numbers-used"], float]
    bias: float
    usual: float  # Think-twice's accuracy without it. An answer likelier than that is good enough.


class ThinkTwice(Settings):
    # Before answering. "cued" rewrites a question if a sentence of it sounds like an opinion.
    opinions: Literal["never", "cued", "always"] = "cued"
    distractors: Optional = "measured"
    # The vote.
    greedy_first: bool = True
    samples: NonNegativeInt = 8  # The most that are drawn.
    temperature: PositiveFloat = 0.7
    # "digits" is "log-prob", but of the digits alone where the answer is a number or a formula.
    weights: Literal["equal", "log-prob", "digits", "p-true"] = "digits"
    learned: LearnedConfidence | None = None  # A calibration sets this, to use with "digits".
    softness: PositiveFloat = 0.1  # The temperature of the softmax from confidences to weights.
    judged: Literal["response", "answer"] = "response"  # What P(True) is shown.
    # When to stop. A limit of 1 or None turns its rule off.
    sure: Share = (
        0.5  # The model gives the leading answer, or its digits, more probability than this.
    )
    settled: Share = 0.65  # The leader is likelier than this to stay ahead.
    patience: Several | None = 4  # After this many answers, no two agree.
    # P(IK) is below this. At 0 it only informs the probability, and at None it is not read.
    hopeless: float | None = Field(default=0.0, ge=0, le=1)
    # After a vote that was not settled.
    retry: Optional = "measured"
    correction: str = Field(default=CORRECTION, min_length=1)
    # The probability, and when to abstain.
    calibration_questions: NonNegativeInt = 0
    calibration_split: str = "train"
    threshold: float = Field(default=0.5, ge=0, le=1)  # Replaced if there is an `error_rate`.
    error_rate: float | None = Field(default=None, gt=0, lt=1)  # Among the questions answered.
    risk: float = Field(default=0.1, gt=0, lt=1)  # The chance that the guarantee fails.

    @property
    def labels_needed(self) -> int:
        """With fewer, even a held-out half with no mistake would not certify the error rate."""
        if self.error_rate is None:
            return FEWEST_LABELLED
        flawless = math.ceil(math.log(self.risk) / math.log1p(-self.error_rate))
        return max(FEWEST_LABELLED, 2 * flawless)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not (self.greedy_first or self.samples):
            raise ValueError("With no greedy answer, samples must be 1 or more")
        wanted = self.calibration_questions or self.error_rate
        if wanted and self.calibration_questions < self.labels_needed:
            purpose = f"An error_rate of {self.error_rate:g}" if self.error_rate else "Calibration"
            raise ValueError(
                f"{purpose} needs calibration_questions of {self.labels_needed} or more"
            )
        return self


class DistilledS2A(Settings):
    temperature: PositiveFloat = 1.0  # Of the model's own guesses, which become the opinions.
    training: Training = Training(
        learning_rate=5e-4, batch_size=8, schedule="linear", warmup=0.1, lora_rank=16
    )
