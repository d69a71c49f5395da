"""thinktwice, with no setting changed."""

from importlib.metadata import version
from typing import Any

import numpy as np

from benchmarks.speed.job import KL_BETA, LEARNING_RATE, PREFERENCE_BETA, Ids, Job, Stopwatch
from thinktwice.lm import load


class Ours:
    """The trainers are imported when needed, so that they do not count as a sampler's start-up."""

    def __init__(self, job: Job) -> None:
        self.lm = load(job.folder, job.options.get("precision", job.dtype), "cpu")

    def sample(self, job: Job, clock: Stopwatch) -> list[Ids]:
        with clock:
            groups = self.lm.sample(
                job.prompts,
                job.samples,
                temperature=job.temperature,
                max_tokens=job.max_tokens,
                stop=job.stop,
            )
        return [list(sample.token_ids) for group in groups for sample in group]

    def judge(self, job: Job, clock: Stopwatch) -> list[float]:
        with clock:
            true, false = self.lm.choice_probs(job.prompts, [[label] for label in job.labels]).T
        return (true / (true + false)).tolist()

    def prefer(self, job: Job, clock: Stopwatch) -> list[list[float]]:
        from thinktwice.methods.scpo import ScPOTrainer
        from thinktwice.methods.settings import ScPO

        # ScPO gets these from its sampler for nothing. Here it pays for them, as TRL does.
        with clock:
            scores = self.lm.logprobs(
                [prompt for prompt in job.prompts for _ in range(2)],
                [answer for pair in job.pairs for answer in pair],
            )
        reference = np.reshape([score.sum() for score in scores], (-1, 2)).tolist()
        examples = [
            {
                "prompt_ids": prompt,
                "chosen_ids": pair[0],
                "rejected_ids": pair[1],
                "ref_chosen_logps": logps[0],
                "ref_rejected_logps": logps[1],
                "weight": 1.0,
            }
            for prompt, pair, logps in zip(job.prompts, job.pairs, reference, strict=True)
        ]
        settings = ScPO(beta=PREFERENCE_BETA, training=_training(job))
        trainer = ScPOTrainer(self.lm, examples, settings)
        with clock:
            trainer.fit()
        return reference

    def reinforce(self, job: Job, clock: Stopwatch) -> list[Ids]:
        from benchmarks.speed.engines.one_turn import OneTurnTrainer

        trainer = OneTurnTrainer(self.lm, job, _training(job), KL_BETA)
        with clock:
            trainer.fit()
        return trainer.answers

    def versions(self) -> dict[str, str]:
        return {name: version(name) for name in ("torch", "transformers", "numba")}

    def close(self) -> None:
        pass


def _training(job: Job) -> Any:
    from thinktwice.training.settings import Training

    return Training(learning_rate=LEARNING_RATE, batch_size=job.batch_size, steps=job.steps)
