"""Text reduced to words that can be compared: no case, accents, articles or plurals."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from thinktwice.grading import numerals

_ARTICLES = ("a", "an", "the")
_WORD = re.compile(
    r"(?:(?<![\w.])-(?=\d))?\d+(?:[.,]\d+)*(?:st\b|nd\b|rd\b|th\b|s\b)?|[^\W\d_]+(?:'[^\W\d_]+)*(?:\+{1,2}|#)?(?<!\+(?=\w))|&"
)
_LETTERS = str.maketrans(
    {
        "’": "'",
        "‘": "'",
        "`": "'",
        "ø": "o",
        "Ø": "O",
        "ł": "l",
        "Ł": "L",
        "æ": "ae",
        "Æ": "Ae",
        "œ": "oe",
        "đ": "d",
        "ı": "i",
    }
)
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SPELLINGS = {
    "&": "and",
    "st": "saint",
    "mt": "mount",
    "dr": "doctor",
    "jr": "junior",
    "sr": "senior",
    "metre": "m",
    "meter": "m",
    "kilometre": "km",
    "kilometer": "km",
    "kilogram": "kg",
    "feet": "ft",
    "foot": "ft",
    "hrs": "hour",
} | {word: str(i) for i, word in enumerate(_ORDINALS.split(), start=1)}


class Word(NamedTuple):
    stem: str
    start: int
    end: int


def folded(text: str) -> str:
    """Remove accents and emphasis, and write numbers in digits. Case and punctuation stay."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).translate(_LETTERS)
        text = "".join(c for c in text if not unicodedata.combining(c))
    return numerals.words_to_digits(text.replace("*", ""))


def _stem(word: str) -> str:
    if word[0].isdigit() or word[0] == "-":
        return re.sub(r",(?=\d\d\d)|(?:st|nd|rd|th|\.0+)$", "", word)
    word = word.removesuffix("'s").replace("'", "")
    if len(word) > 3:
        word = re.sub(r"(?<=..)ies$|(?<=...)ie$", "y", word)
        word = re.sub(r"(?:(?<=[sc]h)|(?<=ss)|(?<=[xo]))es?$|(?<!s)s$", "", word)
    return _SPELLINGS.get(word, word)


def _is_article(text: str, word: Word) -> bool:
    """Not so at the end of a phrase, nor in "vitamin A is" or "The The"."""
    if word.stem not in _ARTICLES or not text[word.end : word.end + 1].isspace():
        return False
    letter = (
        text[word.start] == "A"
        and word.stem == "a"
        and text[word.start - 2 : word.start - 1].isalpha()
    )
    return not letter and text[word.end : word.end + 4] != " The"


def words(text: str) -> list[Word]:
    """The words of a folded text, without articles unless it has nothing else."""
    found = [Word(_stem(word[0].casefold()), *word.span()) for word in _WORD.finditer(text)]
    if all(word.stem in _ARTICLES for word in found):
        return found
    return [word for word in found if not _is_article(text, word)]


@lru_cache(maxsize=16384)
def stems(text: str) -> tuple[str, ...]:
    return tuple(word.stem for word in words(folded(text)))
