"""ScPO (arXiv 2411.04109): prefer the answers that the model agrees with itself on."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch.nn.functional as F
from datasets import Dataset
from torch import Tensor
from trl import DPOConfig, DPOTrainer

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LocalLM, Tokens
from thinktwice.methods import lmsi
from thinktwice.methods.scpo_data import Aids, Harvest, harvest
from thinktwice.methods.scpo_epochs import fit_best_epoch
from thinktwice.methods.settings import ScPO
from thinktwice.methods.solver import Solver
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Problem
from thinktwice.training.likelihood import SupervisedTrainer, Target
from thinktwice.training.policy import make_trainable
from thinktwice.training.trainer import TreeTrainer


def scpo_loss(
    margin: Tensor, chosen: Tensor, length: Tensor, weight: Tensor, beta: float, alpha: float
) -> Tensor:
    """The loss of each pair. The weight multiplies both terms.

    `chosen` is log M(y+|x), `length` is |y+|, and `margin` is
    log M(y+|x)/M_t(y+|x) - log M(y-|x)/M_t(y-|x).
    """
    preference = -F.logsigmoid(beta * margin)
    likelihood = -chosen / length
    return weight * (preference + alpha * likelihood)


def iterate(
    solver: Solver,
    problems: Sequence[Problem],
    settings: ScPO,
    seed: int = 0,
    work: Workspace | None = None,
    aids: Aids | None = None,
    first: Harvest | None = None,
) -> Iterator[list[Row]]:
    """Train the solver's model in place. Yields each iteration's history, with M_t+1 ready.

    `first` is the first iteration's data, where several methods have drawn it together.
    """
    work = work or Workspace()
    aids = aids or Aids(solver.task, solver.prompting, settings, problems, work=work)
    dev = aids.dev if settings.keep_epoch == "best-on-dev" else []
    make_trainable(lm := solver.local, settings.training.lora_rank, seed)
    for number in range(1, len(settings.thresholds) + 1):
        if first is None or number > 1:
            (first,) = harvest(solver, problems, [settings], number, seed, work, aids)
        examples, tally = first
        if len(examples) < settings.min_pairs:
            raise TooFewPairs(tally, settings)
        round_seed, checkpoint = derive_seed(seed, number), work.path(f"iteration-{number}")
        trainer: TreeTrainer
        if settings.loss == "lmsi":
            lessons = [[Target(*lmsi.as_target(example))] for example in examples]
            trainer = SupervisedTrainer(lm, lessons, settings.training, round_seed, checkpoint)
        else:
            trainer = ScPOTrainer(lm, examples, settings, round_seed, checkpoint)
        history = fit_best_epoch(trainer, solver, dev) if dev else trainer.fit("ScPO")
        yield [tally | row for row in history]


class TooFewPairs(ThinktwiceError):
    def __init__(self, tally: Row, settings: ScPO) -> None:
        voted = f"an answer with {tally['threshold']:.0%} of the votes"
        chosen = {"labels": "a right answer", "reward": "an answer"}.get(settings.pairs_from, voted)
        rejected = "" if settings.loss == "lmsi" else " and another to reject"
        super().__init__(
            f"ScPO iteration {tally['iteration']} made {tally['pairs']} pairs from "
            f"{tally['problems']} problems, and needs {settings.min_pairs}. A pair takes "
            f"{chosen}{rejected}. Give more problems, a stronger model or more tokens."
        )
        self.tally = tally


class ScPOTrainer(TreeTrainer, DPOTrainer):
    """TRL's trainer has no weight per pair, and pools its likelihood term over the batch."""

    arguments_class = DPOConfig

    def __init__(
        self,
        lm: LocalLM,
        examples: list[Row],
        settings: ScPO,
        seed: int = 0,
        checkpoint: Path | None = None,
    ) -> None:
        self.settings = settings
        super().__init__(
            lm,
            Dataset.from_list(examples),
            settings.training,
            seed,
            checkpoint,
            beta=settings.beta,
            precompute_ref_log_probs=True,  # So TRL loads no reference model.
            disable_dropout=False,
        )

    def tokens_of(self, example: Row) -> list[Tokens]:
        return [(*example["prompt_ids"], *example[side]) for side in ("chosen_ids", "rejected_ids")]

    def compute_loss(self, model: Any, inputs: list[Row], *_: Any, **__: Any) -> Tensor:
        prompts, better, worse = (
            [tuple(pair[f"{name}_ids"]) for pair in inputs]
            for name in ("prompt", "chosen", "rejected")
        )
        chosen, rejected = self.logprobs(model, prompts * 2, better + worse).chunk(2)

        def column(name: str) -> Tensor:
            return chosen.new_tensor([pair[name] for pair in inputs])

        margin = (chosen - column("ref_chosen_logps")) - (rejected - column("ref_rejected_logps"))
        length = chosen.new_tensor([len(ids) for ids in better])
        weight = column("weight") if self.settings.weighted else length.new_ones(len(inputs))
        self.metrics["margin"] += margin.tolist()
        return scpo_loss(margin, chosen, length, weight, self.beta, self.settings.alpha).sum()

    # The examples come with their ids and their reference log-probabilities.
    def _prepare_dataset(self, dataset: Dataset, *_: Any, **__: Any) -> Dataset:
        return dataset

    _precompute_ref_logps = _prepare_dataset

    def _send_telemetry(self) -> None:
        """TRL would report each run to the Hub."""
