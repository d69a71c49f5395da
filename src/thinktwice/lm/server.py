"""A model behind an OpenAI-compatible server, for the methods that need no weights."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from thinktwice.errors import ThinktwiceError
from thinktwice.lm.chat import Prompt, Raw, Tokens, as_tokens
from thinktwice.lm.faults import first_line
from thinktwice.lm.interface import LM
from thinktwice.lm.requests import Job, Request
from thinktwice.lm.sampling import Sampler
from thinktwice.lm.sources import Address, find_tokenizer, public_name
from thinktwice.lm.turns import Answer, by_turns, read_description, require_temperature_one
from thinktwice.progress import progress
from thinktwice.runs.workspace import derive_seed

CONCURRENCY, RETRIES, TIMEOUT = 16, 4, 600.0
STRETCH = 32  # Tokens asked for at a time, when a stop string may end the answer sooner.
PROBE, PROBES = "Write down any words: 7 blue of", 8
# Servers have defaults of their own. Each ignores the names here that are another's.
PLAIN = {
    "repetition_penalty": 1.0,
    "repeat_penalty": 1.0,
    "samplers": ["temperature", "top_k", "top_p", "min_p"],
    "add_special_tokens": False,
    "return_token_ids": True,
}
# Each of these leaves only the likeliest token, at any temperature.
NARROWEST: dict[str, Any] = {"temperature": 0.0, "top_k": 1, "top_p": 1e-4, "min_p": 1.0}


class Refused(ThinktwiceError):
    """The server is there, and will not do what was asked."""


class Unknown(Sequence[float]):
    """Stands for log-probabilities that a server did not give. Reading them is an error."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __len__(self, *_: Any) -> NoReturn:
        raise ThinktwiceError(
            f"The server of {self.name} gives no log-probabilities, which this method needs. "
            "vLLM's and llama.cpp's do."
        )

    __getitem__ = __len__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unknown)

    def __hash__(self) -> int:
        return 0


class ServerLM(LM):
    """Sends token ids where the server takes them, and else chat messages."""

    def __init__(self, address: Address, tokens: bool | None = None) -> None:
        if not find_spec("openai"):
            raise ThinktwiceError("A server needs the `server` extra: run `pip install openai`.")
        from openai import OpenAI

        self.name = address.served or public_name(address.tokenizer)
        self._describe(*read_description(find_tokenizer(address.tokenizer)))
        self._key = os.environ.get("THINKTWICE_API_KEY", "").strip()
        self._threads = _concurrency()
        self._encoding = threading.Lock()  # A tokenizer changes its own settings as it encodes.
        # With no key of ours, the client would send OPENAI_API_KEY to whoever this is.
        self._client = OpenAI(
            base_url=address.url, api_key=self._key or "none", timeout=TIMEOUT, max_retries=RETRIES
        )
        self._messages: dict[Tokens, list[dict[str, str]]] = {}
        self._honoured: set[str] = set()
        self._served = address.served or self._find_model(address.tokenizer)
        self.takes_tokens = self._takes_tokens() if tokens is None else tokens

    def encode(self, prompts: Sequence[Prompt], reserve: int = 0) -> list[Tokens]:
        encoded = super().encode(prompts, reserve)
        for ids, prompt in () if self.takes_tokens else zip(encoded, prompts, strict=True):
            turns: Any = (
                [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
            )
            chat = not isinstance(prompt, Raw) and as_tokens(prompt) is None
            if chat and turns[-1]["role"] != "assistant":
                self._messages[ids] = [dict(turn) for turn in turns]
        return encoded

    def _generate(self, requests: Sequence[Request], job: Job) -> None:
        self._check_sampler(job)
        self._draw(requests, job)

    def _draw(self, requests: Sequence[Request], job: Job) -> None:
        if self.takes_tokens:
            by_turns(requests, job, lambda p, s, _: self._map(self._complete, p, s, [job] * len(p)))
        else:
            self._map(self._talk, requests, [job] * len(requests))

    def _score(
        self, prompts: Sequence[Tokens], completions: Sequence[Tokens], temperature: float
    ) -> list[NDArray[np.float32]]:
        """Only vLLM scores a prompt. So each token is forced in turn, after a cached prefix."""
        require_temperature_one(self.name, temperature)
        if not self.takes_tokens:
            len(Unknown(self.name))
        self._check_forcing()
        pairs = zip(prompts, completions, strict=True)
        steps = [[p + c[: i + 1] for i in range(len(c))] for p, c in pairs]
        distinct = sorted({step for sequence in steps for step in sequence})
        with progress(len(distinct), "scoring", "token") as bar:
            found = dict(
                zip(distinct, self._map(self._force, distinct, tick=bar.update), strict=True)
            )
        return [np.array([found[step] for step in sequence], np.float32) for sequence in steps]

    def _complete(self, prompt: Tokens, seed: int, job: Job) -> Answer:
        """Stop strings are found here, since a server may keep back the tokens that spell one."""
        ids: list[int] = []
        logprobs: list[float] = []
        while room := job.room(prompt) - len(ids):
            reply = self._tokens(
                (*prompt, *ids),
                **vars(job.sampler),
                max_tokens=min(room, STRETCH) if job.stop else room,
                seed=derive_seed(seed, len(ids)),
                stop_token_ids=sorted(job.chat.end_ids),
            )
            for token, logprob in zip(*reply[:2], strict=True):
                ids.append(token)
                logprobs.append(logprob)
                job.advance(1)
                if token in job.chat.end_ids or job.hit_stop(ids) or len(ids) == job.room(prompt):
                    return tuple(ids), logprobs
            if not job.stop:
                break
        return tuple(ids), logprobs

    def _force(self, sequence: Tokens) -> float:
        bias = {str(sequence[-1]): 100}
        ids, logprobs, _ = self._tokens(sequence[:-1], max_tokens=1, temperature=0, logit_bias=bias)
        if ids != sequence[-1:]:
            raise ThinktwiceError(f"The server of {self.name} ignores logit_bias, so cannot score.")
        return logprobs[0]

    def _tokens(self, prompt: Tokens, **options: Any) -> tuple[Tokens, list[float], str]:
        """The ids, log-probabilities and text of a completion."""
        reply = self._post("completions", prompt=list(prompt), logprobs=1, **PLAIN | options)
        choice = reply["choices"][0]
        scores, text = choice.get("logprobs") or {}, choice.get("text", "")
        if choice.get("token_ids") and scores.get("token_logprobs"):  # vLLM's form.
            return tuple(choice["token_ids"]), scores["token_logprobs"], text
        listed = [(t["id"], t["logprob"]) for t in scores.get("content") or () if "id" in t]
        if not listed:
            raise Refused(f"The server of {self.name} gave no token ids and log-probabilities.")
        ids = tuple(token for token, _ in listed)
        if len(ids) < reply.get("usage", {}).get("completion_tokens", 0):
            # llama.cpp leaves out a token that ends inside a character.
            ending = ids[-1:] if ids[-1] in self.chat.end_ids else ()
            with self._encoding:
                ids = self.chat.encode_continuation(text) + ending
        known = defaultdict(list)
        for token, logprob in listed:
            known[token].append(logprob)
        return ids, [known[token].pop(0) if known[token] else 0.0 for token in ids], text

    def _talk(self, request: Request, job: Job) -> None:
        """A whole conversation as messages. The ids are our tokenizer's reading of the text."""
        if request.prompt not in self._messages or any(isinstance(m, Raw) for m in job.follow_ups):
            raise ThinktwiceError(
                f"The server of {self.name} takes only chat messages, and cannot continue a text. "
                "Use vLLM's or llama.cpp's for this method."
            )
        messages = self._messages[request.prompt]
        # A hosted service refuses the names that it does not know, so only those in use are sent.
        options = {k: v for k, v in vars(job.sampler).items() if v or k == "temperature"}
        for follow_up in (*job.follow_ups, ""):
            prompt, seed = job.next_prompt(request) or (), derive_seed(request.key, len(messages))
            (choice,) = self._post(
                "chat/completions",
                messages=messages,
                max_tokens=job.max_tokens,
                seed=seed,
                **options,
            )["choices"]
            text = choice["message"].get("content") or ""
            cut_off = text and choice["finish_reason"] == "length"
            with self._encoding:
                ids = self.chat.encode_text(text) if cut_off else self.chat.encode_answer(text)
            job.advance(len(ids))
            job.finish(request, prompt, ids, ())
            unknown: Any = Unknown(self.name)
            request.turns[-1] = replace(request.turns[-1], logprobs=unknown)
            messages = [*messages, {"role": "assistant", "content": request.turns[-1].text}]
            messages.append({"role": "user", "content": follow_up})

    def _find_model(self, name: str) -> str:
        served = [model["id"] for model in self._ask(self._client.get, "models").get("data") or ()]
        if name not in served and len(served) != 1:
            raise ThinktwiceError(
                f"Say which model the server should use, with #ID after its address. "
                f"It has: {', '.join(served[:8]) or 'none'}."
            )
        return name if name in served else str(served[0])

    def _takes_tokens(self) -> bool:
        try:
            ids, _, text = self._tokens(self.chat.encode(PROBE), max_tokens=8, temperature=0)
        except Refused:
            return False
        ours = self.chat.decode([token for token in ids if token < self.vocabulary])
        if _letters(ours) != _letters(text):
            raise ThinktwiceError(
                f"The server's model does not have the tokenizer of {self.name}. "
                "Name the model that it runs before the @."
            )
        return True

    def _check_sampler(self, job: Job) -> None:
        """Try each setting once, at an extreme where its effect cannot be missed."""
        used = {name for name, value in vars(job.sampler).items() if value != vars(Sampler())[name]}
        trials = {name: replace(Sampler(2.0), **{name: NARROWEST[name]}) for name in used}
        if job.sampler.temperature:
            trials["the temperature or the seed"] = Sampler(2.0)
        for name in sorted(trials.keys() - self._honoured):
            probes = [Request(self.encode([PROBE])[0], key) for key in range(PROBES)]
            self._draw(probes, Job(self.chat, trials[name], 6, self.context))
            distinct = len({request.turns[0].token_ids for request in probes})
            # Rounding can tip a tie, so a narrow setting may leave two answers.
            if distinct > 2 if name in NARROWEST else distinct == 1:
                raise ThinktwiceError(f"The server of {self.name} ignores {name}.")
            self._honoured.add(name)

    def _check_forcing(self) -> None:
        if "logit_bias" not in self._honoured:
            prompt, choices = self.chat.encode(PROBE), map(self.chat.encode_continuation, "12")
            if sum(np.exp(self._force(prompt + ids[-1:])) for ids in choices) > 1.5:
                raise ThinktwiceError(
                    f"The server of {self.name} gives the sampler's log-probabilities, and not "
                    "the model's. Start vLLM's with --logprobs-mode raw_logprobs."
                )
            self._honoured.add("logit_bias")

    def _map(
        self, call: Callable[..., Any], *columns: Iterable[Any], tick: Callable[[], object] = int
    ) -> list[Any]:
        pool, results = ThreadPoolExecutor(self._threads), []
        try:
            for result in pool.map(call, *columns):
                results.append(result)
                tick()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return results

    def _post(self, path: str, **body: Any) -> Any:
        reply = self._ask(self._client.post, path, body={"model": self._served, **body})
        if not reply.get("choices"):
            raise Refused(f"The server of {self.name} gave no answer.")
        return reply

    def _ask(self, call: Callable[..., Any], path: str, **arguments: Any) -> dict[str, Any]:
        """The client has retried by the time that it raises. Its errors may quote the key."""
        import openai

        try:
            reply = call(path, cast_to=object, **arguments)
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            raise ThinktwiceError(
                f"The server of {self.name} refused the key. Set THINKTWICE_API_KEY."
            ) from None
        except (openai.OpenAIError, ValueError) as error:
            if self._key:
                error.args = (str(error).replace(self._key, "[key]"),)
            kind = (
                Refused if getattr(error, "status_code", 0) in (400, 404, 422) else ThinktwiceError
            )
            raise kind(f"The server of {self.name} failed: {first_line(error)}") from None
        if not isinstance(reply, dict):
            raise ThinktwiceError(
                f"The address of {self.name} is not an API's. Does it end in /v1?"
            )
        return reply


def _letters(text: str) -> str:
    """What two decoders agree on, whatever they do about spaces and parts of characters."""
    return "".join(letter for letter in text if letter.isascii() and letter.isalnum())


def _concurrency() -> int:
    asked = os.environ.get("THINKTWICE_CONCURRENCY") or str(CONCURRENCY)
    if not asked.isdecimal() or not int(asked):
        raise ThinktwiceError(f"THINKTWICE_CONCURRENCY must be 1 or more, not {asked!r}.")
    return int(asked)
