"""Run a transformers model's own modules over a tree of sequences."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from thinktwice.lm.attention import Plan, Span, Steps, regroup, tree_attention
from thinktwice.lm.cache import Cache, Slots
from thinktwice.lm.chat import Tokens

AttentionInterface.register("thinktwice", tree_attention)

# Each of these is tested against `generate`. Other models take the plain path.
TREE_MODELS = frozenset(
    {"gemma", "gemma2", "gemma3_text", "gpt2", "llama", "mistral", "qwen2", "qwen3", "smollm3"}
)
PASS_TOKENS = {"cpu": 1024, "cuda": 8192, "mps": 2048}


def supports_trees(model: Any) -> bool:
    config = model.config
    # These rotary embeddings change with the longest sequence in the batch.
    rope = str(getattr(config, "rope_parameters", ""))
    length_dependent = "dynamic" in rope or "longrope" in rope
    two_way = getattr(config, "use_bidirectional_attention", False)
    causal = getattr(config, "is_causal", True) and not two_way
    # With this switch off, a sliding layer's window reaches only the mask, which we never see.
    sliding = "sliding_attention" in (getattr(config, "layer_types", None) or ())
    hidden_window = sliding and not getattr(config, "use_sliding_window", True)
    return config.model_type in TREE_MODELS and causal and not (length_dependent or hidden_window)


@contextmanager
def tree_mode(model: Any) -> Iterator[None]:
    """Swap in our attention. Hold this through a backward pass, which may run layers again."""
    before = model.config._attn_implementation
    if supports_trees(model):
        model.config._attn_implementation = "thinktwice"
    try:
        yield
    finally:
        model.config._attn_implementation = before


def forward(
    model: Any, spans: Sequence[Span], steps: Steps | None = None, cache: Cache | None = None
) -> Tensor:
    """The last hidden state of each new token: the steps' first, then the spans'."""
    # With a cache, long input can go in several passes, which bounds the memory.
    passes = list(regroup(spans, PASS_TOKENS[model.device.type])) if cache else [spans]
    states = []
    for index, part in enumerate(passes or [[]]):
        plan = Plan(part, None if index else steps, cache, model.device)
        output = model.base_model(
            input_ids=plan.tokens[None],
            position_ids=plan.positions[None],
            use_cache=False,
            plan=plan,
        )
        states.append(output.last_hidden_state[0])
    return states[0] if len(states) == 1 else torch.cat(states)


def to_logits(model: Any, states: Tensor) -> Tensor:
    logits = model.lm_head(states)
    cap = getattr(model.config, "final_logit_softcapping", None)
    return cap * torch.tanh(logits / cap) if cap else logits


def extend(
    sequence: Tokens, neighbour: Tokens, neighbour_slots: Slots, take: Callable[[int], Slots]
) -> Span:
    """The part of `sequence` that its neighbour lacks, in new slots.

    Among sorted sequences, no earlier one shares a longer prefix than the neighbour does.
    """
    shared = shared_length(sequence, neighbour)
    slots = np.concatenate([neighbour_slots[:shared], take(len(sequence) - shared)])
    return Span(sequence[shared:], slots)


def shared_length(first: Tokens, second: Tokens) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:  # Comparing slices is far quicker than a Python loop over tokens.
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low
