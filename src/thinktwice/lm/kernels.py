"""CPU attention for one new token per sequence, reading the cache in place.

Torch would first copy each sequence's keys out of the pool, which costs more than the sums.
"""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic
from torch import Tensor

from thinktwice.lm.cache import Slots

# OpenMP shares torch's threads. A second pool would fight them for the cores.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]


@contextmanager
def torch_threads() -> Iterator[int]:
    """Give Numba as many threads as torch has."""
    threads = torch.get_num_threads()
    numba.set_num_threads(usable := min(threads, numba.config.NUMBA_NUM_THREADS))
    yield usable
    if torch.get_num_threads() != threads:  # Starting Numba's pool resets OpenMP's count.
        torch.set_num_threads(threads)


def decode_attention(
    query: Tensor, keys: Tensor, values: Tensor, table: Slots, lengths: Slots, window: int
) -> Tensor:
    """Row r of the scaled `query` attends to the last `window` of `table[r, :lengths[r]]`."""
    rows, heads, width = query.shape
    grouped = query.float().reshape(rows, keys.shape[1], -1, width).contiguous()
    out = torch.empty_like(grouped)
    pools = [x.view(torch.uint16) if x.dtype == torch.bfloat16 else x for x in (keys, values)]
    kernel, arrays = _compile(*grouped.shape[1:]), [x.numpy() for x in (grouped, *pools)]
    with torch_threads():
        kernel(*arrays, table, lengths, window, out.numpy())
    return out.view(rows, heads, width).to(query.dtype)


@intrinsic
def _widen(_context: Any, number: Any) -> Any:
    """Read a float32, or a bfloat16 stored as its 16 bits."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if number == numba.float32:
            return arguments[0]
        word = context.get_value_type(numba.uint32)
        shifted = builder.shl(builder.zext(arguments[0], word), word(16))
        return builder.bitcast(shifted, context.get_value_type(numba.float32))

    return numba.float32(number), build


@numba.njit(fastmath=True, inline="always")
def _exp(x: Any) -> Any:
    """e^x for x ≤ 0, as a power of two times a short series. Unlike libm's, it vectorises."""
    x = max(x, np.float32(-87))
    n = np.int32(x * np.float32(1.442695) - np.float32(0.5))
    rest, series = x - np.float32(n) * np.float32(0.69314718), np.float32(1)
    for power in range(7, 0, -1):
        series = np.float32(1) + series * rest * np.float32(1 / power)
    return series * _widen(np.uint16((n + 127) << 7))


@functools.cache
def _compile(heads: int, group: int, width: int) -> Any:
    """With the shapes as constants, the compiler unrolls and vectorises the inner loops."""

    @numba.njit(parallel=True, fastmath=True, cache=True)
    def kernel(
        query: Any, keys: Any, values: Any, table: Any, lengths: Any, window: int, out: Any
    ) -> None:
        for row in numba.prange(len(query)):
            first = max(0, lengths[row] - window)
            count = lengths[row] - first
            # Four tokens at a time share their loads and stores. The spare ones get no weight.
            padded = (count + 3) // 4 * 4
            slots = np.empty(padded, np.uint64)
            for t in range(padded):
                slots[t] = table[row, first + min(t, count - 1)]
            scores = np.empty((heads, group, padded), np.float32)
            for t in range(0, padded, 4):
                a, b, c, e = slots[t], slots[t + 1], slots[t + 2], slots[t + 3]
                for h in range(heads):
                    for g in range(group):
                        w = x = y = z = np.float32(0)
                        for d in range(width):
                            q = query[row, h, g, d]
                            w += q * _widen(keys[a, h, d])
                            x += q * _widen(keys[b, h, d])
                            y += q * _widen(keys[c, h, d])
                            z += q * _widen(keys[e, h, d])
                        scores[h, g, t], scores[h, g, t + 1] = w, x
                        scores[h, g, t + 2], scores[h, g, t + 3] = y, z
            totals = np.empty((heads, group), np.float32)
            for h in range(heads):
                for g in range(group):
                    top, total = scores[h, g, 0], np.float32(0)
                    for t in range(count):
                        top = max(top, scores[h, g, t])
                    for t in range(count):
                        scores[h, g, t] = _exp(scores[h, g, t] - top)
                        total += scores[h, g, t]
                    for t in range(count, padded):
                        scores[h, g, t] = 0
                    totals[h, g] = total
            sums = np.zeros((heads, group, width), np.float32)
            for t in range(0, padded, 4):
                a, b, c, e = slots[t], slots[t + 1], slots[t + 2], slots[t + 3]
                for h in range(heads):
                    for g in range(group):
                        w, x = scores[h, g, t], scores[h, g, t + 1]
                        y, z = scores[h, g, t + 2], scores[h, g, t + 3]
                        for d in range(width):
                            sums[h, g, d] += (
                                w * _widen(values[a, h, d])
                                + x * _widen(values[b, h, d])
                                + y * _widen(values[c, h, d])
                                + z * _widen(values[e, h, d])
                            )
            for h in range(heads):
                for g in range(group):
                    for d in range(width):
                        out[row, h, g, d] = sums[h, g, d] / totals[h, g]

    return kernel
