"""Quicker matrix products on the CPU."""

import functools
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from thinktwice.lm.hardware import fast_dtype, free_memory

PACKED_DTYPE = torch.bfloat16  # A plain product in this repacks its weights every time.
WORTH_PACKING = 4  # Passes. A shorter job would not earn back the copy.
WORTH_ROUNDING = 384  # Tokens. Fewer would not earn back loading Numba and rounding the weights.
FEW_ROWS, MANY_ROWS = 64, 256


@contextmanager
def fast_matmul(model: Any, dtype: torch.dtype, passes: int) -> Iterator[None]:
    """Replace the large linear layers' products for the length of a job.

    Packed copies last only that long, so training in between cannot leave them stale.
    """
    layers = _large_layers(model)
    pack = (
        dtype == PACKED_DTYPE == fast_dtype(model.device)
        and passes >= WORTH_PACKING
        and torch.backends.mkldnn.is_available()
        and 3 * sum(layer.weight.nbytes for layer in layers) < free_memory(model.device)
    )
    with ExitStack() as undo:
        for layer in layers if pack or dtype == torch.float32 else ():
            weight = layer.weight.detach().to(dtype)
            bias = None if layer.bias is None else layer.bias.to(dtype)
            if pack:
                weight = torch.ops.mkldnn._reorder_linear_weight(weight, 64)
            product = _onednn_linear if pack else _float_linear
            vars(layer)["forward"] = functools.partial(product, weight, bias)
            undo.callback(delattr, layer, "forward")
        yield


@contextmanager
def integer_matmul(model: Any) -> Iterator[None]:
    """As `fast_matmul`, in 16-bit integers. It also serves training, where the weights change."""
    from thinktwice.lm import int16

    def differentiable(layer: nn.Linear, x: Tensor) -> Tensor:
        out = int16.Linear.apply(x, layer.weight)
        return out if layer.bias is None else out + layer.bias

    layers = _large_layers(model)
    training = torch.is_grad_enabled()
    copies = sum(layer.weight.nbytes for layer in layers) // 2
    fits = training or 1.25 * copies < free_memory(model.device)
    with ExitStack() as undo:
        for layer in layers if fits else ():
            vars(layer)["forward"] = (
                functools.partial(differentiable, layer)
                if training
                else functools.partial(
                    int16.linear, int16.pack(layer.weight, int16.COLUMNS), layer.bias
                )
            )
            undo.callback(delattr, layer, "forward")
        yield


def _large_layers(model: Any) -> list[nn.Linear]:
    layers = [m for m in model.modules() if type(m) is nn.Linear and m.weight.numel() >= 2**16]
    return layers if model.device.type == "cpu" else []


def _onednn_linear(weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.to(weight.dtype), weight, bias, "none", [], "")


def _float_linear(weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    """oneDNN is quickest for a middling number of rows, and BLAS for many.

    With few, BLAS reads the weights twice as fast if they are its left operand.
    """
    width = x.shape[-1]
    rows = x.numel() // width
    if FEW_ROWS <= rows < MANY_ROWS and torch.backends.mkldnn.is_available():
        return _onednn_linear(weight, bias, x)
    if rows >= FEW_ROWS:
        return F.linear(x, weight, bias)
    columns = x.reshape(rows, width).T
    if rows == 1:  # It would give this to one thread, so each gets a slice of the weights.
        parts = math.gcd(len(weight), torch.get_num_threads())
        out = torch.bmm(weight.reshape(parts, -1, width), columns.expand(parts, -1, -1))
    else:
        out = (weight @ columns).T.contiguous()
    out = out.view(*x.shape[:-1], len(weight))
    return out if bias is None else out.add_(bias)
