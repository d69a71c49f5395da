"""Raise the likelihood of some answers and lower that of others. SFT and REINFORCE both do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from datasets import Dataset
from torch import Tensor
from trl import SFTConfig, SFTTrainer

from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LocalLM, Tokens
from thinktwice.runs import Row
from thinktwice.training.settings import Training
from thinktwice.training.trainer import TreeTrainer


class Target(NamedTuple):
    """Only `completion` gets a loss, which is -weight × log p(completion | prompt)."""

    prompt: Tokens
    completion: Tokens
    weight: float = 1.0


class LikelihoodTrainer(TreeTrainer):
    temperature = 1.0

    def tokens_of(self, example: Target) -> list[Tokens]:
        tokens = example.prompt + example.completion
        if not 0 < len(example.prompt) < len(tokens) <= self.lm.context:
            raise ThinktwiceError(
                f"An example needs a prompt and an answer that fit in {self.lm.context:,} tokens, "
                f"but one has {len(example.prompt):,} and {len(example.completion):,}."
            )
        return [tokens]

    def compute_loss(self, model: Any, inputs: list[Target], *_: Any, **__: Any) -> Tensor:
        prompts, completions, weights = map(list, zip(*inputs, strict=True))
        logprobs = self.logprobs(model, prompts, completions, self.temperature)
        return -(torch.tensor(weights, device=logprobs.device) * logprobs).sum()


class SupervisedTrainer(LikelihoodTrainer, SFTTrainer):
    """TRL's trainer, on token ids as they were sampled, and with a weight for each answer."""

    arguments_class = SFTConfig

    def __init__(
        self,
        lm: LocalLM,
        conversations: Sequence[Sequence[Target]],
        training: Training,
        seed: int = 0,
        checkpoint: Path | None = None,
    ) -> None:
        # The dataset holds only their numbers, so that a corpus can be made on demand.
        self.conversations = conversations
        numbers = Dataset.from_dict({"number": range(len(conversations))})
        as_it_is = {"skip_prepare_dataset": True}
        super().__init__(lm, numbers, training, seed, checkpoint, dataset_kwargs=as_it_is)

    def expand(self, batch: list[Row]) -> list[Target]:
        return [target for row in batch for target in self.conversations[row["number"]]]

    def _send_telemetry(self) -> None:
        """TRL would report each run to the Hub."""


def fine_tune(
    lm: LocalLM,
    conversations: Sequence[Sequence[Target]],
    training: Training,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> list[Row]:
    """Supervised fine-tuning. Each conversation lists the answers in it that are to be learned."""
    return SupervisedTrainer(lm, conversations, training, seed, checkpoint).fit("fine-tuning")
