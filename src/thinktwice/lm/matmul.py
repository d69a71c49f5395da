"""Quicker matrix products for inference on the CPU."""

import functools
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from thinktwice.lm.hardware import fast_dtype, free_memory

# The passes that earn back the copy. In bfloat16 a plain product repacks its weights every time;
# in float32 only a pass with few rows gains, as at the end of a long batch.
WORTH_PACKING = {torch.bfloat16: 4, torch.float32: 24}


@contextmanager
def fast_matmul(model: Any, dtype: torch.dtype, passes: int) -> Iterator[None]:
    """Lay the weights out as oneDNN wants them, once for the job instead of once per product.

    The copies last only as long as the job, so training in between cannot leave them stale.
    """
    layers = [m for m in model.modules() if type(m) is nn.Linear and m.weight.numel() >= 2**16]
    worthwhile = (
        passes >= WORTH_PACKING.get(dtype, math.inf)
        and model.device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and dtype in (torch.float32, fast_dtype(model.device))
        and 3 * sum(layer.weight.nbytes for layer in layers) < free_memory(model.device)
    )
    with ExitStack() as undo:
        for layer in layers if worthwhile else ():
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), 64)
            bias = None if layer.bias is None else layer.bias.to(dtype)
            vars(layer)["forward"] = functools.partial(_packed_linear, packed, bias)
            undo.callback(delattr, layer, "forward")
        yield


def _packed_linear(weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x.to(weight.dtype), weight, bias, "none", [], "")
