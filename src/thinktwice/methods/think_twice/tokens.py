"""The one rule by which every method's tokens are counted."""

from collections.abc import Iterable
from typing import NamedTuple

from thinktwice.lm import Tokens
from thinktwice.lm.forward import shared_length


class Pass(NamedTuple):
    """One use of the model: what it read, and what it wrote."""

    prompt: Tokens
    written: Tokens = ()


def total_tokens(passes: Iterable[Pass]) -> int:
    """What one question cost: every token written, and every prompt token not read before.

    So a prompt counts once however many samples share it, worked examples included, and a second
    turn does not pay again for the first.
    """
    total, prompts = 0, set()
    seen: list[Tokens] = []
    for prompt, written in passes:
        if prompt not in prompts:
            total += len(prompt) - max((shared_length(prompt, old) for old in seen), default=0)
        total += len(written)
        prompts.add(prompt)
        seen.append(prompt + written)
    return total
