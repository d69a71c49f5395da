"""What every case has."""

from typing import NamedTuple

from pydantic import PositiveInt

from thinktwice.methods.settings import (
    Prompting,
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
    def models(self) -> list[str]:
        """Every model that the case loads: also a judge, say."""
        return [self.model]

    @property
    def tasks(self) -> list[str]:
        return [self.task]

    @property
    def trains_model(self) -> bool:
        return False

    def work(self) -> Work:
        raise NotImplementedError


class TrainedCase(Case):
    train_questions: PositiveInt = 2000
    seeds: PositiveInt = 1  # Training runs, seeded from the profile's seed upwards.

    @property
    def trains_model(self) -> bool:
        return True
