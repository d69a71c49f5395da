"""FSDP: each rank keeps a part of the float32 weights, their gradients and Adam's moments.

What is sharded is a copy. The model itself stays whole on every rank, in the precision of its
products, so that ranks can sample and score at their own pace in the middle of a step.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_layers import GradientCheckpointingLayer

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LocalLM
from thinktwice.lm.forward import supports_trees
from thinktwice.lm.local import unwrap


def is_sharded(lm: LocalLM) -> bool:
    """An adapter is too small to be worth sharding, so it always trains under DDP."""
    return ranks.fsdp() and unwrap(lm.model) is lm.model


def check_shardable(lm: LocalLM) -> None:
    """On the plain path, ranks would run different numbers of passes and wait for ever."""
    if not supports_trees(lm.model):
        raise ThinktwiceError(
            f"{lm.name} does not take the fast path, which FSDP needs. "
            "Launch with DDP, or set training.lora_rank=16."
        )


def sharded_copy(model: Any, products: torch.dtype) -> Any:
    """A layer at a time, so that no rank ever holds the whole model in float32."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

    views = {id(w): nn.Parameter(w.data, w.requires_grad) for w in model.parameters()}
    twin = copy.deepcopy(model, views)
    mesh = init_device_mesh(model.device.type, (ranks.size(),))
    mixed = MixedPrecisionPolicy(products, torch.float32, cast_forward_inputs=False)
    layers = [layer for layer in twin.modules() if isinstance(layer, GradientCheckpointingLayer)]
    for unit in (*layers, twin):
        for weight in unit.parameters():
            if not _is_shard(weight):
                weight.data = weight.data.to(torch.float32, copy=True)
        # What lies outside the layers stays in float32, which a value head is read in.
        fully_shard(unit, mesh=mesh, mp_policy=MixedPrecisionPolicy() if unit is twin else mixed)
    return twin


@torch.no_grad()
def copy_back(shards: dict[str, Tensor], weights: dict[str, Tensor]) -> None:
    for name, weight in weights.items():
        weight.copy_(whole(shards[name].to(weight.dtype)))


def whole(tensor: Any) -> Tensor:
    """Every rank has to ask for the same tensors, in the same order."""
    return tensor.full_tensor() if _is_shard(tensor) else tensor


def part_of(tensor: Tensor, like: Any) -> Tensor:
    """This rank's part of a whole tensor, if `like` is sharded and has its shape."""
    if not (_is_shard(like) and tensor.shape == like.shape):
        return tensor
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor, like.device_mesh, like.placements, src_data_rank=None)


def _is_shard(tensor: Any) -> bool:
    return hasattr(tensor, "full_tensor")
