"""Make a model trainable, remember what it was, and save what it became."""

import copy
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.lm import LocalLM
from thinktwice.lm.local import unwrap
from thinktwice.runs import atomic_files
from thinktwice.training.sharding import check_shardable, is_sharded

ADAPTER_CONFIG = "adapter_config.json"
HEAD_FILE = "value_head.safetensors"
_WEIGHT_FILES = (ADAPTER_CONFIG, HEAD_FILE, "adapter_model.safetensors", "model*.safetensors*")


def check_trainable(lm: LocalLM, lora_rank: int) -> None:
    if lora_rank or unwrap(lm.model) is not lm.model:
        return
    if lm.quantised:
        raise ThinktwiceError("Four-bit weights cannot be trained. Set training.lora_rank=16.")
    if is_sharded(lm):
        check_shardable(lm)


def make_trainable(lm: LocalLM, lora_rank: int, seed: int) -> None:
    """Keep the trained weights in float32, where a small update is not rounded away.

    The products still run in the precision that the model was loaded in. A model that already
    has an adapter goes on training it. Under FSDP, the float32 weights are the trainer's shards.
    """
    check_trainable(lm, lora_rank)
    lm.memory = None
    if lora_rank and unwrap(lm.model) is lm.model:
        from peft import LoraConfig, get_peft_model

        config = LoraConfig(
            r=lora_rank,
            lora_alpha=2 * lora_rank,
            target_modules="all-linear",
            task_type="CAUSAL_LM",
        )
        with torch.random.fork_rng(devices=[]):  # PEFT draws an adapter's weights on the CPU.
            torch.default_generator.manual_seed(seed)
            lm.model = get_peft_model(lm.model, config)
        lm.model.active_peft_config.base_model_name_or_path = lm.source
    adapted = unwrap(lm.model) is not lm.model
    if not adapted:
        lm.source = ""  # Its files are about to be out of date, so no adapter may refer to them.
    for name, weight in lm.model.named_parameters():
        weight.requires_grad_(not adapted or "lora_" in name or "value_head" in name)
        if weight.requires_grad and not is_sharded(lm):
            weight.data = weight.data.float()


def trainable(model: Any) -> dict[str, Tensor]:
    return {name: w for name, w in unwrap(model).named_parameters() if w.requires_grad}


class Snapshot:
    """The trainable weights as they are now: a reference policy with no second model.

    Under LoRA this is a copy of the adapter. Turning the adapter off would give the base
    model instead, which is wrong once the adapter has been trained.
    """

    def __init__(self, lm: LocalLM) -> None:
        # A model that needs sharding has no room on the GPU for this and a backward pass too.
        device = "cpu" if is_sharded(lm) else lm.model.device
        self._pairs = [(w, w.detach().to(device, copy=True)) for w in trainable(lm.model).values()]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        current = [weight.data for weight, _ in self._pairs]
        for weight, frozen in self._pairs:
            weight.data = frozen.to(weight.device)
        try:
            yield
        finally:
            for (weight, _), data in zip(self._pairs, current, strict=True):
                weight.data = data


def save_model(lm: LocalLM, folder: str | Path) -> None:
    """Write a folder that transformers, or PEFT for an adapter, loads without thinktwice."""
    with saving_model(lm, Path(folder)):
        pass


@contextmanager
def saving_model(lm: LocalLM, folder: Path) -> Iterator[Path]:
    """Yield a draft that holds the model, for more files to be saved with it.

    Only the first rank's draft is kept.
    """
    with ranks.apart():
        if ranks.rank() == 0:
            with _writing_model(lm, folder) as draft:
                yield draft
        else:
            with tempfile.TemporaryDirectory() as scratch:
                yield Path(scratch)


@contextmanager
def _writing_model(lm: LocalLM, folder: Path) -> Iterator[Path]:
    with atomic_files(folder) as draft:
        if unwrap(lm.model) is lm.model:
            lm.model.save_pretrained(draft)
        elif _base_outlasts(lm.model, folder):
            # The embeddings never change, and finding that out would take a call to the Hub.
            lm.model.save_pretrained(draft, save_embedding_layers=False)
        else:
            copy.deepcopy(lm.model).float().merge_and_unload().save_pretrained(draft)
        lm.tokenizer.save_pretrained(draft)
        (draft / "README.md").unlink(missing_ok=True)  # PEFT's empty model card.
        yield draft
        written = {path.name for path in draft.iterdir()}
    # What an earlier model left here would be loaded along with this one.
    for path in [path for pattern in _WEIGHT_FILES for path in folder.glob(pattern)]:
        if path.name not in written:
            path.unlink(missing_ok=True)


def _base_outlasts(adapted: Any, folder: Path) -> bool:
    """Whether the weights under an adapter can be loaded as a plain model, once it is saved."""
    base = adapted.active_peft_config.base_model_name_or_path
    if not base or Path(base).resolve() == folder.resolve():
        return False
    return not Path(base, ADAPTER_CONFIG).exists()
