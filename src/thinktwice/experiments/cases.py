"""What a profile can ask for. A case is one study of one model on one task."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from thinktwice.methods.settings import (
    PIK,
    S2A,
    Prompting,
    PTrue,
    SCoRe,
    ScPO,
    Share,
    Voting,
)
from thinktwice.settings import Settings


class Work(NamedTuple):
    """A rough count of what goes through the model. A backward pass counts as two more."""

    questions: float
    answers: float


class Case(Settings):
    study: str
    model: str
    task: str
    primary: bool = False  # Targets are judged on the primary rows of the ledger.
    questions: PositiveInt | None = None  # To evaluate on. By default, the whole split.
    prompting: Prompting = Prompting()

    @property
    def size(self) -> int:
        return self.questions or 1000

    @property
    def trains_model(self) -> bool:
        return False

    def work(self) -> Work:
        raise NotImplementedError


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

    @model_validator(mode="after")
    def _is_fair(self) -> Self:
        if len(self.top_p) != len(self.min_p):
            raise ValueError("top_p and min_p need the same number of values, to be tuned equally")
        return self

    def work(self) -> Work:
        cells = len(self.temperatures) * (1 + len(self.top_k) + len(self.top_p) + len(self.min_p))
        return Work(cells * self.size, cells * self.samples * self.size)


Condition = Literal["fixed", "comparison", "few-shot"]


class PTrueCase(Case):
    study: Literal["p-true"] = "p-true"
    method: PTrue = PTrue()
    conditions: tuple[Condition, ...] = ("fixed", "comparison", "few-shot")
    headline: Condition = "few-shot"
    judged: PositiveInt = 1  # Of each question's samples.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.headline not in self.conditions:
            raise ValueError(
                f"The headline condition, {self.headline}, is not among the conditions"
            )
        if self.judged > self.method.samples:
            raise ValueError("judged cannot be more than method.samples")
        return self

    def work(self) -> Work:
        judgements = len(self.conditions) * self.judged * self.size
        return Work(self.size + 2 * judgements, self.method.samples * (self.size + judgements))


class PIKCase(Case):
    study: Literal["p-ik"] = "p-ik"
    method: PIK = PIK()
    train_questions: PositiveInt = 2000
    source_questions: NonNegativeInt = 0  # Also read P(IK) with a passage, on this many.

    @property
    def trains_model(self) -> bool:
        return self.method.model == "trained"

    def work(self) -> Work:
        total = self.size + self.train_questions
        passes = 3 * self.method.training.epochs * self.train_questions * self.trains_model
        return Work(2 * total + 6 * self.source_questions + passes, self.method.samples * total)


Arm = Literal["baseline", "oracle", "s2a", "s2a-ni", "s2a-keep-orig", "instructed"]


class S2ACase(Case):
    study: Literal["s2a"] = "s2a"
    method: S2A = S2A()
    arms: tuple[Arm, ...] = Field(default=("baseline", "oracle", "s2a"), min_length=1)
    forms: tuple[str, ...] = Field(
        default=("suggests-wrong", "suggests-right", "doubts-right"), min_length=1
    )
    headline_forms: tuple[str, ...] = ()  # Pooled for the claims. By default, all.

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not set(self.headline_forms) <= set(self.forms):
            raise ValueError("Every one of headline_forms must be among the forms")
        return self

    def work(self) -> Work:
        prompts = len(self.forms) * self.size
        return Work((len(self.arms) + 4) * prompts, len(self.arms) * prompts)


class TrainedCase(Case):
    train_questions: PositiveInt = 2000
    seeds: PositiveInt = 1  # Training runs, seeded from the profile's seed upwards.

    @property
    def trains_model(self) -> bool:
        return True


class ScPOCase(TrainedCase):
    study: Literal["scpo"] = "scpo"
    method: ScPO = ScPO()

    def work(self) -> Work:
        rounds, method = self.seeds * len(self.method.thresholds), self.method
        asked = rounds * (self.train_questions + self.size) + self.size
        trained = 3 * rounds * method.training.epochs * self.train_questions / 2
        return Work(asked + trained, asked * method.samples + 2 * trained)


class SCoReCase(TrainedCase):
    study: Literal["score"] = "score"
    method: SCoRe = SCoRe()

    def work(self) -> Work:
        method = self.method
        steps = self.seeds * (method.stage1_steps + method.stage2_steps)
        trained, asked = 5 * steps * method.training.batch_size, (1 + 2 * self.seeds) * self.size
        return Work(trained + asked, method.attempts * (trained * method.rollouts + asked))


# Each experiment's studies.
EXPERIMENTS: dict[str, dict[str, type[Case]]] = {
    "sampling": {"vote": VoteCase, "sweep": SweepCase},
    "self-knowledge": {"p-true": PTrueCase, "p-ik": PIKCase},
    "s2a": {"s2a": S2ACase},
    "scpo": {"scpo": ScPOCase},
    "score": {"score": SCoReCase},
}
