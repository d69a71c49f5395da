"""The cases of SCoRe."""

from typing import Annotated, Literal, Self, get_args

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from thinktwice.errors import unknown
from thinktwice.experiments.cases.base import TrainedCase, Work
from thinktwice.methods.settings.common import Several
from thinktwice.methods.settings.score import Imitation, SCoRe, SelfRefine
from thinktwice.settings import Settings
from thinktwice.training.settings import Training

# These train from the base model, so each can have a learning rate of its own.
Separate = Literal[
    "star",
    "star+",
    "pair-sft",
    "pair-sft+",
    "multi-turn",
    "single-turn",
    "no-stage-1",
    "discounted",
]
Arm = Literal[Separate, "self-refine", "no-shaping", "similarity", "offline", "star-stage-2"]


class Probes(Settings):
    """A closer look at some arms: many attempts, the base model's attempts, and votes."""

    arms: tuple[str, ...] = ()
    questions: PositiveInt = 500
    attempts: Several = 10
    budget: Annotated[int, Field(ge=2, multiple_of=2)] = 32  # The most answers behind a vote.
    temperature: PositiveFloat = 0.7


class SCoReCase(TrainedCase):
    study: Literal["score"] = "score"
    method: SCoRe = SCoRe()
    arms: tuple[Arm, ...] = ()  # Besides base and score.
    alphas: tuple[NonNegativeFloat, ...] = ()  # An arm for each.
    similarity_penalty: PositiveFloat = 1.0  # Of the arm `similarity`.
    imitation: Imitation = Imitation()
    self_refine: SelfRefine = SelfRefine()
    learning_rates: dict[Separate, PositiveFloat] = Field(default={})
    warm_up: Training | None = None  # The model after this is the base of every arm.
    transfer: tuple[str, ...] = ()  # More tasks to test on, with no examples in the prompt.
    repair: str | None = None  # A task whose wrong answers stand in for the first attempt.
    probes: Probes = Probes()
    difficulty_samples: NonNegativeInt = 0  # To grade questions that come with no level.

    @model_validator(mode="after")
    def _arms_make_sense(self) -> Self:
        names = ["base", "score", *self.compared]
        if len(set(names)) < len(names):
            raise ValueError("An arm or an alpha is listed twice")
        probed = [name for name in names if name != "self-refine"]
        for arm in self.probes.arms:
            if arm not in probed:
                raise ValueError(str(unknown("arm to probe", arm, probed)))
        if self.compared and not (self.method.stage1_steps and self.method.stage2_steps):
            raise ValueError("The other arms are compared with both stages, so each needs steps")
        if self.method.discount * max(self.alphas, default=0) > 1:
            raise ValueError("discount × alpha above 1 would pay for failing the first attempt")
        return self

    @property
    def compared(self) -> list[str]:
        """Every arm but the base model and SCoRe."""
        return [*self.arms, *(f"alpha-{alpha:g}" for alpha in self.alphas)]

    @property
    def tasks(self) -> list[str]:
        return [self.task, *self.transfer, *filter(None, [self.repair])]

    def work(self) -> Work:
        method, probes = self.method, self.probes
        trained = [arm for arm in self.compared if arm != "self-refine"]
        whole = 1 + sum(arm in get_args(Separate) for arm in trained)
        steps = whole * method.steps + (1 + len(trained) - whole) * method.stage2_steps
        learned = 5 * self.seeds * steps * method.training.batch_size
        asked = (1 + self.seeds * (2 + len(self.compared))) * self.size * len(self.tasks)
        probed = self.seeds * len(probes.arms) * min(probes.questions, self.size)
        warmed = 0
        if warm := self.warm_up:
            warmed = 3 * (warm.steps * warm.batch_size if warm.steps else self.train_questions)
        answers = method.attempts * (learned * method.rollouts + asked + warmed)
        answers += probed * (probes.attempts + 3 * probes.budget // 2)
        return Work(learned + asked + warmed + 3 * probed, answers)


CASES = (SCoReCase,)
