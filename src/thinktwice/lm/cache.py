"""Keys and values, one slot per token, shared by every sequence that contains the token."""

from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from thinktwice.lm.chat import Tokens
from thinktwice.lm.hardware import free_memory

Slots = NDArray[np.int64]


class Cache:
    """A pool of slots. A slot is free again when the last sequence that holds it lets go."""

    def __init__(self, capacity: int) -> None:
        self.capacity = self.free = capacity
        # A stack reuses warm slots first, so the untouched ones never become real memory.
        self._stack = np.arange(capacity)[::-1].copy()
        self._holders = np.zeros(capacity, dtype=np.int64)
        self._layers: dict[int, tuple[Tensor, Tensor]] = {}

    def take(self, count: int) -> Slots:
        self.free -= count
        return self._stack[self.free : self.free + count][::-1].copy()

    def hold(self, slots: Slots) -> None:
        np.add.at(self._holders, slots, 1)

    def release(self, slots: Slots) -> None:
        np.subtract.at(self._holders, slots, 1)
        freed = np.unique(slots[self._holders[slots] == 0])
        self._stack[self.free : self.free + len(freed)] = freed[::-1]
        self.free += len(freed)

    def write(self, layer: int, slots: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Store new tokens, and return the layer's whole pool as [slot, head, width]."""
        if layer not in self._layers:
            shape = (self.capacity, *key.shape[1:])
            self._layers[layer] = value.new_empty(shape), value.new_empty(shape)
        keys, values = self._layers[layer]
        return keys.index_copy_(0, slots, key), values.index_copy_(0, slots, value)


class Shelf:
    """A cache that outlasts a call, so that the next call need not read its prompts again."""

    def __init__(self) -> None:
        self.prompts: dict[Tokens, Slots] = {}
        self._cache, self._room = Cache(0), 0

    def cache_for(self, prompts: Set[Tokens], least: int, wanted: int, most: int) -> Cache:
        """A cache with `least` to `wanted` free slots. Any other prompts are forgotten."""
        for prompt in self.prompts.keys() - prompts:
            self._cache.release(self.prompts.pop(prompt))
        if self.prompts and self._cache.free >= least:
            self._room = 0
        else:
            working = max(least, min(wanted, most // 2))
            self._room = max(0, min(sum(map(len, prompts)), most - working))
            self._cache, self.prompts = Cache(working + self._room), {}
        return self._cache

    def keep(self, prompt: Tokens, slots: Slots, new: int) -> None:
        """`new` of its slots are not shared with the prompt before it."""
        fits = new <= self._room
        self._room = self._room - new if fits else 0
        if fits and prompt not in self.prompts:
            self._cache.hold(slots)
            self.prompts[prompt] = slots


def affordable_slots(model: Any) -> int:
    """How many tokens fit in half of the free memory."""
    config = model.config
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    per_token = 2 * config.num_hidden_layers * heads * width * model.dtype.itemsize
    return free_memory(model.device) // 2 // per_token
