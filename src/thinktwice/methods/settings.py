"""Each method's settings. Where a paper gives a value, that is the default."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from thinktwice.settings import Settings
from thinktwice.training.settings import Training

Share = Annotated[float, Field(gt=0, le=1)]
Several = Annotated[int, Field(ge=2)]


def _holding(slot: str) -> AfterValidator:
    def check(template: str) -> str:
        if slot not in template:
            raise ValueError(f"The template must contain {slot}")
        return template

    return AfterValidator(check)


CORRECTION = (
    "Your answer may contain a mistake, perhaps from misreading the question. "
    "Fix it if so, then give the whole answer again in the same form."
)
POCKET_TRAINING = Training(
    learning_rate=3e-3, batch_size=64, steps=3600, schedule="linear", warmup=0.03, weight_decay=0.05
)


class Prompting(Settings):
    """How a question is put to the model."""

    # "page" is plain Question:/Answer: text. "auto" is chat if the model has a template.
    style: Literal["auto", "chat", "page"] = "auto"
    shots: NonNegativeInt = 0  # Worked examples from the train split.
    shots_from: str | None = None  # Another task to take them from.
    template: Annotated[str, _holding("{question}")] | None = None
    max_tokens: PositiveInt | None = None  # By default, what suits the kind of answer.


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


class ScPO(Settings):
    # Where pairs come from: votes, labels, or labels where there are any and else votes.
    pairs_from: Literal["votes", "labels", "both"] = "votes"
    weighted: bool = True
    samples: Several = 8
    hot_samples: NonNegativeInt = 8  # Drawn only where all samples agree.
    temperature: PositiveFloat = 0.7
    hot_temperature: PositiveFloat = 1.2
    top_p: Share = 0.9
    # One iteration for each: the share of the votes that the top answer needs.
    thresholds: tuple[Share, ...] = Field(default=(0.5, 0.7), min_length=1)
    min_pairs: PositiveInt = 8
    beta: PositiveFloat = 0.5
    alpha: NonNegativeFloat = 1.0
    training: Training = Training(learning_rate=5e-6, batch_size=16, epochs=2, schedule="cosine")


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
