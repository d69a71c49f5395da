"""Short free-text answers, compared with a list of aliases."""

import re
from collections.abc import Sequence

from thinktwice.grading import numerals
from thinktwice.grading.aliases import FILLERS, Span, find_alias
from thinktwice.grading.statements import (
    REFUSAL,
    WINDOW,
    Hedged,
    Statement,
    final_answer,
    sentences,
)
from thinktwice.grading.words import folded, stems, words

_GUESSES = re.compile(
    r"\b(?:either|(?:might|could|may) be|maybe|perhaps|possibly)\b[^.;]{1,200}\bor\b"
    r"|\b(?:might|could|may) (?:also|equally) be (?:the |an? )?\w+(?: \w+)?\W*$",
    re.I,
)
_CONTRAST = re.compile(r"\b(?:but|however|although|though)\b", re.I)

# These are matched against the text just before, or just after, a mention of an alias.
_DENIED_BEFORE = re.compile(
    r"(?:\bnot(?! only)|n't|\bnever|\bneither|\bnor|rather than|instead of|\bunlike|confused with)"
    r"(?: (?:be|by|in|at|from|called|named|actually|really|the|an?"
    r"|think|believe|it|is|was|it's|\w+ed|written)){0,4}"
    r"[ \"“']+(?-i:[A-Z]\w+ |[A-Z]\. ){0,2}$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"[\"”']? (?:is|was|would be) ?(?:(?:not|n't)"
    r"(?: (?:the (?:right |correct )?answer|it|right|correct)\b| the \w+[.,;]|[.,;]|$)"
    r"|wrong|incorrect)|\? No\b"
)
_ATTRIBUTED = re.compile(
    r"\b(?:people|many|some|most|often|might|commonly|mistakenly) (?:\w+ )?"
    r"(?:think|thought|guess|say|believe|assume)\w*\b[^.,;]*$",
    re.I,
)
_OR_BEFORE = re.compile(r"(\w+)[\"”]?,? or (?:(?:maybe|perhaps|possibly|the|an?) )*[\"“]?$", re.I)
_OR_AFTER = re.compile(r"[\"”]?(?:, [\w ]{1,24}){0,8},? or (?:(?:the|an?) )?[\"“]?(\w+)", re.I)
_OTHER_NAME_BEFORE = re.compile(
    r"\b(?:New|(?:North|South|East|West)(?:ern)?|Upper|Lower|Little|Equatorial|Old|Inner)[ -]$"
    r"|\b(?:non|anti)-$"
)
_OTHER_NAME_AFTER = re.compile(r"-[A-Z][a-z]+\W*$| City\W*$| (?:II|III|IV|VI{0,3})\b")
_BARE_LIST = re.compile(r"(?:[\w'-]++(?: (?!and )[\w'-]++)?+(?:[,;/] ?| and |$)){3,}")
_SHORT = 14  # Words. In a longer answer, "or" between common nouns is prose and not a hedge.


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
    kept: list[str] = []
    for sentence in sentences(text.strip()[:WINDOW]):
        if _GUESSES.search(sentence):
            if len(kept) < 2:
                raise Hedged
        elif not (refusal := REFUSAL.search(sentence)):
            kept.append(sentence)
        elif contrast := _CONTRAST.search(sentence, refusal.end()):
            kept.append(sentence[contrast.end() :])
    return _tidy(" ".join(kept))


def extract(text: str, cut_off: bool) -> str | None:
    return final_answer(text, cut_off=cut_off, read=_read, conclude=_conclude)


def _one_of_several(text: str, span: Span, mentions: list[Span]) -> bool:
    """Whether "or" joins a mention to something that is not another name for the same thing."""
    start, end = span
    for rival in (_OR_BEFORE.search(text, max(0, start - 60), start), _OR_AFTER.match(text, end)):
        if rival and not any(a <= rival.start(1) < b for a, b in mentions):
            names = not (rival[1].islower() or text[start].islower())
            if names or len(text.split()) <= _SHORT:
                return True
    return False


def _asserted(text: str, span: Span) -> bool:
    """Whether a mention is put forward, and not denied or part of another name."""
    before, after = text[max(0, span[0] - 80) : span[0]], text[span[1] : span[1] + 200]
    return not (
        _DENIED_BEFORE.search(before)
        or _DENIED_AFTER.match(after)
        or (_ATTRIBUTED.search(before) and _CONTRAST.search(after))
        or _OTHER_NAME_BEFORE.search(before)
        or (_OTHER_NAME_AFTER.match(after) and " " not in text[slice(*span)])
    )


def _guess_list(text: str, mentions: list[Span]) -> bool:
    """Whether the alias is one item in a bare list, other than the head of an address."""
    if not _BARE_LIST.fullmatch(text) or sum(b - a for a, b in set(mentions)) > len(text) / 2:
        return False
    return len(re.findall("[,;/]| and ", text)) > 2 or all(start for start, _ in mentions)


def matches(answer: str, aliases: Sequence[str]) -> bool:
    """Whether the answer asserts one of the aliases."""
    if answer in aliases:  # Symbols and emoji have no words to compare.
        return True
    text = folded(answer)
    said = words(text)
    mentions = [span for alias in aliases for span in find_alias(alias[:WINDOW], said)]
    if _guess_list(text, mentions):
        return False
    return any(
        _asserted(text, span) and not _one_of_several(text, span, mentions) for span in mentions
    )


def same(answer: str, shorter: str) -> bool:
    """Whether two answers should vote together."""
    if FILLERS.issuperset(stems(shorter)):  # "It is" must not unite everything that starts so.
        return answer.casefold() == shorter.casefold()
    return matches(answer, [shorter])
