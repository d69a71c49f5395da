"""What the settings of every method draw on."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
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
