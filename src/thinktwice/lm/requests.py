"""What a back end is asked to sample, and what it hands back."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from thinktwice.lm.chat import Chat, Tokens
from thinktwice.lm.sampling import Sampler


@dataclass(frozen=True)
class Sample:
    """One answer. `token_ids` are the ids as sampled, with the end token or stop string."""

    text: str
    token_ids: Tokens
    finish_reason: Literal["stop", "length"]
    logprobs: tuple[float, ...] = field(repr=False)  # Under the model itself: temperature 1.
    prompt_ids: Tokens = field(repr=False)  # All that the model saw, earlier turns included.

    @property
    def cut_off(self) -> bool:
        return self.finish_reason == "length"


@dataclass
class Request:
    """One conversation to sample. The back end appends a sample for each turn."""

    prompt: Tokens
    key: int  # With a token's position, this fixes the noise that draws it.
    turns: list[Sample] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    """What all requests of one call have in common."""

    chat: Chat
    sampler: Sampler
    max_tokens: int
    context: int
    stop: tuple[str, ...] = ()
    bridges: tuple[Tokens, ...] = ()  # What comes between one turn and the next.
    advance: Callable[[int], object] = lambda tokens: None  # Counts tokens drawn or not needed.
    follow_ups: tuple[str, ...] = ()  # The messages that the bridges hold.

    def longest(self, prompt: Tokens) -> int:
        """The most tokens that a conversation can come to."""
        answers = (len(self.bridges) + 1) * self.max_tokens
        return min(self.context, len(prompt) + answers + sum(map(len, self.bridges)))

    def room(self, prompt: Tokens) -> int:
        """The most tokens that an answer can have."""
        return min(self.max_tokens, self.context - len(prompt))

    def hit_stop(self, tokens: Sequence[int]) -> bool:
        """Whether the newest token completes a stop string."""
        if not self.stop:
            return False
        # A token holds at least a byte, and decoding may drop the first one's space.
        tail = tokens[-max(len(stop.encode()) for stop in self.stop) - 1 :]
        text = self.chat.decode(tail)
        # The tail is too short if it splits a character, or has tokens that decode to nothing.
        if text.startswith("\ufffd") or not self.chat.control_ids.isdisjoint(tail):
            text = self.chat.decode(tokens)
        return any(stop in text for stop in self.stop)

    def next_prompt(self, request: Request) -> Tokens | None:
        """The conversation so far, ready for another answer, or None if it is over."""
        if not request.turns:
            return request.prompt
        if len(request.turns) > len(self.bridges):
            return None
        last, bridge = request.turns[-1], self.bridges[len(request.turns) - 1]
        return last.prompt_ids + last.token_ids + self.chat.join(last.token_ids, bridge)

    def finish(
        self, request: Request, prompt: Tokens, ids: Tokens, logprobs: Sequence[float]
    ) -> None:
        """Append a turn to the request."""
        ended = ids[-1] in self.chat.end_ids
        text = self.chat.decode(ids[:-1] if ended else ids)
        cuts = [text.index(stop) for stop in self.stop if stop in text]
        reason: Literal["stop", "length"] = "stop" if ended or cuts else "length"
        text = text[: min(cuts, default=None)]
        request.turns.append(Sample(text, ids, reason, tuple(logprobs), prompt))
        self.advance(self.max_tokens - len(ids))


def make_requests(
    prompts: Sequence[Tokens], n: int, seed: int, skip: int = 0
) -> list[list[Request]]:
    """Key each sample by the seed, its prompt and its number, so its batch cannot matter.

    A repeated prompt numbers its samples on from where the last copy stopped.
    """
    drawn: Counter[Tokens] = Counter()
    groups = []
    for prompt in prompts:
        digest = hashlib.blake2b(repr((int(seed), *prompt)).encode(), digest_size=7).digest()
        drawn[prompt] += skip + n
        numbers = range(drawn[prompt] - n, drawn[prompt])
        # Positions are added to the key, so keys lie further apart than any context is long.
        groups.append([Request(prompt, int.from_bytes(digest) + (i << 24)) for i in numbers])
    return groups
