"""Turn prompts into token ids, and sampled ids into text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, cast

from thinktwice.errors import ThinktwiceError

Tokens = tuple[int, ...]
Messages = Sequence[Mapping[str, str]]
Prompt = str | Messages | Sequence[int]

# A private-use character stands in for text while a template is rendered around it.
_MARK = "\ue000"


class Raw(str):
    """Text that goes to the model as it is, with no chat template: a few-shot page, say."""


class Chat:
    """A tokenizer with its chat template and its ways of ending a turn."""

    def __init__(self, tokenizer: Any, end_ids: Iterable[int] = ()) -> None:
        self.tokenizer = tokenizer
        self.has_template = bool(tokenizer.chat_template)
        self.thinks = "</think>" in str(tokenizer.chat_template)  # It reasons before it answers.
        added = tokenizer.added_tokens_decoder
        special = {index: token.content for index, token in added.items() if token.special}
        longest_first = sorted(special.values(), key=len, reverse=True)
        self._control = re.compile("|".join(map(re.escape, [*longest_first, _MARK])))
        # Some checkpoints name only their end-of-text token, and leave out the template's.
        closing = [token for token in self.bridge("")[:1] if token in special]
        self.end_ids = frozenset({*end_ids, *closing, tokenizer.eos_token_id} - {None})

    def encode(self, prompt: Prompt) -> Tokens:
        """Text is a user message. A last message from the assistant is continued."""
        if isinstance(prompt, Raw) or (isinstance(prompt, str) and not self.has_template):
            return self.encode_text(prompt, first=True)
        if isinstance(prompt, str):
            return self._encode_messages([{"role": "user", "content": prompt}])
        items = prompt.tolist() if hasattr(prompt, "tolist") else prompt
        if isinstance(items, Sequence) and items:
            if all(
                isinstance(item, Mapping) and {"role", "content"} <= set(item) for item in items
            ):
                return self._encode_messages(cast(Messages, items))
            if all(issubclass(kind, Integral) for kind in set(map(type, items))):
                return tuple(cast(Sequence[int], items))
        raise ThinktwiceError(
            f"A prompt is text, a list of messages or a list of token ids, not {prompt!r:.60}."
        )

    def encode_text(self, text: str, first: bool = False) -> Tokens:
        """Encode plain text. `first` adds the tokens that open a sequence."""
        ids = self.tokenizer.encode(text, add_special_tokens=first, split_special_tokens=True)
        return tuple(ids)

    def encode_continuation(self, text: str) -> Tokens:
        """Encode text as it reads mid-sequence. Some tokenizers put a space before a start."""
        anchor, joined = self.encode_text(":"), self.encode_text(":" + text)
        return joined[len(anchor) :] if joined[: len(anchor)] == anchor else self.encode_text(text)

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(
            list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False
        )

    def bridge(self, message: str) -> Tokens:
        """The tokens that close an answer, add the user's next message and open another answer."""
        if isinstance(message, Raw) or not self.has_template:
            return self.encode_text(message)
        turns = [("user", "?"), ("assistant", _MARK), ("user", message)]
        return self._encode_messages([{"role": r, "content": c} for r, c in turns], after_mark=True)

    def join(self, answer: Tokens, bridge: Tokens) -> Tokens:
        """What follows a sampled answer: the bridge, less the end token if the model wrote it."""
        if answer and answer[-1] in self.end_ids and answer[-1] in bridge[:2]:
            return bridge[bridge.index(answer[-1]) + 1 :]
        return bridge

    def encode_answer(self, text: str) -> Tokens:
        """A written answer with its end token, as if it had been sampled."""
        closing = [token for token in self.bridge("")[:2] if token in self.end_ids]
        return (*self.encode_text(text), *(closing[:1] or sorted(self.end_ids)[:1]))

    def _encode_messages(self, messages: Messages, after_mark: bool = False) -> Tokens:
        if not self.has_template:
            return self.encode_text("\n\n".join(m["content"] for m in messages), first=True)
        # A message that spells out a control token must not end a turn, so those parts
        # are held back from the template and encoded as text.
        held = [part for m in messages for part in self._control.findall(m["content"])]
        marked = [{**m, "content": self._control.sub(_MARK, m["content"])} for m in messages]
        if messages[-1]["role"] == "assistant":
            options = {"continue_final_message": True, "enable_thinking": False}
        else:
            options = {"add_generation_prompt": True}
        pieces = self.tokenizer.apply_chat_template(marked, tokenize=False, **options).split(_MARK)
        if after_mark:
            pieces, held = pieces[1:], held[1:]
        ids: list[int] = []
        for index, piece in enumerate(pieces):
            ids += self.tokenizer.encode(piece, add_special_tokens=False)
            ids += self.encode_text(held[index]) if index < len(held) else ()
        return tuple(ids)
