"""Changes to a model that last only while it trains."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer


@contextmanager
def restoring(*objects: Any) -> Iterator[None]:
    """Undo whatever sets an attribute of these objects."""
    before = [(vars(thing), dict(vars(thing))) for thing in objects]
    try:
        yield
    finally:
        for attributes, saved in before:
            attributes.clear()
            attributes.update(saved)


@contextmanager
def left_as_found(model: Any, tokenizer: Any) -> Iterator[None]:
    """Trainers write a pad token into the tokenizer and the configurations, and patch `forward`."""
    pad_token = tokenizer.pad_token
    try:
        with restoring(
            model, model.config, model.config.get_text_config(), model.generation_config
        ):
            yield
    finally:
        tokenizer.pad_token = pad_token


@contextmanager
def accepting_jobs(model: Any) -> Iterator[None]:
    """Make `model(job=f)` return `f(model)`, so that f runs inside autocast and DDP."""
    plain = model.forward

    @functools.wraps(plain)  # `generate` reads the signature.
    def forward(*args: Any, job: Callable[[Any], Any] | None = None, **kwargs: Any) -> Any:
        return job(model) if job else plain(*args, **kwargs)

    with restoring(model):
        model.forward = forward
        yield


@contextmanager
def recomputing_activations(model: Any) -> Iterator[None]:
    """Activation checkpointing. transformers' own needs training mode, which turns dropout on."""
    layers = [layer for layer in model.modules() if isinstance(layer, GradientCheckpointingLayer)]
    with restoring(*layers):
        for layer in layers:
            layer.forward = functools.partial(_recompute, layer.forward)
        yield


def _recompute(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    run = functools.partial(forward, **kwargs)
    return checkpoint(run, *args, use_reentrant=False) if torch.is_grad_enabled() else run(*args)
