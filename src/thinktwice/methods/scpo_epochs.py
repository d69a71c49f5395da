"""The paper's way to choose an epoch: by greedy accuracy on labelled dev problems."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from transformers import TrainerCallback

from thinktwice import ranks
from thinktwice.methods.solver import Solver
from thinktwice.runs import Row
from thinktwice.tasks import Problem
from thinktwice.training.checkpoint import load_checkpoint, save_checkpoint
from thinktwice.training.policy import trainable
from thinktwice.training.trainer import TreeTrainer


def fit_best_epoch(trainer: TreeTrainer, solver: Solver, dev: Sequence[Problem]) -> list[Row]:
    """Train, then go back to the best epoch, the earliest of equals. Rows gain `dev_accuracy`."""
    # Added before the trainer's own callback, so that a checkpoint holds its epoch's accuracy.
    trainer.add_callback(keeper := _BestEpoch(trainer, solver, dev))
    history = trainer.fit("ScPO")
    keeper.restore()
    return history


class _BestEpoch(TrainerCallback):
    def __init__(self, trainer: TreeTrainer, solver: Solver, dev: Sequence[Problem]) -> None:
        self.trainer, self.solver, self.dev = trainer, solver, dev
        self.folder = Path(f"{trainer.checkpoint}-best") if trainer.checkpoint else None
        self.kept: dict[str, torch.Tensor] = {}  # Where there is no folder.

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        trainer, history = self.trainer, self.trainer.history
        epoch = math.ceil(len(trainer.train_dataset) / trainer.training.batch_size)
        if len(history) % epoch and len(history) < len(trainer.batches):
            return
        best = max(row.get("dev_accuracy", -1.0) for row in history)
        history[-1]["dev_accuracy"] = fmean(a.correct for a in self.solver.greedy(self.dev))
        if history[-1]["dev_accuracy"] <= best:
            return
        weights = trainable(trainer.model)
        if self.folder is None:
            self.kept = {name: w.detach().to("cpu", copy=True) for name, w in weights.items()}
        else:
            with ranks.apart():
                save_checkpoint(self.folder, weights, None, {})

    @torch.no_grad()
    def restore(self) -> None:
        weights = trainable(self.trainer.model)
        if self.folder:
            load_checkpoint(self.folder, weights, optimizer=None)
        for name, kept in self.kept.items():
            weights[name].copy_(kept)
