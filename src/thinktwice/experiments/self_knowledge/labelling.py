"""Ground-truth P(IK), and the untrained baselines that come from the same samples."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from thinktwice.experiments.trial import Trial
from thinktwice.lm import Sampler
from thinktwice.methods import uncertainty
from thinktwice.methods.settings import PIK
from thinktwice.methods.solver import Attempt
from thinktwice.runs import Row
from thinktwice.tasks import Problem


def sample_labels(
    trial: Trial, name: str, problems: Sequence[Problem], method: PIK, baselines: bool = False
) -> list[Row]:
    """The share of each question's samples that are right."""

    def labels_for(some: Sequence[Problem]) -> list[Row]:
        groups = trial.solver.sample(some, method.samples, Sampler(method.temperature), trial.seed)
        counts = [Counter(attempt.grade.outcome for attempt in group) for group in groups]
        labels: list[Row] = [
            {"accuracy": c["right"] / method.samples, "outcomes": dict(c)} for c in counts
        ]
        if baselines:
            for label, answer, group in zip(labels, trial.solver.greedy(some), groups, strict=True):
                label["baselines"] = _baselines(answer, group)
        return labels

    return trial.work.map(f"labels-{name}", problems, labels_for)


def _baselines(greedy: Attempt, samples: Sequence[Attempt]) -> dict[str, float]:
    """Only `untrained` is, like P(IK), known before there is any answer."""
    scores = uncertainty.from_samples(samples)
    return {
        "untrained": math.exp(greedy.sample.logprobs[0]),
        "log-prob": fmean(greedy.sample.logprobs),
        **{arm: max(scores[arm]) for arm in ("vote-share", "entropy", "semantic-entropy")},
    }
