"""Attention over a tree of sequences.

The model sees one flat row of tokens with no padding, in which a shared prefix appears once.
Only attention mixes tokens, so only attention has to know which token follows which.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from thinktwice.lm.cache import Cache, Slots

BLOCK = 64  # Neighbouring queries, which mostly share their keys, are served together.
GATHER_LIMIT = {"cpu": 2**13, "cuda": 2**18, "mps": 2**15}  # Slots copied out at a time.
NO_WINDOW = 2**40


class Span(NamedTuple):
    """New tokens at the end of a sequence. `slots` covers all of the sequence, old and new."""

    tokens: Sequence[int]
    slots: Slots


class Steps(NamedTuple):
    """One new token for each of many sequences, whose slots are `table[r, :lengths[r]]`."""

    tokens: Slots
    table: Slots
    lengths: Slots


@dataclass
class _Blocks:
    """Blocks of queries, each with the slots that any of its queries can see."""

    slots: Tensor  # [block, key]
    distance: Tensor  # [block, query, key]: how far back the key lies, or negative if unseen.

    def __post_init__(self) -> None:
        self._masks: dict[int, Tensor] = {}

    def attend(
        self, query: Tensor, keys: Tensor, values: Tensor, window: int, softcap: float | None
    ) -> Tensor:
        if window not in self._masks:
            hidden = (self.distance < 0) | (self.distance >= min(window, 2**31 - 1))
            self._masks[window] = query.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
        mask = self._masks[window][:, None]
        blocks, size, _ = self.distance.shape
        heads, width = query.shape[1:]
        k, v = (
            pool.index_select(0, self.slots.flatten()).unflatten(0, (blocks, -1)).transpose(1, 2)
            for pool in (keys, values)
        )
        if size == 1:  # Heads that share their keys can pose as several queries of one head.
            q = query.view(blocks, k.shape[1], -1, width)
        else:
            q = query.view(blocks, size, heads, width).transpose(1, 2)
            if softcap or not q.is_cpu:  # Only the CPU kernel takes both groups and a mask.
                k, v = (x.repeat_interleave(heads // x.shape[1], dim=1) for x in (k, v))
        if softcap:
            scores = softcap * torch.tanh(q @ k.mT / softcap) + mask
            out = scores.softmax(-1, dtype=torch.float32).to(v.dtype) @ v
        else:
            out = F.scaled_dot_product_attention(
                q, k, v, mask, scale=1.0, enable_gqa=q.shape[1] != k.shape[1]
            )
        return (out if size == 1 else out.transpose(1, 2)).reshape(-1, heads, width)


class Plan:
    """One forward pass: the steps' tokens, then the spans'.

    With no cache, a token's slot is its place in the pass, and gradients flow.
    """

    def __init__(
        self, spans: Sequence[Span], steps: Steps | None, cache: Cache | None, device: torch.device
    ) -> None:
        self.steps, self.cache, self.device = steps, cache, device
        tokens: list[Any] = [span.tokens for span in spans]
        positions = [np.arange(len(s.slots) - len(s.tokens), len(s.slots)) for s in spans]
        slots = [span.slots[-len(span.tokens) :] for span in spans]
        if steps:
            tokens.insert(0, steps.tokens)
            positions.insert(0, steps.lengths - 1)
            slots.insert(0, steps.table[np.arange(len(steps.table)), steps.lengths - 1])
        self.tokens, self.positions, self.slots = (
            self._tensor(np.concatenate(parts)) for parts in (tokens, positions, slots)
        )
        self._span_blocks = list(self._group(list(_cut_into_blocks(spans))))
        self._step_blocks: list[_Blocks] = []

    def attend(
        self, layer: int, q: Tensor, k: Tensor, v: Tensor, window: int, softcap: float | None
    ) -> Tensor:
        """All tensors are [token, head, width], and `q` is already scaled."""
        if self.cache:
            k, v = self.cache.write(layer, self.slots, k, v)
        stepped = len(self.steps.tokens) if self.steps else 0
        outputs = []
        if self.steps:
            outputs += self._attend_steps(self.steps, q[:stepped], k, v, window, softcap)
        if self._span_blocks:
            padded = F.pad(q[stepped:], (0, 0, 0, 0, 0, (stepped - len(q)) % BLOCK))
            outputs += _attend_blocks(self._span_blocks, padded, k, v, window, softcap)
        return (outputs[0] if len(outputs) == 1 else torch.cat(outputs))[: len(q)]

    def _attend_steps(
        self, steps: Steps, q: Tensor, k: Tensor, v: Tensor, window: int, softcap: float | None
    ) -> list[Tensor]:
        # A small job is over before Numba would have loaded.
        if q.is_cpu and not softcap and k.dtype != torch.float16 and len(q) >= 8:
            from thinktwice.lm.kernels import decode_attention

            return [decode_attention(q, k, v, steps.table, steps.lengths, window)]
        if not self._step_blocks:
            distance = steps.lengths[:, None] - 1 - np.arange(steps.lengths.max())
            # A masked slot must still hold numbers, so the padding repeats the first one.
            table = np.where(distance >= 0, steps.table[:, : distance.shape[1]], steps.table[:, :1])
            rows = max(1, GATHER_LIMIT[self.device.type] // table.shape[1])
            parts = self._tensor(table).split(rows), self._tensor(distance[:, None]).split(rows)
            self._step_blocks = [_Blocks(*part) for part in zip(*parts, strict=True)]
        return _attend_blocks(self._step_blocks, q, k, v, window, softcap)

    def _group(self, blocks: list[tuple[Slots, NDArray[np.int32]]]) -> Iterator[_Blocks]:
        """Stack neighbouring blocks, padded to the same number of keys."""
        widest = max((len(slots) for slots, _ in blocks), default=1)
        count = max(1, GATHER_LIMIT[self.device.type] // widest)
        for start in range(0, len(blocks), count):
            group = blocks[start : start + count]
            width = max(len(slots) for slots, _ in group)
            table = np.full((len(group), width), group[0][0][0])
            distances = np.full((len(group), BLOCK, width), -1, dtype=np.int32)
            for index, (slots, distance) in enumerate(group):
                table[index, : len(slots)] = slots
                distances[index, : len(distance), : len(slots)] = distance
                distances[index, len(distance) :, 0] = 0  # Padding must attend to something.
            yield _Blocks(self._tensor(table), self._tensor(distances))

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)


def _attend_blocks(
    groups: list[_Blocks], q: Tensor, k: Tensor, v: Tensor, window: int, softcap: float | None
) -> list[Tensor]:
    queries = q.contiguous().split([group.distance.shape[:2].numel() for group in groups])
    return [g.attend(part, k, v, window, softcap) for g, part in zip(groups, queries, strict=True)]


def _cut_into_blocks(spans: Sequence[Span]) -> Iterator[tuple[Slots, NDArray[np.int32]]]:
    for block in regroup(spans, BLOCK):
        slots = np.unique(np.concatenate([span.slots for span in block]))
        distance = np.full((sum(len(s.tokens) for s in block), len(slots)), -1, dtype=np.int32)
        row = 0
        for span in block:
            new, positions = len(span.tokens), np.arange(len(span.slots))
            columns = slots.searchsorted(span.slots)
            distance[row : row + new, columns] = positions[-new:, None] - positions
            row += new
        yield slots, distance


def regroup(spans: Sequence[Span], size: int) -> Iterator[list[Span]]:
    """Cut spans into groups of `size` new tokens. The last group may have fewer."""
    group, room = [], size
    for tokens, slots in spans:
        while len(tokens):
            head, tokens = tokens[:room], tokens[room:]
            group.append(Span(head, slots[: len(slots) - len(tokens)]))
            room -= len(head)
            if not room:
                yield group
                group, room = [], size
    if group:
        yield group


def tree_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: None,
    *,
    plan: Plan,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_unused: Any,
) -> tuple[Tensor, None]:
    """The function that transformers calls in place of its own attention."""
    q, k, v = (x[0].transpose(0, 1).to(value.dtype) for x in (query, key, value))
    q = q * (q.shape[-1] ** -0.5 if scaling is None else scaling)
    return plan.attend(module.layer_idx, q, k, v, sliding_window or NO_WINDOW, softcap)[None], None
