"""CPU attention for one new token per sequence, reading the cache in place.

Torch would first copy each sequence's keys out of the pool, which costs more than the sums.
"""

import functools
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic
from torch import Tensor

from thinktwice.lm.cache import Slots

# OpenMP shares torch's threads. A second pool would fight them for the cores.
numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]


def decode_attention(
    query: Tensor, keys: Tensor, values: Tensor, table: Slots, lengths: Slots, window: int
) -> Tensor:
    """Row r of the scaled `query` attends to the last `window` of `table[r, :lengths[r]]`."""
    rows, heads, width = query.shape
    grouped = query.float().reshape(rows, keys.shape[1], -1, width).contiguous()
    out = torch.empty_like(grouped)
    pools = [x.view(torch.uint16) if x.dtype == torch.bfloat16 else x for x in (keys, values)]
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    kernel = _compile(*grouped.shape[1:])
    kernel(grouped.numpy(), pools[0].numpy(), pools[1].numpy(), table, lengths, window, out.numpy())
    torch.set_num_threads(threads)  # Starting Numba's pool resets OpenMP's count.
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
            scores = np.empty((heads, group, count), np.float32)
            for t in range(count):
                slot = table[row, first + t]
                for h in range(heads):
                    for g in range(group):
                        dot = np.float32(0)
                        for d in range(width):
                            dot += query[row, h, g, d] * _widen(keys[slot, h, d])
                        scores[h, g, t] = dot
            for h in range(heads):
                for g in range(group):
                    top = scores[h, g, 0]
                    for t in range(count):
                        top = max(top, scores[h, g, t])
                    total = np.float32(0)
                    for t in range(count):
                        scores[h, g, t] = np.exp(scores[h, g, t] - top)
                        total += scores[h, g, t]
                    for t in range(count):
                        scores[h, g, t] /= total
            sums = np.zeros((heads, group, width), np.float32)
            for t in range(count):
                slot = table[row, first + t]
                for h in range(heads):
                    for g in range(group):
                        weight = scores[h, g, t]
                        for d in range(width):
                            sums[h, g, d] += weight * _widen(values[slot, h, d])
            for h in range(heads):
                for g in range(group):
                    for d in range(width):
                        out[row, h, g, d] = sums[h, g, d]

    return kernel
