"""Read hidden states and log-probabilities off given sequences, with or without gradients."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from thinktwice.lm.cache import Cache, Slots
from thinktwice.lm.chat import Tokens
from thinktwice.lm.forward import extend, forward, shared_length, supports_trees, to_logits

LOGIT_CHUNK = 2**24  # Logits held at a time.


class Reading(NamedTuple):
    """What the model computed for some of the sequences."""

    members: list[int]  # Which sequences.
    states: Tensor  # One row per distinct token.
    rows: list[Slots]  # For each member, its rows from its start position on.
    head: Callable[[Tensor], Tensor]  # From states to logits.


def batch_by_prefix(groups: Sequence[Sequence[Tokens]], limit: float) -> Iterator[list[int]]:
    """Sort groups of sequences into batches that add about `limit` distinct tokens each."""
    batch: list[int] = []
    size = 0
    previous: Tokens = ()
    for index in sorted(range(len(groups)), key=lambda i: groups[i][0]):
        new = 0
        for sequence in groups[index]:
            new += len(sequence) - shared_length(sequence, previous)
            previous = sequence
        if batch and size + new > limit:
            yield batch
            batch, size = [], 0
        batch.append(index)
        size += new
    if batch:
        yield batch


def read(
    model: Any,
    sequences: Sequence[Tokens],
    starts: Sequence[int],
    limit: int | None = None,
    hidden: bool = False,
) -> Iterator[Reading]:
    """Run the sequences, each shared prefix once. Needs `tree_mode`.

    With a `limit` on tokens they go in batches, and the prefix passes from one to the next in
    a cache. With none they go in one pass, which can be differentiated.
    """
    if not supports_trees(model):
        yield from _read_plainly(model, sequences, starts, hidden)
        return
    longest, total = max(map(len, sequences), default=0), sum(map(len, sequences))
    cache = Cache(min(limit + 3 * longest, total) if limit else total)
    previous: Tokens = ()
    slots = held = np.empty(0, dtype=np.int64)
    for members in batch_by_prefix([[sequence] for sequence in sequences], limit or np.inf):
        # The cache has the last batch's keys but not its outputs.
        previous = previous[: min(starts[i] for i in members)]
        cache.hold(carried := slots[: len(previous)])
        cache.release(held)
        spans = []
        for index in members:
            spans.append(extend(sequences[index], previous, slots, cache.take))
            previous, slots = sequences[index], spans[-1].slots
        fresh = [span for span in spans if span.tokens]
        new = np.concatenate([span.slots[-len(span.tokens) :] for span in fresh])
        cache.hold(new)
        held = np.concatenate([carried, new])
        row_of_slot = np.empty(cache.capacity, dtype=np.int64)
        row_of_slot[new] = np.arange(len(new))
        rows = [row_of_slot[s.slots[starts[i] :]] for i, s in zip(members, spans, strict=True)]
        states = forward(model, fresh, cache=cache if limit else None)
        yield Reading(members, states, rows, functools.partial(to_logits, model))


def _read_plainly(
    model: Any, sequences: Sequence[Tokens], starts: Sequence[int], hidden: bool
) -> Iterator[Reading]:
    """One sequence at a time, trusting nothing about the model but its forward pass."""
    for index, (sequence, start) in enumerate(zip(sequences, starts, strict=True)):
        ids = torch.tensor([sequence], device=model.device)
        output = model(input_ids=ids, use_cache=False, output_hidden_states=hidden)
        states = (output.hidden_states[-1] if hidden else output.logits)[0, start:]
        yield Reading([index], states, [np.arange(len(states))], lambda logits: logits)


def hidden_states(
    model: Any, sequences: Sequence[Tokens], starts: Sequence[int], limit: int | None = None
) -> list[Tensor]:
    """The last layer's output for each sequence, from its start position on."""
    found: dict[int, Tensor] = {}
    for reading in read(model, sequences, starts, limit, hidden=True):
        states = reading.states[torch.from_numpy(np.concatenate(reading.rows))].float()
        found.update(zip(reading.members, states.split(list(map(len, reading.rows))), strict=True))
    return [found[index] for index in range(len(sequences))]


def token_logprobs(
    model: Any,
    prompts: Sequence[Tokens],
    completions: Sequence[Tokens],
    temperature: float = 1.0,
    limit: int | None = None,
    on_batch: Callable[[int], object] = lambda count: None,
) -> list[Tensor]:
    """log p(token | everything before it), for each token of each completion."""
    sequences = [(p + c)[:-1] for p, c in zip(prompts, completions, strict=True)]
    found: dict[int, Tensor] = {}
    for reading in read(model, sequences, [len(prompt) - 1 for prompt in prompts], limit):
        targets = np.concatenate([completions[index] for index in reading.members])
        picked = _pick(reading, targets, temperature, model.config.get_text_config().vocab_size)
        found.update(zip(reading.members, picked.split(list(map(len, reading.rows))), strict=True))
        on_batch(len(reading.members))
    return [found[index] for index in range(len(sequences))]


def unrounded_logits(model: Any, completions: Sequence[Tokens]) -> AbstractContextManager[Any]:
    """Have a half-precision model give these tokens' logits in float32.

    In bfloat16 a logit of 20 moves in steps of 1/8, which can exceed all that tells one answer's
    P(True) from another's.
    """
    head = model.get_output_embeddings()
    if type(head) is not nn.Linear:  # An adapter's output is not its weight's product.
        return nullcontext()
    tokens = torch.tensor(sorted({t for c in completions for t in c}), device=head.weight.device)
    weight = head.weight[tokens].float()
    bias = None if head.bias is None else head.bias[tokens].float()

    def recompute(_: nn.Module, inputs: tuple[Tensor, ...], logits: Tensor) -> Tensor:
        with torch.autocast(logits.device.type, enabled=False):
            return logits.float().index_copy_(-1, tokens, F.linear(inputs[0].float(), weight, bias))

    return head.register_forward_hook(recompute)


def _pick(reading: Reading, targets: Slots, temperature: float, vocabulary: int) -> Tensor:
    """Compute logits once for each distinct row that is asked about, a chunk at a time."""

    def pick(states: Tensor, owners: Tensor, tokens: Tensor) -> Tensor:
        logits = reading.head(states).float()
        scaled = logits if temperature == 1 else logits / temperature
        return scaled.log_softmax(-1).flatten().gather(0, owners * logits.shape[-1] + tokens)

    needed, owners = np.unique(np.concatenate(reading.rows), return_inverse=True)
    size = max(1, LOGIT_CHUNK // vocabulary)
    device = reading.states.device
    chunks = reading.states.index_select(0, torch.from_numpy(needed).to(device)).split(size)
    out = torch.zeros(len(targets), device=device)
    for number, states in enumerate(chunks):
        asked = np.flatnonzero(owners // size == number)
        where, *rest = torch.from_numpy(np.stack([asked, owners[asked] % size, targets[asked]])).to(
            device
        )
        # The backward pass starts at the last chunk, and recomputes the others' logits.
        keep = number == len(chunks) - 1 or not states.requires_grad
        picked = (
            pick(states, *rest) if keep else checkpoint(pick, states, *rest, use_reentrant=False)
        )
        out = out.index_copy(0, where, picked)
    return out
