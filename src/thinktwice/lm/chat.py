"""Turn prompts into token ids, and sampled ids into text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from numbers import Integral
from typing import Any, cast

from jinja2 import TemplateError

from thinktwice.errors import ThinktwiceError
from thinktwice.lm.faults import first_line

Tokens = tuple[int, ...]
Messages = Sequence[Mapping[str, str]]
Prompt = str | Messages | Sequence[int]

# A number between private-use characters stands in for text while a template is rendered.
_MARK = "\ue000"
_STAND_IN = re.compile(f"{_MARK}([0-9]+){_MARK}")
# Some templates print today's date, which would change every prompt overnight.
_CLOCK = re.compile(r"""strftime_now\((["'].*?["'])\)""")
_TODAY = datetime(2025, 1, 1)


class Raw(str):
    """Text that goes to the model as it is, with no chat template: a few-shot page, say."""


def as_tokens(ids: Any) -> Tokens | None:
    """A list, array or tensor of token ids as plain integers, or None if it is anything else."""
    items = ids.tolist() if hasattr(ids, "tolist") else ids
    if not isinstance(items, Sequence) or isinstance(items, str | bytes):
        return None
    kinds = set(map(type, items))
    if kinds <= {int}:
        return tuple(items)
    whole = all(issubclass(kind, Integral) and kind is not bool for kind in kinds)
    return tuple(map(int, items)) if whole else None


class Chat:
    """A tokenizer with its chat template and its ways of ending a turn."""

    def __init__(self, tokenizer: Any, end_ids: Iterable[int] = ()) -> None:
        self.tokenizer = tokenizer
        self.has_template = bool(tokenizer.chat_template)
        self.thinks = "</think>" in str(tokenizer.chat_template)  # It reasons before it answers.
        added = tokenizer.added_tokens_decoder
        special = {index: token.content for index, token in added.items() if token.special}
        self.control_ids = frozenset(special)
        longest_first = sorted(special.values(), key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, [*longest_first, _MARK])))
        # A tokenizer may also close a text with an end token, which a prompt must not have.
        framed, plain = tokenizer.encode(":"), self._tokenize(":")
        self._opening = tuple(framed[: framed.index(plain[0])]) if plain else ()
        self._closing: Tokens = ()
        with suppress(ThinktwiceError):  # The template may allow only one turn.
            self._closing = self.bridge("")[:2]
        # Some checkpoints name only their end-of-text token, and leave out the template's.
        closing = self.control_ids.intersection(self._closing[:1])
        self.end_ids = frozenset({*end_ids, *closing, tokenizer.eos_token_id} - {None})

    def encode(self, prompt: Prompt) -> Tokens:
        """Text is a user message. A last message from the assistant is continued."""
        if isinstance(prompt, Raw) or (isinstance(prompt, str) and not self.has_template):
            return self.encode_text(prompt, first=True)
        if isinstance(prompt, str):
            return self._encode_messages([{"role": "user", "content": prompt}])
        if (ids := as_tokens(prompt)) is not None:
            return ids
        if isinstance(prompt, Sequence) and prompt and all(map(_is_message, prompt)):
            return self._encode_messages(cast(Messages, prompt))
        shown = " ".join(repr(prompt).split())
        raise ThinktwiceError(
            f"A prompt is text, a list of messages or a list of token ids, not {shown:.60}."
        )

    def encode_text(self, text: str, first: bool = False) -> Tokens:
        """Encode plain text. `first` adds the tokens that open a sequence."""
        return (self._opening if first else ()) + self._tokenize(text)

    def encode_continuation(self, text: str) -> Tokens:
        """Encode text as it reads mid-sequence. Some tokenizers put a space before a start."""
        return self._tokenize_onward(text)

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(
            list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )

    def bridge(self, message: str) -> Tokens:
        """The tokens that close an answer, add the user's next message and open another answer."""
        if isinstance(message, Raw):
            return self.encode_continuation(message)
        if not self.has_template:
            return self.encode_continuation("\n\n" + message)
        turns = [("user", "?"), ("assistant", _MARK), ("user", message)]
        parts, held = self._render([{"role": role, "content": text} for role, text in turns])
        if "0" not in parts[1::2]:
            raise ThinktwiceError("The model's chat template allows only one turn.")
        after_answer = 2 * parts[1::2].index("0") + 2
        return self._encode_parts(parts[after_answer:], held, first=False)

    def join(self, answer: Tokens, bridge: Tokens) -> Tokens:
        """What follows a sampled answer: the bridge, less the end token if the model wrote it."""
        if answer and answer[-1] in self.end_ids and answer[-1] in bridge[:2]:
            return bridge[bridge.index(answer[-1]) + 1 :]
        return bridge

    def encode_answer(self, text: str) -> Tokens:
        """A written answer with its end token, as if it had been sampled."""
        closing = [token for token in self._closing if token in self.end_ids]
        return (*self.encode_text(text), *(closing[:1] or sorted(self.end_ids)[:1]))

    def _encode_messages(self, messages: Messages, after_mark: bool = False) -> Tokens:
        if not self.has_template:
            return self.encode_text("\n\n".join(m["content"] for m in messages), first=True)
        return self._encode_parts(*self._render(messages), first=True)

    def _render(self, messages: Messages) -> tuple[list[str], list[str]]:
        """The template's text in parts, alternating with indices into a list of held text.

        A message that spells out a control token must not end a turn, so those words are held
        back from the template. They are numbered because a template may drop or move them.
        """
        held: list[str] = []

        def hold(match: re.Match[str]) -> str:
            held.append(match[0])
            return f"{_MARK}{len(held) - 1}{_MARK}"

        marked = [{**m, "content": self._control.sub(hold, m["content"])} for m in messages]
        if messages[-1]["role"] == "assistant":
            options = {"continue_final_message": True, "enable_thinking": False}
        else:
            options = {"add_generation_prompt": True}
        try:
            template = self.tokenizer.get_chat_template()
            template = _CLOCK.sub(lambda call: _TODAY.strftime(call[1]), template)
            text = self.tokenizer.apply_chat_template(
                marked, chat_template=template, tokenize=False, **options
            )
        except (TemplateError, TypeError, ValueError) as error:
            raise ThinktwiceError(f"The chat template failed: {first_line(error)}") from error
        return _STAND_IN.split(text), held

    def _encode_parts(self, parts: list[str], held: list[str], first: bool) -> Tokens:
        ids = (self._tokenize if first else self._tokenize_onward)(parts[0], controls=True)
        for number, part in zip(parts[1::2], parts[2::2], strict=True):
            ids += self._tokenize_onward(held[int(number)])
            ids += self._tokenize_onward(part, controls=True)
        return ids

    def _tokenize(self, text: str, controls: bool = False) -> Tokens:
        """With `controls`, text that spells a control token becomes that token."""
        # Half of a surrogate pair, which JSON can carry, would crash the tokenizer.
        text = text.encode(errors="replace").decode()
        options = {"add_special_tokens": False, "split_special_tokens": not controls}
        return tuple(self.tokenizer.encode(text, verbose=False, **options))

    def _tokenize_onward(self, text: str, controls: bool = False) -> Tokens:
        for lead in ":\n":  # Either may merge with the start of the text.
            anchor, joined = self._tokenize(lead), self._tokenize(lead + text, controls)
            if joined[: len(anchor)] == anchor:
                return joined[len(anchor) :]
        return self._tokenize(text, controls)


def _is_message(item: object) -> bool:
    return isinstance(item, Mapping) and all(
        isinstance(item.get(key), str) for key in ("role", "content")
    )
