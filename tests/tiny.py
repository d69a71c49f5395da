"""Language models with random weights that build offline in milliseconds."""

from typing import Any

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from thinktwice.lm import LocalLM

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
CONTROL_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>")
SHAPE = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 2048,
    # With the usual 0.02, attention is nearly uniform and a wrong mask changes little.
    "initializer_range": 0.2,
}


def tiny_tokenizer(template: str | None = CHATML) -> Any:
    """One token for each byte, after the control tokens. `<|im_end|>` ends an answer."""
    pieces = [*CONTROL_TOKENS, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(list(CONTROL_TOKENS))
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=template,
    )


def tiny_lm(
    model_type: str = "llama", *, seed: int = 0, tokenizer: Any = None, **config: Any
) -> LocalLM:
    """A float32 model in eval mode. The same arguments give the same weights."""
    tokenizer = tiny_tokenizer() if tokenizer is None else tokenizer
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos")}
    known = AutoConfig.for_model(model_type)
    # Llama's settings would only be clutter in a configuration that does not read them.
    optional = ("num_key_value_heads", "intermediate_size")
    shape = {
        key: value for key, value in SHAPE.items() if key not in optional or hasattr(known, key)
    }
    settings = {**shape, **ids, "pad_token_id": None, "vocab_size": len(tokenizer), **config}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **settings))
    return LocalLM(model.eval(), tokenizer)
