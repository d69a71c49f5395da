"""Build the pocket model from nothing: its tokenizer, its corpus and its pretraining."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

from thinktwice.lm import LocalLM
from thinktwice.lm.chat import Chat
from thinktwice.methods.settings import CORRECTION, POCKET_TRAINING
from thinktwice.runs import Row
from thinktwice.tasks import pocket
from thinktwice.tasks.generated import split_of
from thinktwice.training.likelihood import Target, fine_tune
from thinktwice.training.settings import Training

TEMPLATE = (
    "{% for message in messages %}"
    "{% if message.role == 'assistant' %}<|assistant|>{{ message.content }}<|end|>"
    "{% else %}{{ message.content }}{% endif %}"
    "{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)
# A step, a total, a number or a stock phrase is one token. Any other text falls back to bytes.
PIECES = r"\n[+-] \d| [=+] -?\d+| ?\d+|[^\d.]*[^\d\s]|\s"


def conversation(index: int, seed: int) -> list[tuple[str, str]]:
    """What the user and the assistant say in turn, about one problem of the train split."""
    rng = random.Random(f"{seed}/{index}")
    make = pocket.make_totals if rng.random() < 0.15 else pocket.make_signs
    while split_of(pocket.digits_key(problem := make(rng))) != "train":
        pass
    if make is pocket.make_totals:
        return [(problem.question, pocket.totals_attempt(problem, rng))]
    first, *later = pocket.signs_attempts(problem, rng.choice([2] * 9 + [3]), rng)
    return [(problem.question, first), *((CORRECTION, attempt) for attempt in later)]


class Corpus(Sequence[list[Target]]):
    """Conversations made on demand, so that none is seen twice."""

    def __init__(self, chat: Chat, size: int, seed: int) -> None:
        self.chat, self.size, self.seed = chat, size, seed
        self.opening = chat.encode("")

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        encode = self.chat.tokenizer.backend_tokenizer.encode  # The template is too slow for this.
        so_far: tuple[int, ...] = ()
        targets = []
        for asked, answered in conversation(range(self.size)[index], self.seed):
            prompt = (*so_far, *encode(asked).ids, *self.opening)
            targets.append(Target(prompt, (*encode(answered).ids, *self.chat.end_ids)))
            so_far = prompt + targets[-1].completion
        return targets


def build_tokenizer() -> Any:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(PIECES), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    texts = (text for index in range(5000) for turn in conversation(index, 0) for text in turn)
    trainer = trainers.BpeTrainer(
        special_tokens=["<|end|>", "<|assistant|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<|end|>", chat_template=TEMPLATE
    )


def new_pocket(seed: int = 0) -> LocalLM:
    """An untrained pocket model."""
    tokenizer = build_tokenizer()
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=96,
        intermediate_size=256,
        num_hidden_layers=4,
        num_attention_heads=4,
        max_position_embeddings=8192,
        initializer_range=0.05,
        tie_word_embeddings=True,
        bos_token_id=None,
        eos_token_id=tokenizer.eos_token_id,
    )
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return LocalLM(LlamaForCausalLM(config), tokenizer, "pocket")


def pretrain(
    lm: LocalLM, training: Training = POCKET_TRAINING, seed: int = 0, checkpoint: Path | None = None
) -> list[Row]:
    corpus = Corpus(lm.chat, (training.steps or 1) * training.batch_size, seed)
    return fine_tune(lm, corpus, training, seed, checkpoint)
