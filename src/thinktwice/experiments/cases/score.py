"""The cases of SCoRe."""

from typing import Literal

from thinktwice.experiments.cases.base import TrainedCase, Work
from thinktwice.methods.settings import (
    SCoRe,
)


class SCoReCase(TrainedCase):
    study: Literal["score"] = "score"
    method: SCoRe = SCoRe()

    def work(self) -> Work:
        method = self.method
        steps = self.seeds * (method.stage1_steps + method.stage2_steps)
        trained, asked = 5 * steps * method.training.batch_size, (1 + 2 * self.seeds) * self.size
        return Work(trained + asked, method.attempts * (trained * method.rollouts + asked))


CASES = (SCoReCase,)
