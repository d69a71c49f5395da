"""What each sampler means, and a way to draw from it without sorting the vocabulary."""

import math
from dataclasses import dataclass
from numbers import Real

import torch
import torch.nn.functional as F
from torch import Tensor

from thinktwice.errors import ThinktwiceError

_COLDEST = 1e-30  # A lower temperature would round to 0 in float32.


@dataclass(frozen=True)
class Sampler:
    """Temperature first, then top-k, top-p and min-p. The defaults change nothing."""

    temperature: float = 1.0
    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0

    def __post_init__(self) -> None:
        rules = {
            "temperature": (lambda t: 0 <= t < math.inf, "0 or more"),
            "top_k": (lambda k: k >= 0 and k % 1 == 0, "a whole number, 0 or more"),
            "top_p": (lambda p: 0 < p <= 1, "above 0 and at most 1"),
            "min_p": (lambda p: 0 <= p <= 1, "between 0 and 1"),
        }
        for name, (holds, rule) in rules.items():
            value = getattr(self, name)
            if not isinstance(value, Real) or not holds(value):
                raise ThinktwiceError(f"{name} must be {rule}, not {value!r}.")


def check_numbers(output: Tensor) -> Tensor:
    """Refuse the output of a model that has overflowed or diverged."""
    if output.isnan().any():
        raise ThinktwiceError(
            "The model's output is not a number. Load it with dtype float32 or, "
            "if it was being trained, lower the learning rate."
        )
    return output


def distribution(logits: Tensor, sampler: Sampler) -> Tensor:
    """The probability of each token. Tokens that tie at a cut are kept together."""
    if sampler.temperature == 0:
        return F.one_hot(logits.argmax(-1), logits.shape[-1]).to(logits.dtype)
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    gaps = logits - logits.amax(-1, keepdim=True)
    p = torch.softmax(gaps / max(sampler.temperature, _COLDEST), dim=-1)
    if 0 < sampler.top_k < p.shape[-1]:
        p = p * (p >= p.topk(int(sampler.top_k)).values[..., -1:])
    if sampler.top_p < 1:
        ranked = p.sort(descending=True).values
        needed = ranked.cumsum(-1) - ranked < sampler.top_p * p.sum(-1, keepdim=True)
        p = p * (p >= ranked.gather(-1, needed[..., 1:].sum(-1, keepdim=True)))
    p = p * (p >= sampler.min_p * p.amax(-1, keepdim=True))
    return p / p.sum(-1, keepdim=True)


def draw(logits: Tensor, owners: Tensor, keys: Tensor, sampler: Sampler) -> tuple[Tensor, Tensor]:
    """Draw token i from `distribution(logits[owners[i]])`, with noise fixed by `keys[i]`.

    Also returns each token's log-probability under the model itself, at temperature 1.
    """
    logprobs = torch.log_softmax(logits, dim=-1, dtype=torch.float32)
    check_numbers(logprobs[:, 0])  # One bad logit spoils its whole row.
    if sampler.temperature == 0:
        best, tokens = logprobs.max(-1)
        return tokens[owners], best[owners]
    # The weights overwrite the log-probabilities, since a second array this large is slow to get.
    best = logprobs.amax(-1, keepdim=True)
    weights = logprobs.sub_(best).div_(max(sampler.temperature, _COLDEST)).exp_()
    tokens = _draw_truncated(weights, owners, keys, sampler)
    gaps = logits[owners, tokens].float() - logits.amax(-1)[owners].float()
    return tokens, best[owners, 0] + gaps


def _draw_truncated(weights: Tensor, owners: Tensor, keys: Tensor, sampler: Sampler) -> Tensor:
    """The likeliest token has weight 1, so min-p is a plain threshold."""
    if 0 < sampler.top_k < weights.shape[-1]:
        weights.masked_fill_(weights < weights.topk(int(sampler.top_k)).values[:, -1:], 0)
    nucleus = sampler.top_p * weights.sum(-1)[owners] if sampler.top_p < 1 else None
    if sampler.min_p:
        weights.masked_fill_(weights < sampler.min_p, 0)
    tokens = _race(weights, owners, keys)
    if nucleus is None:
        return tokens

    # Top-p by rejection. A token is inside if the likelier ones do not fill the nucleus.
    # If it is outside then so is every rarer one, and the next draw leaves them all out.
    nucleus.clamp_(min=1)  # It holds the likeliest token, even if top-p rounds to 0.
    (rows,) = (weights[owners, tokens] < 1).nonzero(as_tuple=True)  # Most draws need no check.
    weights, keys = weights[owners[rows]], keys[rows]
    while True:
        weights.masked_fill_(weights <= weights.gather(1, tokens[rows, None]), 0)
        outside = weights.sum(-1) >= nucleus[rows]
        if not outside.any():
            return tokens
        rows, weights, keys = rows[outside], weights[outside], _mix(keys[outside] + 1)
        tokens[rows] = _race(weights, torch.arange(len(rows), device=rows.device), keys)


def _race(weights: Tensor, owners: Tensor, keys: Tensor) -> Tensor:
    """Pick a block of tokens, then a token in it, each by the largest weight over noise.

    Inverting a cumulative sum would be simpler, but rounding moves all of its boundaries, so
    a sample would depend on its batch. Two levels need noise for only 2·√V tokens.
    """
    width = 2 ** math.ceil(math.log2(weights.shape[-1]) / 2)
    if spare := -weights.shape[-1] % width:
        weights = F.pad(weights, (0, spare))
    blocks = weights.view(len(weights), -1, width)
    counters = torch.arange(1, blocks.shape[1] + width + 1, device=keys.device)
    bits = _mix(_mix(keys)[:, None] + counters * _GOLDEN) & (2**23 - 1)
    noise = -torch.log((bits.float() + 0.5) / 2**23)
    block = (blocks.sum(-1)[owners] / noise[:, width:]).argmax(-1)
    return block * width + (blocks[owners, block] / noise[:, :width]).argmax(-1)


_GOLDEN = 0x9E3779B97F4A7C15 - 2**64


def _mix(x: Tensor) -> Tensor:
    """The SplitMix64 scrambler. The masks make torch's signed shifts logical."""
    x = (x ^ ((x >> 30) & (2**34 - 1))) * (0xBF58476D1CE4E5B9 - 2**64)
    x = (x ^ ((x >> 27) & (2**37 - 1))) * (0x94D049BB133111EB - 2**64)
    return x ^ ((x >> 31) & (2**33 - 1))
