"""The optimiser's settings, which every trained method has."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from thinktwice.runs.settings import FREE
from thinktwice.settings import Settings

Trackers = tuple[Literal["tensorboard", "wandb", "trackio"], ...]


class Training(Settings):
    learning_rate: PositiveFloat = 1e-5
    batch_size: PositiveInt = 16  # Examples a step, over all processes.
    epochs: PositiveInt = 1
    steps: PositiveInt | None = None  # If set, this replaces `epochs`.
    schedule: Literal["constant", "cosine", "linear"] = "constant"
    warmup: float = Field(default=0.0, ge=0, lt=1)  # As a share of the steps.
    weight_decay: NonNegativeFloat = 0.0
    max_grad_norm: NonNegativeFloat = 1.0  # 0 turns clipping off.
    lora_rank: NonNegativeInt = 0  # 0 trains every weight.
    # These change speed and memory, not the result.
    micro_tokens: PositiveInt | None = None  # Distinct tokens in one backward pass.
    activation_checkpointing: bool = False
    checkpoint_seconds: NonNegativeFloat = 120.0
    report_to: Trackers = ()

    def recipe(self) -> dict[str, Any]:
        """The settings that decide the result."""
        return self.model_dump(exclude=set(FREE))
