"""SCoRe (arXiv 2409.12917): two stages of REINFORCE that teach a model to correct itself."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from thinktwice.lm import Sampler
from thinktwice.methods.retrying import kept_attempts, retry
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
ADAPTATION = 0.1  # The most that an adaptive beta2 moves in a step, as a share of itself.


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


def discounted(returns: Array, discount: float) -> Array:
    """Each attempt's return, plus a part of the next one's. SCoRe's discount is 0."""
    total = returns.copy()
    for turn in reversed(range(returns.shape[-1] - 1)):
        total[..., turn] += discount * total[..., turn + 1]
    return total


def adapted_beta2(settings: SCoRe, history: Sequence[Row], attempts: int) -> float:
    """Raise beta2 after each step whose held attempts strayed past the target; else lower it."""
    beta2 = settings.beta2
    if settings.target_kl:
        for row in history:
            kl = sum(row[f"kl_{turn}"] for turn in range(1, attempts)) / (attempts - 1)
            beta2 *= 1 + ADAPTATION * min(max(kl / settings.target_kl - 1, -1), 1)
    return beta2


def stages_of(settings: SCoRe) -> list[Stage]:
    """With more than two attempts, Stage I runs once for each of the later ones."""
    stages = [Stage(1, n, settings.stage1_steps) for n in range(2, settings.attempts + 1)]
    stages.append(Stage(2, settings.attempts, settings.stage2_steps))
    return [stage for stage in stages if stage.steps]


def train(
    solver: Solver,
    problems: Sequence[Problem],
    settings: SCoRe,
    seed: int = 0,
    work: Workspace | None = None,
    stages: Sequence[Stage] | None = None,
    shared: Workspace | None = None,
) -> Iterator[list[Row]]:
    """Train the solver's model in place. Yields each stage's history, with its model ready.

    `stages` replaces SCoRe's own. Runs with the same Stage I can keep it in a `shared` place.
    """
    work = work or Workspace()
    problems = require_labels(solver.task, problems, "SCoRe")
    offline = {}
    if settings.offline:
        sampler, drawn = Sampler(settings.temperature), derive_seed(seed, "offline")
        offline = kept_attempts(solver, problems, settings.rollouts, sampler, drawn, work)
    make_trainable(solver.local, settings.training.lora_rank, seed)
    reference = Snapshot(solver.local)
    for stage in stages or stages_of(settings):
        place = shared if shared and stage.number == 1 else work
        checkpoint = place.path(f"stage-{stage.number}-{stage.attempts}")
        history = SCoReTrainer(
            solver, problems, settings, stage, reference, seed, checkpoint, offline
        ).fit(f"SCoRe stage {stage.number}")
        yield [{"stage": stage.number, **row} for row in history]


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
        offline: Mapping[str, Sequence[Attempt]] | None = None,
    ) -> None:
        self.solver, self.settings, self.stage, self.reference = solver, settings, stage, reference
        self.temperature, self.offline = settings.temperature, offline or {}
        self.seed = derive_seed(seed, stage.number, stage.attempts)
        training = settings.training.replace(steps=stage.steps)
        super().__init__(solver.local, problems, training, self.seed, checkpoint)

    def expand(self, batch: list[Problem]) -> list[Target]:
        rollouts, own = self._roll_out(batch)
        attempts = [attempt for rollout in rollouts for attempt in rollout]
        drawn = [attempt for attempt, ours in zip(attempts, own.flat, strict=True) if ours]
        right = np.reshape([float(attempt.correct) for attempt in attempts], own.shape)
        kl = np.zeros(own.shape)
        kl[own] = self._log_ratios(drawn)
        advantages = leave_one_out(self._returns(rollouts, right, kl))[own]
        self._observe(rollouts, own, right, kl)
        return [
            Target(a.sample.prompt_ids, a.sample.token_ids, advantage / self.settings.rollouts)
            for a, advantage in zip(drawn, advantages.tolist(), strict=True)
            if not abs(advantage) <= NO_SIGNAL  # A NaN is kept, so that it stops the run.
        ]

    def _roll_out(self, batch: list[Problem]) -> tuple[list[list[Attempt]], NDArray[np.bool_]]:
        """The rollouts, and which attempts this policy drew, as [problem, rollout, attempt]."""
        settings, seed = self.settings, derive_seed(self.seed, len(self.history))
        messages = [settings.correction] * (self.stage.attempts - 1)
        sampler = Sampler(settings.temperature)
        share = settings.offline if self.stage.number == 2 and messages else 0
        is_offline = [derive_seed(seed, problem.id) < share * 2**31 for problem in batch]
        online = [problem for problem, kept in zip(batch, is_offline, strict=True) if not kept]
        groups = self.solver.converse(online, messages, settings.rollouts, sampler, seed)
        rollouts = [rollout for group in groups for rollout in group]
        if offline := [problem for problem, kept in zip(batch, is_offline, strict=True) if kept]:
            firsts = [first for problem in offline for first in self.offline[problem.id]]
            rollouts += retry(self.solver, firsts, messages, sampler, seed)
        own = np.ones((len(batch), settings.rollouts, self.stage.attempts), bool)
        own[len(online) :, :, 0] = False
        return rollouts, own

    def _returns(self, rollouts: list[list[Attempt]], right: Array, kl: Array) -> Array:
        settings = self.settings
        if self.stage.number == 1:
            if settings.target_kl:
                beta2 = adapted_beta2(settings, self.history, self.stage.attempts)
                settings = settings.replace(beta2=beta2)
                self.metrics["beta2"].append(beta2)
            return stage1_returns(right, kl, settings)
        returns = stage2_returns(right, kl, settings)
        if settings.similarity_penalty:
            alike = [[0, *(similarity(*pair) for pair in pairwise(turns))] for turns in rollouts]
            returns -= settings.similarity_penalty * np.reshape(alike, returns.shape)
        return discounted(returns, settings.discount)

    def _log_ratios(self, attempts: list[Attempt]) -> Any:
        """log π - log π_ref of each attempt: a one-sample estimate of the KL divergence."""
        prompts = [attempt.sample.prompt_ids for attempt in attempts]
        answers = [attempt.sample.token_ids for attempt in attempts]
        with self.reference.in_place():
            reference = self.lm.logprobs(prompts, answers, self.temperature)
        # The sampler's own figures are for temperature 1, and half precision rounds them its way.
        policy: Sequence[Any] = [attempt.sample.logprobs for attempt in attempts]
        if not self.lm.exact and attempts:
            sampled, policy = policy, self.lm.logprobs(prompts, answers, 1.0)
            gaps = np.abs(np.concatenate(policy) - np.concatenate(sampled))
            self.metrics["sampler_gap"].append(float(gaps.mean()))
        if self.temperature != 1:
            policy = self.lm.logprobs(prompts, answers, self.temperature)
        pairs = zip(policy, reference, strict=True)
        return [np.subtract(ours, theirs, dtype=float).sum() for ours, theirs in pairs]

    def _observe(
        self, rollouts: list[list[Attempt]], own: NDArray[np.bool_], right: Array, kl: Array
    ) -> None:
        for turn in range(self.stage.attempts):
            self.metrics[f"accuracy_{turn + 1}"] += right[..., turn][own[..., turn]].tolist()
            self.metrics[f"kl_{turn + 1}"] += kl[..., turn][own[..., turn]].tolist()
        self.metrics["changed"] += [changed(*turns[-2:]) for turns in rollouts if turns[1:]]
        self.metrics["cut_off"] += [a.sample.cut_off for turns in rollouts for a in turns]
        rewarded = right[..., -1:] if self.stage.number == 1 else right
        self.metrics["no_signal"] += (rewarded == rewarded[:, :1]).all(axis=(1, 2)).tolist()


def similarity(before: Attempt, after: Attempt) -> float:
    """1 for a copy, and 0 if every token has to be edited."""
    return Levenshtein.normalized_similarity(before.sample.token_ids, after.sample.token_ids)


def changed(before: Attempt, after: Attempt) -> bool:
    """Whether the final answer differs."""
    if before.sample.text == after.sample.text:
        return False
    first, second = answer_classes([before, after])
    return first != second
