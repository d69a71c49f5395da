"""The settings of ScPO."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from thinktwice.methods.settings.common import Several, Share, _holding
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

WRITE_A_PROBLEM = (
    "Here are some problems.\n\n{examples}\n\n"
    "Write one new problem that is about as hard. It must be complete in itself, and have one "
    "answer. Reply with the problem alone: do not solve it."
)


class Generation(Settings):
    """New problems, made afresh for each iteration from the seed questions."""

    problems: NonNegativeInt = 0  # How many to try for. Those that are not new get dropped.
    # Zebra puzzles are perturbed. Anything else is written by a model that is shown examples.
    by: Literal["prompting", "perturbing"] = "prompting"
    model: str | None = None  # The writer. By default, the model that is being trained.
    training: Training | None = None  # First teaches `model` to write, on the seed questions.
    shots: PositiveInt = 4
    template: Annotated[str, _holding("{examples}")] = WRITE_A_PROBLEM
    temperature: PositiveFloat = 1.0
    max_tokens: PositiveInt = 256
    # A problem is dropped if it has this share of its words, in order, in common with a held-out
    # question. Puzzles all read alike, so a perturbed one is dropped only as an exact copy.
    near_copy: Share = 0.8

    @model_validator(mode="after")
    def _has_a_pupil(self) -> Self:
        if self.training and not self.model:
            raise ValueError("`training` teaches a separate writer, so name its `model`")
        return self


class Reward(Settings):
    """A reward model: a sequence classifier as it is, or a language model to train into one."""

    model: str
    # The tasks that it knows. With `training`, it learns from their labelled train splits.
    tasks: tuple[str, ...] = ()
    training: Training | None = None
    questions: PositiveInt = 2000  # From each task.

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if self.training and not self.tasks:
            raise ValueError("`training` needs `tasks` to learn from")
        return self


class ScPO(Settings):
    # Where pairs come from: votes, labels, labels where there are any and else votes, or the
    # scores of a reward model.
    pairs_from: Literal["votes", "labels", "both", "reward"] = "votes"
    loss: Literal["scpo", "lmsi"] = "scpo"  # LMSI only imitates the majority's answers.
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
    # The paper keeps the epoch with the best dev accuracy, which takes labels.
    keep_epoch: Literal["last", "best-on-dev"] = "last"
    generation: Generation = Generation()
    reward: Reward | None = None
    # These change the cost, not the pairs.
    stop_early: bool = False  # Draw no more for a problem that cannot reach the threshold.
    piece: PositiveInt = 256  # Problems sampled between one save and the next.

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.pairs_from == "reward" and not self.reward:
            raise ValueError("Pairs from a reward model need `reward.model`")
        if self.loss == "lmsi" and self.pairs_from != "votes":
            raise ValueError("LMSI learns from votes, so leave `pairs_from` as it is")
        return self

    @property
    def generates(self) -> bool:
        """A new problem has no label, so it is no use where all pairs come from labels."""
        return self.generation.problems > 0 and self.pairs_from != "labels"
