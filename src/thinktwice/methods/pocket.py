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
PIECES = r"\n[+-] \d| [=+] -?\d+| ?\d+|[^\d]*[^\d\s]|\s"


def conversation(index: int, seed: int) -> tuple[str, list[str]]:
    """One question from the train split, with one answer or several attempts."""
    rng = random.Random(f"{seed}/{index}")
    is_signs = rng.random() < 0.8
    make = pocket.make_signs if is_signs else pocket.make_totals
    while split_of(pocket.digits_key(problem := make(rng))) != "train":
        pass
    if is_signs:
        return problem.question, pocket.signs_attempts(problem, rng.choice([2] * 9 + [3]), rng)
    return problem.question, [pocket.totals_attempt(problem, rng)]


class Corpus(Sequence[list[Target]]):
    """Conversations made on demand, so that none is seen twice."""

    def __init__(self, chat: Chat, size: int, seed: int) -> None:
        self.chat, self.size, self.seed = chat, size, seed
        self.bridge = chat.bridge(CORRECTION)[1:]
        self.opening = chat.encode("")

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        question, attempts = conversation(range(self.size)[index], self.seed)
        encode = self.chat.tokenizer.backend_tokenizer.encode
        prompt, targets = (*encode(question).ids, *self.opening), []
        for attempt in attempts:
            targets.append(Target(prompt, (*encode(attempt).ids, *self.chat.end_ids)))
            prompt += targets[-1].completion + self.bridge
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
    conversations = (conversation(index, seed=0) for index in range(5000))
    texts = (
        text for question, answers in conversations for text in (question, CORRECTION, *answers)
    )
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
