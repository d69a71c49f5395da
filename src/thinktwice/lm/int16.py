"""Matrix products in 16-bit integers, which AVX2 does at twice the rate of float32.

Each vector is scaled to a fixed length before it is rounded. By Cauchy-Schwarz no dot product
can then overflow 32 bits, so the sums are exact and the one rounding is finer than bfloat16's.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor

from thinktwice.lm.kernels import torch_threads

ROWS, COLUMNS = 6, 16  # A tile of the output: twelve of the sixteen vector registers.
LENGTH = 46_000.0  # Its square is below 2^31, with room for the rounding of 400,000 elements.
LARGEST = 32_767.0
CACHE_BYTES = 2**18  # Of the left operand, reused from the level-2 cache.
_FAST = {"reassoc", "contract", "nsz"}  # Not all of fastmath: a NaN has to come through.


class Packed(NamedTuple):
    """Vectors in groups, interleaved two elements at a time as the processor reads them."""

    pairs: Any  # [group, element pair, vector]: two int16 in each int32.
    scales: Any  # [group, vector]
    vectors: int


def pack(matrix: Tensor, group: int) -> Packed:
    """Round the rows of a float32 matrix. A transposed one is read in place."""
    count, width = matrix.shape
    shape = (-(-count // group), -(-width // 2), group)
    pairs, scales = torch.empty(shape, dtype=torch.int32).numpy(), np.empty(shape[::2], np.float32)
    matrix = matrix.detach()
    with torch_threads():
        if not matrix.is_contiguous() and matrix.T.is_contiguous():
            _pack_columns(matrix.T.numpy(), pairs, scales)
        else:
            _pack_rows(matrix.contiguous().numpy(), pairs, scales)
    return Packed(pairs, scales, count)


def linear(weight: Packed, bias: Tensor | None, x: Tensor) -> Tensor:
    """`x @ weight.T + bias`, for a weight that was packed in groups of `COLUMNS`."""
    left = pack(x.reshape(-1, x.shape[-1]) if x.dim() != 2 else x, ROWS)
    out = torch.empty(*x.shape[:-1], weight.vectors)
    with torch_threads() as threads:
        _multiply(*left[:2], *weight[:2], out.view(-1, weight.vectors).numpy(), threads)
    return out if bias is None else out.add_(bias)


class Linear(torch.autograd.Function):
    """`x @ weight.T` with gradients. All three products are in integers."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return linear(pack(weight, COLUMNS), None, x)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (of_x, of_weight) = context.saved_tensors, context.needs_input_grad
        gradient = gradients[0].contiguous()
        by_token, inputs = gradient.view(-1, len(weight)), x.reshape(-1, x.shape[-1])
        return (
            linear(pack(weight.T, COLUMNS), None, gradient) if of_x else None,
            linear(pack(inputs.T, COLUMNS), None, by_token.T) if of_weight else None,
        )


@numba.njit(inline="always")
def _step(squares: Any, top: Any) -> Any:
    """What one unit stands for. It is NaN or infinite if an element was."""
    return np.float32(np.maximum(np.sqrt(squares) / LENGTH, top / LARGEST + 1e-35))


@numba.njit(inline="always")
def _pair(low: Any, high: Any) -> Any:
    return np.int32(np.rint(low)) & np.int32(0xFFFF) | np.int32(np.rint(high)) << np.int32(16)


@numba.njit(parallel=True, fastmath=_FAST, cache=True)
def _pack_rows(matrix: Any, pairs: Any, scales: Any) -> None:
    (count, width), (groups, half, group) = matrix.shape, pairs.shape
    for number in numba.prange(groups):
        rounded = np.zeros((group, 2 * half), np.int16)
        for member in range(min(group, count - number * group)):
            row, squares, bits = matrix[number * group + member], 0.0, np.int32(0)
            words, target = row.view(np.int32), rounded[member]
            for k in range(width):
                squares += np.float64(row[k]) * row[k]
            for k in range(width):  # Magnitudes order as their bits do, and integers vectorise.
                bits = max(bits, np.int32(words[k] & 0x7FFFFFFF))
            scales[number, member] = step = _step(squares, np.int32(bits).view(np.float32))
            inverse = np.float32(1) / step
            for k in range(width):
                target[k] = np.int16(np.rint(row[k] * inverse))
        both, packed = rounded.view(np.int32), pairs[number]
        for k in range(half):
            for member in range(group):
                packed[k, member] = both[member, k]


@numba.njit(parallel=True, fastmath=_FAST, cache=True)
def _pack_columns(matrix: Any, pairs: Any, scales: Any) -> None:
    (height, count), (groups, half, group) = matrix.shape, pairs.shape
    strip = 8 * ROWS * COLUMNS // group  # Groups that are read together, as one run of memory.
    for part in numba.prange(-(-groups // strip)):
        first, last = part * strip, min(part * strip + strip, groups)
        start, end = first * group, min(last * group, count)
        size = end - start
        squares, tops = np.zeros(size), np.zeros(size, np.float32)
        for k in range(height):
            row = matrix[k, start:end]
            for j in range(size):
                squares[j] += np.float64(row[j]) * row[j]
                tops[j] = abs(row[j]) if abs(row[j]) > tops[j] else tops[j]
        steps, inverse = scales.reshape(-1)[start:end], np.empty(size, np.float32)
        for j in range(size):
            steps[j] = _step(squares[j], tops[j])
            inverse[j] = 1 / steps[j]
        rounded, zeros = np.zeros((last - first, group), np.int32), np.zeros(size, np.float32)
        flat = rounded.reshape(-1)
        for k in range(half):
            low = matrix[2 * k, start:end]
            high = matrix[2 * k + 1, start:end] if 2 * k + 1 < height else zeros
            for j in range(size):
                flat[j] = _pair(low[j] * inverse[j], high[j] * inverse[j])
            for number in range(last - first):
                for member in range(group):
                    pairs[first + number, k, member] = rounded[number, member]


@numba.njit(parallel=True, fastmath=_FAST, cache=True)
def _multiply(x: Any, x_scales: Any, w: Any, w_scales: Any, out: Any, threads: int) -> None:
    height, width = out.shape
    block = max(1, CACHE_BYTES // (4 * ROWS * x.shape[1]))
    for thread in numba.prange(threads):
        sums = np.empty((ROWS, COLUMNS), np.int32)
        for first in range(0, len(x), block):
            for j in range(len(w) * thread // threads, len(w) * (thread + 1) // threads):
                columns, scales = min(COLUMNS, width - j * COLUMNS), w_scales[j]
                for i in range(first, min(first + block, len(x))):
                    _tile(x[i], w[j], sums)
                    for r in range(min(ROWS, height - i * ROWS)):
                        target, scale = out[i * ROWS + r, j * COLUMNS :], x_scales[i, r]
                        if columns == COLUMNS:  # A constant length becomes two vector stores.
                            for c in range(COLUMNS):
                                target[c] = np.float32(sums[r, c]) * scale * scales[c]
                        else:
                            for c in range(columns):
                                target[c] = np.float32(sums[r, c]) * scale * scales[c]


@intrinsic
def _tile(_context: Any, x: Any, w: Any, sums: Any) -> Any:
    """sums[r, c] = row r · column c. The compiler does not find `vpmaddwd` by itself."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, columns, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        word, halves = ir.IntType(32), COLUMNS // 8
        words, shorts = ir.VectorType(word, 8), ir.VectorType(ir.IntType(16), 16)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(words, [shorts, shorts]), "llvm.x86.avx2.pmadd.wd"
        )
        totals = [cgutils.alloca_once_value(builder, words(None)) for _ in range(ROWS * halves)]

        def at(array: Any, kind: Any, index: Any, stride: int, offset: int) -> Any:
            place = builder.add(builder.mul(index, index.type(stride)), index.type(offset))
            return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [place])

        with cgutils.for_range(builder, builder.extract_value(rows.shape, 0)) as loop:
            k = loop.index
            right = [
                builder.load(at(columns, shorts, k, halves, h), align=4) for h in range(halves)
            ]
            for r in range(ROWS):
                pair = builder.load(at(rows, word, k, ROWS, r))
                single = builder.insert_element(words(None), pair, word(0))
                left = builder.bitcast(builder.shuffle_vector(single, single, words(None)), shorts)
                for total, half in zip(totals[r * halves :], right, strict=False):
                    product = builder.call(multiply_add, [left, half])
                    builder.store(builder.add(builder.load(total), product), total)
        for index, total in enumerate(totals):
            builder.store(builder.load(total), at(out, words, word(index), 1, 0), align=4)

    return numba.void(x, w, sums), build
