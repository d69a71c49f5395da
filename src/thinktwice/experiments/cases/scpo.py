"""The cases of ScPO."""

from typing import Literal

from thinktwice.experiments.cases.base import TrainedCase, Work
from thinktwice.methods.settings import (
    ScPO,
)


class ScPOCase(TrainedCase):
    study: Literal["scpo"] = "scpo"
    method: ScPO = ScPO()

    def work(self) -> Work:
        rounds, method = self.seeds * len(self.method.thresholds), self.method
        asked = rounds * (self.train_questions + self.size) + self.size
        trained = 3 * rounds * method.training.epochs * self.train_questions / 2
        return Work(asked + trained, asked * method.samples + 2 * trained)


CASES = (ScPOCase,)
