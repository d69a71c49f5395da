"""What every method may ask of a language model, whatever runs it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thinktwice import ranks
from thinktwice.errors import ThinktwiceError
from thinktwice.lm.chat import Chat, Prompt, Tokens, as_tokens
from thinktwice.lm.memory import Memory
from thinktwice.lm.requests import Job, Request, Sample, make_requests
from thinktwice.lm.sampling import Sampler
from thinktwice.progress import progress


class LM(ABC):
    """A prompt is text, `Raw` text, a list of messages or a list of token ids.

    Under torchrun, each rank does part of a call and gets the whole result.
    """

    name: str
    chat: Chat
    context: int  # The most tokens that the model can see.
    vocabulary: int
    memory: Memory | None = None  # Whatever changes the weights has to drop this.
    team = 1  # The ranks that one copy of the model is spread over.

    @property
    def exact(self) -> bool:
        """Whether two passes over the same tokens agree to float32's precision."""
        return False

    def get_ready(self) -> None:
        """Start whatever samples. Ranks do this together, before they work apart."""
        return

    @contextmanager
    def keeping_prompts(self) -> Iterator[None]:
        """Within this, a call may reuse the prompts of the one before. Do not train in it."""
        yield

    def sample(
        self,
        prompts: Sequence[Prompt],
        n: int = 1,
        *,
        temperature: float = 1.0,
        top_k: int = 0,
        top_p: float = 1.0,
        min_p: float = 0.0,
        max_tokens: int = 256,
        stop: str | Sequence[str] = (),
        seed: int = 0,
    ) -> list[list[Sample]]:
        """`n` answers to each prompt. Temperature 0 is greedy."""
        sampler = Sampler(temperature, top_k, top_p, min_p)
        groups = self.converse(prompts, (), n, sampler, max_tokens=max_tokens, stop=stop, seed=seed)
        return [[turns[0] for turns in group] for group in groups]

    def converse(
        self,
        prompts: Sequence[Prompt],
        follow_ups: Sequence[str],
        n: int = 1,
        sampler: Sampler = Sampler(),  # noqa: B008 (frozen)
        *,
        max_tokens: int = 256,
        stop: str | Sequence[str] = (),
        seed: int = 0,
        skip: int = 0,
    ) -> list[list[list[Sample]]]:
        """Answer each prompt and then each follow-up, `n` times: `[prompt][sample][turn]`.

        With `skip`, these are the samples that would have followed that many.
        """
        for name, value in {"n": n, "max_tokens": max_tokens}.items():
            if not isinstance(value, Integral) or value < 1:
                raise ThinktwiceError(f"{name} must be a whole number, 1 or more, not {value!r}.")
        if not isinstance(seed, Integral):
            raise ThinktwiceError(f"seed must be a whole number, not {seed!r}.")
        stops = (stop,) if isinstance(stop, str) else tuple(stop or ())
        if not all(isinstance(text, str) and text for text in stops):
            raise ThinktwiceError(f"A stop string must be text and not empty: got {stop!r:.60}.")
        _check_list(follow_ups, "follow-up")
        self.get_ready()
        bridges = tuple(self.chat.bridge(message) for message in follow_ups)
        earlier_turns = sum(max_tokens + len(bridge) for bridge in bridges)
        groups = make_requests(self.encode(prompts, reserve=earlier_turns + 1), n, seed, skip)
        if requests := [request for group in groups for request in group]:
            most = len(requests) * (len(bridges) + 1) * max_tokens * self.team // ranks.size()
            with progress(most, "sampling", "token") as bar:
                limits = max_tokens, self.context, stops
                job = Job(self.chat, sampler, *limits, bridges, bar.update, tuple(follow_ups))
                if self._memory:
                    self._memory.generate(requests, job, self._generate_shared)
                else:
                    self._generate_shared(requests, job)
        return [[request.turns for request in group] for group in groups]

    def logprobs(
        self,
        prompts: Sequence[Prompt],
        completions: Sequence[str | Sequence[int]],
        temperature: float = 1.0,
    ) -> list[NDArray[np.float32]]:
        """The log-probability of each token of each prompt's completion."""
        if not (isinstance(temperature, Real) and 0 < temperature < math.inf):
            raise ThinktwiceError(f"Scoring needs a temperature above 0, not {temperature!r}.")
        starts = self.encode(prompts)
        ends = self._encode_completions(completions)
        if len(starts) != len(ends):
            raise ThinktwiceError(f"Got {len(starts)} prompts but {len(ends)} completions.")
        self._check([start + end for start, end in zip(starts, ends, strict=True)], reserve=0)
        if self._memory:
            return self._memory.score(starts, ends, temperature, self._score_shared)
        return self._score_shared(starts, ends, temperature) if starts else []

    def choice_probs(
        self, prompts: Sequence[Prompt], choices: Sequence[str | Sequence[int]]
    ) -> NDArray[np.float64]:
        """The probability that each prompt goes on with each choice, as [prompt, choice].

        Rows are not normalised: their sum shows whether the model took up the format.
        """
        starts = self.encode(prompts)
        ends = self._encode_completions(choices)
        scores = self.logprobs([start for start in starts for _ in ends], ends * len(starts))
        totals = np.array([score.sum(dtype=np.float64) for score in scores])
        return np.exp(totals).reshape(len(starts), len(ends))

    def encode(self, prompts: Sequence[Prompt], reserve: int = 0) -> list[Tokens]:
        """Token ids for each prompt, checked to leave `reserve` tokens of the context free."""
        _check_list(prompts, "prompt")
        encoded = [self.chat.encode(prompt) for prompt in prompts]
        self._check(encoded, reserve)
        return encoded

    def _describe(self, config: Any, generation_config: Any, tokenizer: Any) -> None:
        """Take the end tokens, the context and the vocabulary from a model's configuration."""
        config = config.get_text_config()
        ends = [generation_config.eos_token_id, getattr(config, "eos_token_id", None)]
        self.chat = Chat(
            tokenizer, [int(i) for ids in ends if ids is not None for i in np.ravel(ids)]
        )
        self.context = getattr(config, "max_position_embeddings", None) or 2**20
        self.vocabulary = config.vocab_size

    @property
    def _memory(self) -> Memory | None:
        """Ranks that are working apart would come to remember different things."""
        return self.memory if ranks.size() == ranks.launched() else None

    def _generate_shared(self, requests: Sequence[Request], job: Job) -> None:
        def some(part: list[Request]) -> list[list[Sample]]:
            self._generate(part, job)
            return [request.turns for request in part]

        drawn = ranks.share(requests, some, lambda r: (r.prompt, r.key), self.team)
        for request, turns in zip(requests, drawn, strict=True):
            request.turns = turns

    def _score_shared(
        self, prompts: Sequence[Tokens], completions: Sequence[Tokens], temperature: float
    ) -> list[NDArray[np.float32]]:
        def some(pairs: list[tuple[Tokens, Tokens]]) -> list[NDArray[np.float32]]:
            starts, ends = zip(*pairs, strict=True)
            return self._score(starts, ends, temperature)

        return ranks.share([*zip(prompts, completions, strict=True)], some, tuple, self.team)

    def _encode_completions(self, completions: Sequence[str | Sequence[int]]) -> list[Tokens]:
        _check_list(completions, "completion")
        ends = []
        for number, item in enumerate(completions, 1):
            ids = self.chat.encode_continuation(item) if isinstance(item, str) else as_tokens(item)
            if not ids:
                fault = "neither text nor a list of token ids" if ids is None else "empty"
                raise ThinktwiceError(f"Completion {number} is {fault}.")
            ends.append(ids)
        return ends

    def _check(self, sequences: Sequence[Tokens], reserve: int) -> None:
        for number, ids in enumerate(sequences, 1):
            if not ids:
                raise ThinktwiceError(f"Prompt {number} is empty.")
            if len(ids) + reserve > self.context:
                more = f" and needs room for {reserve:,} more" if reserve else ""
                raise ThinktwiceError(
                    f"Prompt {number} has {len(ids):,} tokens{more}, but the context of "
                    f"{self.name} holds {self.context:,}. Shorten it or choose another model."
                )
            if min(ids) < 0 or max(ids) >= self.vocabulary:
                raise ThinktwiceError(
                    f"Prompt {number} has a token id outside 0 to {self.vocabulary - 1}."
                )

    @abstractmethod
    def _generate(self, requests: Sequence[Request], job: Job) -> None:
        """Fill in every turn of every request."""

    @abstractmethod
    def _score(
        self, prompts: Sequence[Tokens], completions: Sequence[Tokens], temperature: float
    ) -> list[NDArray[np.float32]]: ...


def _check_list(items: object, noun: str) -> None:
    """Text is a sequence too, and would be taken a letter at a time."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise ThinktwiceError(f"Pass a list of {noun}s. For a single one, put it in brackets.")
