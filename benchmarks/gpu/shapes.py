"""Random-weight models in the shapes of real ones."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from thinktwice.lm import LocalLM
from thinktwice.lm.sources import POCKET_FOLDER

_FIELDS = (
    "num_hidden_layers hidden_size intermediate_size num_attention_heads num_key_value_heads "
    "head_dim vocab_size tie_word_embeddings"
)
# A model has the shape whose name is part of its own.
SHAPES = {
    "SmolLM2-360M": ("llama", 32, 960, 2560, 15, 5, 64, 49152, True),
    "Qwen3-1.7B": ("qwen3", 28, 2048, 6144, 16, 8, 128, 151936, True),
    "Llama-3-8B": ("llama", 32, 4096, 14336, 32, 8, 128, 128256, False),
    "gemma-2-9b": ("gemma2", 42, 3584, 14336, 16, 8, 256, 256000, True),
    "toy": ("llama", 2, 32, 64, 4, 2, 8, 600, True),
}


def shape_of(model: str) -> str | None:
    return next((name for name in SHAPES if name in model.replace("Llama-3.1", "Llama-3")), None)


def random_lm(shape: str, dtype: torch.dtype, device: Any) -> LocalLM:
    """It almost never draws its end token, so every answer runs to its limit."""
    kind, *values = SHAPES[shape]
    tokenizer = AutoTokenizer.from_pretrained(POCKET_FOLDER)
    ends = {"eos_token_id": tokenizer.eos_token_id, "bos_token_id": None, "pad_token_id": None}
    sizes = dict(zip(_FIELDS.split(), values, strict=True))
    config = AutoConfig.for_model(kind, max_position_embeddings=8192, **sizes, **ends)
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=dtype)
    return LocalLM(model.eval(), tokenizer)


def random_ids(count: int, length: int, seed: int) -> list[list[int]]:
    return torch.randint(5, 500, (count, length), generator=torch.manual_seed(seed)).tolist()
