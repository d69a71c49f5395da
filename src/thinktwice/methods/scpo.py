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
from thinktwice.methods.scpo_pairs import as_example, build_pairs
from thinktwice.methods.settings import ScPO
from thinktwice.methods.solver import Solver, require_labels
from thinktwice.runs import Row
from thinktwice.runs.workspace import Workspace, derive_seed
from thinktwice.tasks import Problem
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
) -> Iterator[list[Row]]:
    """Train the solver's model in place. Yields each iteration's history, with M_t+1 ready."""
    work = work or Workspace()
    if settings.pairs_from == "labels":
        problems = require_labels(solver.task, problems, "ScPO with pairs from labels")
    make_trainable(solver.local, settings.training.lora_rank, seed)
    for number, threshold in enumerate(settings.thresholds, 1):
        round_seed = derive_seed(seed, number)

        def pairs_for(some: Sequence[Problem]) -> list[Row]:
            pairs = build_pairs(solver, some, settings, threshold, round_seed)  # noqa: B023
            return [as_example(pair) for pair in pairs]

        examples = work.map(f"pairs-{number}", problems, pairs_for)
        if len(examples) < settings.min_pairs:
            raise too_few_pairs(len(examples), len(problems), number, settings)
        checkpoint = work.path(f"iteration-{number}")
        history = ScPOTrainer(solver.local, examples, settings, round_seed, checkpoint).fit("ScPO")
        yield [{"iteration": number, "pairs": len(examples), **row} for row in history]


def too_few_pairs(pairs: int, problems: int, iteration: int, settings: ScPO) -> ThinktwiceError:
    voted = f"an answer with {settings.thresholds[iteration - 1]:.0%} of the votes"
    chosen = "a right answer" if settings.pairs_from == "labels" else voted
    return ThinktwiceError(
        f"ScPO iteration {iteration} made {pairs} pairs from {problems} problems, and needs "
        f"{settings.min_pairs}. A pair takes {chosen} and another to reject. "
        "Give more problems, a stronger model or more tokens."
    )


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
