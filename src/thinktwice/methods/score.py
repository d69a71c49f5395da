"""SCoRe (arXiv 2409.12917): two stages of REINFORCE that teach a model to correct itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thinktwice.lm import Sampler
from thinktwice.methods.settings import SCoRe
from thinktwice.methods.solver import Attempt, Solver, require_labels
from thinktwice.methods.voting import answer_classes
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Problem
from thinktwice.training.likelihood import LikelihoodTrainer, Target
from thinktwice.training.policy import Snapshot, make_trainable

Array = NDArray[np.float64]
NO_SIGNAL = 1e-5  # A smaller advantage is rounding, and not worth a backward pass.


class Stage(NamedTuple):
    number: int
    attempts: int
    steps: int


def stage1_returns(right: Array, kl: Array, settings: SCoRe) -> Array:
    """Reward the last attempt, and hold the earlier ones to the base model.

    Arrays are [..., attempt]. Each attempt's tokens get that attempt's return and no other's.
    """
    returns = -settings.beta2 * kl
    returns[..., -1] = right[..., -1] - settings.beta1 * kl[..., -1]
    return returns


def stage2_returns(right: Array, kl: Array, settings: SCoRe) -> Array:
    """Reward every attempt, with a bonus for improving on the one before.

    The bonus goes to the later attempt alone. Shared with the first, it would pay for failing.
    """
    returns = right - settings.beta1 * kl
    returns[..., 1:] += settings.alpha * (right[..., 1:] - right[..., :-1])
    return returns


def leave_one_out(returns: Array) -> Array:
    """Each rollout's return less the mean of the others'. Arrays are [..., rollout, attempt]."""
    others = (returns.sum(axis=-2, keepdims=True) - returns) / (returns.shape[-2] - 1)
    return returns - others


def train(
    solver: Solver,
    problems: Sequence[Problem],
    settings: SCoRe,
    seed: int = 0,
    work: Workspace | None = None,
) -> Iterator[list[Row]]:
    """Train the solver's model in place. Yields each stage's history, with its model ready."""
    work = work or Workspace()
    problems = require_labels(solver.task, problems, "SCoRe")
    make_trainable(solver.local, settings.training.lora_rank, seed)
    reference = Snapshot(solver.local)
    # With more than two attempts, Stage I runs once for each of the later ones.
    first = [Stage(1, n, settings.stage1_steps) for n in range(2, settings.attempts + 1)]
    for stages in (first, [Stage(2, settings.attempts, settings.stage2_steps)]):
        history: list[Row] = []
        for stage in (stage for stage in stages if stage.steps):
            checkpoint = work.path(f"stage-{stage.number}-{stage.attempts}")
            trainer = SCoReTrainer(solver, problems, settings, stage, reference, seed, checkpoint)
            rows, done = trainer.fit(f"SCoRe stage {stage.number}"), len(history)
            history += [{"stage": stage.number, **row, "step": done + row["step"]} for row in rows]
        if history:
            yield history


class SCoReTrainer(LikelihoodTrainer):
    """On-policy REINFORCE: the loss is -advantage × log π(attempt), over sampled tokens only."""

    def __init__(
        self,
        solver: Solver,
        problems: Sequence[Problem],
        settings: SCoRe,
        stage: Stage,
        reference: Snapshot,
        seed: int = 0,
        checkpoint: Path | None = None,
    ) -> None:
        self.solver, self.settings, self.stage, self.reference = solver, settings, stage, reference
        self.temperature = settings.temperature
        self.seed = derive_seed(seed, stage.number, stage.attempts)
        training = settings.training.replace(steps=stage.steps)
        super().__init__(solver.local, problems, training, self.seed, checkpoint)

    def expand(self, batch: list[Problem]) -> list[Target]:
        settings, shape = self.settings, (len(batch), self.settings.rollouts, self.stage.attempts)
        groups = self.solver.converse(
            batch,
            [settings.correction] * (self.stage.attempts - 1),
            settings.rollouts,
            Sampler(settings.temperature),
            derive_seed(self.seed, len(self.history)),
        )
        attempts = [attempt for group in groups for rollout in group for attempt in rollout]
        right = np.reshape([float(attempt.correct) for attempt in attempts], shape)
        kl = np.reshape(self._log_ratios(attempts), shape)
        returns = stage1_returns if self.stage.number == 1 else stage2_returns
        advantages = leave_one_out(returns(right, kl, settings))
        self._observe(groups, right, kl)
        return [
            Target(
                attempt.sample.prompt_ids, attempt.sample.token_ids, advantage / settings.rollouts
            )
            for attempt, advantage in zip(attempts, advantages.flatten().tolist(), strict=True)
            if not abs(advantage) <= NO_SIGNAL  # A NaN is kept, so that it stops the run.
        ]

    def _log_ratios(self, attempts: list[Attempt]) -> Any:
        """log π - log π_ref of each attempt: a one-sample estimate of the KL divergence."""
        prompts = [attempt.sample.prompt_ids for attempt in attempts]
        answers = [attempt.sample.token_ids for attempt in attempts]
        with self.reference.in_place():
            reference = self.lm.logprobs(prompts, answers, self.temperature)
        policy: Sequence[Any] = [attempt.sample.logprobs for attempt in attempts]
        # The sampler's own figures are for temperature 1, and half precision rounds them its way.
        if self.temperature != 1 or not self.lm.exact:
            policy = self.lm.logprobs(prompts, answers, self.temperature)
        pairs = zip(policy, reference, strict=True)
        return [np.subtract(ours, theirs, dtype=float).sum() for ours, theirs in pairs]

    def _observe(self, groups: list[list[list[Attempt]]], right: Array, kl: Array) -> None:
        rollouts = [rollout for group in groups for rollout in group]
        for turn in range(self.stage.attempts):
            self.metrics[f"accuracy_{turn + 1}"] += right[..., turn].flatten().tolist()
            self.metrics[f"kl_{turn + 1}"] += kl[..., turn].flatten().tolist()
        self.metrics["changed"] += [changed(*rollout[-2:]) for rollout in rollouts]
        self.metrics["cut_off"] += [a.sample.cut_off for rollout in rollouts for a in rollout]
        rewarded = right[..., -1:] if self.stage.number == 1 else right
        self.metrics["no_signal"] += (rewarded == rewarded[:, :1]).all(axis=(1, 2)).tolist()


def changed(before: Attempt, after: Attempt) -> bool:
    """Whether the final answer differs."""
    if before.sample.text == after.sample.text:
        return False
    first, second = answer_classes([before, after])
    return first != second
