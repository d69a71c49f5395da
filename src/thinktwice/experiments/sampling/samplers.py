"""What temperature and each cut do: to one distribution, and to whole answers."""

from collections.abc import Sequence

import torch

from thinktwice.experiments.cases.sampling import NextTokenCase, SweepCase
from thinktwice.experiments.sampling.votes import greedy_rows
from thinktwice.experiments.trial import Records, Trial
from thinktwice.lm import Sampler, distribution
from thinktwice.methods import voting
from thinktwice.runs import Row
from thinktwice.tasks import Problem

UNLIKELY = 1e-3  # The tail: tokens to which the model itself gives less than this.
SHOWN = 6


def sweep(case: SweepCase, trial: Trial) -> Records:
    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        rows = greedy_rows(trial, problems)
        for cell, settings in case.cells():
            arm, sampler = cell.pop("arm"), Sampler(**settings)
            for group in trial.solver.sample(problems, case.samples, sampler, trial.seed):
                classes = voting.answer_classes(group)
                rows += [
                    trial.answer_row(attempt, arm, **cell, sample=i, cluster=classes[i])
                    for i, attempt in enumerate(group)
                ]
        return rows

    return Records(trial.rows("sweep", rows_for))


def next_token(case: NextTokenCase, trial: Trial) -> Records:
    lm = trial.solver.local

    def rows_for(problems: Sequence[Problem]) -> list[Row]:
        rows = []
        for problem, prompt in zip(problems, trial.solver.prompts(problems), strict=True):
            logits = lm.next_token_logits(prompt)
            tail, top = logits.softmax(-1) < UNLIKELY, logits.topk(SHOWN).indices
            for cell, settings in case.cells():
                p = distribution(logits, Sampler(**settings))
                found: Row = {"kept": int(torch.count_nonzero(p)), "tail": float(p[tail].sum())}
                if problem is trial.problems[0]:
                    found["top"] = [(lm.chat.decode([i]), float(p[i])) for i in top.tolist()]
                rows.append(trial.row(problem, **cell, **found))
        return rows

    return Records(trial.rows("next-token", rows_for))
