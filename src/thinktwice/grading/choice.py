"""Answers that name one option of a multiple-choice question."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import numerals
from thinktwice.grading.statements import (
    DENIAL,
    WINDOW,
    Hedged,
    Statement,
    final_answer,
    sentences,
    tail,
)

_UNKNOWN_OPTIONS = 10  # Without the options, accept A to J.
_ALONE = re.compile(r"\W*(?:(?:option|choice) )?\W*([a-z])\W*", re.I)
_LEADING = re.compile(r"\W*([A-Z])[).:](?:\s|$)|\W*\(([A-Za-z])\)")
# A bare "A" or "I" before a lower-case word is usually English, not an option.
_LETTER = re.compile(
    r"\(([A-Za-z])\)|(?:[Oo]ption|[Cc]hoice|[Ll]etter) \W{0,2}([A-Z])\b"
    r"|(?<![\w'’°.-])(?![AI] (?!is\b|or\b|and\b|because\b|since\b|seems\b)[a-z])"
    r"([A-Z])(?![\w'’-]|\.\w)"
)
_DENIED_AFTER = re.compile(
    r"\W*(?:is|are|would be) (?:not|wrong|incorrect|false)|\W*(?:isn|can)['’]t"
)
_LISTED = re.compile(r"\W*(?:(?:or|and|maybe|perhaps|possibly|option)\W+){0,3}", re.I)
_CONCLUDES = re.compile(
    r"\b(?:correct|best|right|choose|pick|select|go with|so|therefore|thus)\b", re.I
)


def _simple(text: str) -> str:
    return " ".join(text.replace("*", "").split()).strip(" .")


def _by_text(text: str, choices: Sequence[str]) -> str | None:
    """The option whose whole text this is. Case counts first: genotypes differ by nothing else."""
    for fold in (str, _simple, lambda option: _simple(option).casefold()):
        wanted = fold(text.strip())
        for letter, option in zip(ascii_uppercase, choices, strict=False):
            if wanted and fold(option.strip()) == wanted:
                return letter
    return None


def _letters(choices: Sequence[str]) -> list[str]:
    if len(choices) > len(ascii_uppercase):
        raise ThinktwiceError(f"A question can have 26 choices at most, not {len(choices)}.")
    return list(ascii_uppercase[: len(choices) or _UNKNOWN_OPTIONS])


def _asserted(text: str, start: int, end: int) -> bool:
    return not (DENIAL.search(text[max(0, start - 24) : start]) or _DENIED_AFTER.match(text, end))


def _quoted_options(text: str, choices: Sequence[str]) -> set[str]:
    """The options whose text appears, other than inside a longer option."""
    text, found = _simple(text).casefold(), set()
    for letter, option in sorted(
        zip(ascii_uppercase, choices, strict=False), key=lambda pair: -len(pair[1])
    ):
        if wanted := _simple(option).casefold():
            pattern = re.compile(rf"(?<![\w.-]){re.escape(wanted)}(?!\w|\.\d)")
            if any(_asserted(text, *hit.span()) for hit in pattern.finditer(text)):
                found.add(letter)
            text = pattern.sub("…", text)
    return found


def _pick(sentence: str, choices: Sequence[str], *, stated: bool) -> str | None:
    letters = _letters(choices)
    text = numerals.TEXT_COMMAND.sub(r"\1", sentence).strip()
    if len(text) < 40 and (alone := _ALONE.fullmatch(text)) and alone[1].upper() in letters:
        return alone[1].upper()
    if letter := _by_text(sentence, choices):
        return letter
    mentions = [
        (letter, found)
        for found in _LETTER.finditer(text)
        if (letter := "".join(filter(None, found.groups())).upper()) in letters
        and _asserted(text, *found.span())
    ]
    if not mentions:
        named = _quoted_options(text, choices)
    elif stated or _LEADING.match(text[:40]):
        # The first letter is the answer and later ones are commentary, unless they form a list.
        (letter, first), *others = mentions
        named = {letter}
        named |= {
            other
            for other, found in others
            if _LISTED.fullmatch(text[first.end() : found.start()][:40])
            or re.search(
                r"\b(?:or|maybe|perhaps|also be)\W+$",
                text[max(0, found.start() - 12) : found.start()],
            )
        }
        if len(named) > 1 and _by_text(text[first.end() :].lstrip("). :"), choices) == letter:
            return letter  # An option such as "A and B".
    else:
        named = {letter for letter, _ in mentions}
    if len(named) > 1:
        raise Hedged
    return named.pop() if named else None


def _conclude(text: str, choices: Sequence[str]) -> str | None:
    if len(text) < WINDOW and len(text.strip()) > 3 and (letter := _by_text(text, choices)):
        return letter
    parts = sentences(tail(text))
    led = [part for part in parts if _LEADING.match(part[:40]) or _ALONE.fullmatch(part[:40])]
    for part in reversed(parts):
        if (
            part not in led
            and _CONCLUDES.search(part)
            and (letter := _pick(part, choices, stated=False))
        ):
            return letter
    # Otherwise the text must name one option only: a copy of the whole list is no answer.
    named = {_pick(part, choices, stated=False) for part in led or parts} - {None}
    return named.pop() if len(named) == 1 else None


def extract(text: str, cut_off: bool, choices: Sequence[str]) -> str | None:
    def read(statement: Statement, rest: str) -> str | None:
        if text.startswith("A:", statement.start) and "\nB:" in text:
            return None  # The first line of the list of options.
        return _pick(statement.text, choices, stated=True)

    return final_answer(
        text, cut_off=cut_off, read=read, conclude=lambda prose: _conclude(prose, choices)
    )


def gold_letter(gold: str, choices: Sequence[str]) -> str:
    """The gold as a letter. It may be given as one, or as the text of an option."""
    alone = re.fullmatch(r"\(?([A-Za-z])[).]?", gold.strip())
    if alone and alone[1].upper() in _letters(choices):
        return alone[1].upper()
    if letter := _by_text(gold, choices):
        return letter
    raise ThinktwiceError(
        f"The gold {gold[:60]!r} is neither an option's letter nor one of the choices."
    )
