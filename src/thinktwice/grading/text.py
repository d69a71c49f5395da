"""Short free-text answers, compared with a list of aliases."""

import re
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import OSA

from thinktwice.grading import numerals
from thinktwice.grading.statements import (
    REFUSAL,
    WINDOW,
    Hedged,
    Statement,
    final_answer,
    sentences,
)
from thinktwice.grading.words import Word, folded, stems, words

_GUESSES = re.compile(
    r"\b(?:either|(?:might|could|may) be|maybe|perhaps|possibly)\b[^.;]{1,200}\bor\b", re.I
)
_CONTRAST = re.compile(r"\b(?:but|however|although|though)\b", re.I)

# These are matched against the text just before, or just after, a mention of an alias.
_DENIED_BEFORE = re.compile(
    r"(?:\bnot(?! only)|n't|\bnever|\bneither|\bnor|rather than|instead of|\bunlike|confused with)"
    r"(?: (?:be|by|in|at|from|called|named|actually|really|the|an?|think|believe|it|is|was|it's|\w+ed|written)){0,4}"
    r"[ \"“']+(?-i:[A-Z][\w.]* ){0,2}$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"[\"”']? (?:is|was|would be) ?(?:(?:not|n't)(?: (?:the (?:right |correct )?answer|it|right|correct)\b|[.,;]|$)|wrong|incorrect)|\? No\b"
)
_ATTRIBUTED = re.compile(
    r"\b(?:people|many|some|most|often|might|commonly|mistakenly) (?:\w+ )?(?:think|thought|guess|say|believe|assume)\w*\b[^.,;]*$",
    re.I,
)
_OR_BEFORE = re.compile(r"\bor (?:(?:maybe|perhaps|possibly|the|an?) )*$", re.I)
_OR_AFTER = re.compile(r"(?:, [\w ]{1,24}){0,8},? \(?or ", re.I)
_OTHER_NAME_BEFORE = re.compile(
    r"\b(?:New|(?:North|South|East|West)(?:ern)?|Upper|Lower|Little|Equatorial|Old|Inner)[ -]$|\b(?:non|anti)-$"
)
_OTHER_NAME_AFTER = re.compile(r"-[A-Z][a-z]+$")
_QUALIFIER = re.compile(r" ?\([^()]*\)$")


def _tidy(text: str) -> str | None:
    text = (
        numerals.TEXT_COMMAND.sub(r"\1", text).replace("**", "").strip().removesuffix(".").strip()
    )
    return text or None


def _read(statement: Statement, rest: str) -> str | None:
    if _GUESSES.search(statement.text):
        raise Hedged
    if statement.heading and len(statement.text.split()) > 6:
        return _conclude(statement.text + rest)
    return _conclude(statement.text)


def _conclude(text: str) -> str | None:
    """Prose is kept whole, since only an alias can tell which of its words are the answer."""
    kept = []
    for sentence in sentences(text.strip()[:WINDOW]):
        if _GUESSES.search(sentence):
            if not kept:
                raise Hedged
        elif not (refusal := REFUSAL.search(sentence)):
            kept.append(sentence)
        elif contrast := _CONTRAST.search(sentence, refusal.end()):
            kept.append(sentence[contrast.end() :])
    return _tidy(" ".join(kept))


def extract(text: str, cut_off: bool) -> str | None:
    return final_answer(text, cut_off=cut_off, read=_read, conclude=_conclude)


def _alike(said: str, wanted: str, shortest: int) -> bool:
    """Equal, or long words that are one slip apart."""
    if said == wanted:
        return True
    if min(len(said), len(wanted)) < shortest or said[:2] != wanted[:2] or not said.isalpha():
        return False
    return OSA.distance(said, wanted, score_cutoff=1) <= 1


def _mentions(said: list[Word], alias: tuple[str, ...]) -> Iterator[tuple[int, int]]:
    """The character spans in which the alias appears as whole words."""
    joined = "".join(alias)
    for i, first in enumerate(said):
        if first.stem[0] != joined[0]:
            continue
        # Spacing does not count: "Spiderman", "J.R.R.".
        run = ""
        for word in said[i : i + len(joined)]:
            run += word.stem
            if run == joined and (word is first or not joined.isdigit()):
                yield first.start, word.end
            if not joined.startswith(run):
                break
        if not _alike(first.stem, alias[0], 8 if len(alias) == 1 else 5):
            continue
        # A middle name or two may come between the alias's words.
        matched, last = 1, first
        for word in said[i + 1 : i + len(alias) + 2]:
            if matched < len(alias) and _alike(word.stem, alias[matched], 5):
                matched, last = matched + 1, word
        if matched == len(alias):
            yield first.start, last.end


def _asserted(text: str, start: int, end: int) -> bool:
    """Whether a mention is put forward: not denied, one of several, or part of another name."""
    before, after = text[max(0, start - 80) : start], text[end : end + 200]
    return not (
        _DENIED_BEFORE.search(before)
        or _DENIED_AFTER.match(after)
        or (_ATTRIBUTED.search(before) and _CONTRAST.search(after))
        or _OTHER_NAME_BEFORE.search(before)
        or _OR_BEFORE.search(before)
        or _OR_AFTER.match(after)
    )


def matches(answer: str, aliases: Sequence[str]) -> bool:
    """Whether the answer asserts one of the aliases."""
    text = folded(answer)
    said = words(text)
    for alias in aliases:
        wanted = stems(_QUALIFIER.sub("", alias[:WINDOW])) or stems(alias)
        if not wanted:  # All symbols, or an emoji.
            if answer == alias:
                return True
        elif any(_asserted(text, *span) for span in _mentions(said, wanted)):
            return True
    return False


def same(answer: str, shorter: str) -> bool:
    """Whether two answers should vote together."""
    return matches(answer, [shorter])
