"""SCoRe's training step cut down to one attempt, which is the work that RLOO does."""

import numpy as np

from benchmarks.speed.job import Ids, Job, reward
from thinktwice.lm import LocalLM
from thinktwice.methods.score import leave_one_out
from thinktwice.training.likelihood import LikelihoodTrainer, Target
from thinktwice.training.policy import Snapshot
from thinktwice.training.settings import Training


class OneTurnTrainer(LikelihoodTrainer):
    """Samples at temperature 1, where the sampler's log-probabilities are the policy's."""

    def __init__(self, lm: LocalLM, job: Job, training: Training, beta: float) -> None:
        super().__init__(lm, job.prompts, training)
        self.job, self.beta, self.reference = job, beta, Snapshot(lm)
        self.answers: list[Ids] = []

    def expand(self, batch: list[Ids]) -> list[Target]:
        rollouts = self.job.samples
        groups = self.lm.sample(
            batch, rollouts, max_tokens=self.job.max_tokens, seed=len(self.history)
        )
        samples = [sample for group in groups for sample in group]
        prompts, answers = [s.prompt_ids for s in samples], [s.token_ids for s in samples]
        with self.reference.in_place():
            reference = self.lm.logprobs(prompts, answers)
        returns = [
            reward(list(sample.token_ids)) - self.beta * (sum(sample.logprobs) - scores.sum())
            for sample, scores in zip(samples, reference, strict=True)
        ]
        weights = leave_one_out(np.reshape(returns, (len(batch), rollouts, 1))) / rollouts
        self.answers += map(list, answers)
        return list(map(Target, prompts, answers, weights.flatten().tolist()))
