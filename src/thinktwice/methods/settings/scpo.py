"""The settings of ScPO."""

from typing import Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from thinktwice.methods.settings.common import Several, Share
from thinktwice.settings import Settings
from thinktwice.training.settings import Training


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
