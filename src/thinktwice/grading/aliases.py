"""Where an alias appears in an answer, allowing for the ways that people vary a name."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rapidfuzz.distance import OSA

from thinktwice.grading.words import Word, stems

Span = tuple[int, int]
Stems = tuple[str, ...]

FILLERS = frozenset(
    stems("and of in on at to for by with from it is was were are as his her its they their he she")
)
_REMARK = re.compile(r"\([^()]*\)")
_PLACE_QUALIFIER = re.compile(r"(?<=\w), (?:[A-Z][\w.]* ?){1,3}$")
_EXPLANATION = re.compile(r"(?<=[a-z]{3})\. (?=[A-Z])|, (?:as|when|which|because) ")
_LIST = re.compile(r",| and | & ", re.I)
_PREAMBLE = re.compile(
    r"^(?:In|At|On|From|By|It(?:'s| is| was)|They (?:are|were)|His|Her|Republic of) "
)
_SUFFIX = re.compile(r"(?<=\w{7})(?:ing|ion|ian|ure|ist|ism|ed|er|e|y)$")


@lru_cache(maxsize=16384)
def _forms(alias: str) -> tuple[Stems, ...]:
    """The alias with and without what only qualifies it: "Lisbon (city)", "In Lisbon, Portugal"."""
    bare = _REMARK.sub(" ", alias).strip()
    bare = _EXPLANATION.split(bare, maxsplit=1)[0] if len(bare.split()) > 6 else bare
    texts = [alias, bare, _PREAMBLE.sub("", bare)]
    if len(_LIST.findall(bare)) == 1 and not re.search(r"\d", bare):
        texts.append(_PLACE_QUALIFIER.sub("", texts[-1]))
    alternatives = re.split(" or ", bare, flags=re.I)
    if all(len(stems(alternative)) > 1 for alternative in alternatives):
        texts += alternatives
    forms = dict.fromkeys(map(stems, texts))
    return tuple(form for form in forms if form == stems(alias) or not FILLERS.issuperset(form))


def _alike(said: str, wanted: str, shortest: int) -> bool:
    """Equal, or long words that differ by an ending or by one slip of the pen."""
    if said == wanted:
        return True
    if said[:2] != wanted[:2] or min(len(said), len(wanted)) < shortest or not said.isalpha():
        return False
    if _SUFFIX.sub("", said) == _SUFFIX.sub("", wanted):
        return True
    # A different ending is often a different thing: nitrate and nitrite, Dominica and Dominican.
    ending = 3 if len(said) == len(wanted) else 1
    return said[-ending:] == wanted[-ending:] and OSA.distance(said, wanted, score_cutoff=1) <= 1


def _in_order(form: Stems, said: list[Word]) -> Iterator[Span]:
    joined = "".join(form)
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
        if not _alike(first.stem, form[0], 8 if len(form) == 1 else 5):
            continue
        # A middle name or two may come between the alias's words.
        matched, last = 1, first
        for word in said[i + 1 : i + len(form) + 2]:
            if matched < len(form) and _alike(word.stem, form[matched], 5):
                matched, last = matched + 1, word
        if matched == len(form):
            yield first.start, last.end


def _in_any_order(form: Stems, said: list[Word], reach: int) -> Iterator[Span]:
    """Runs of at most `reach` words that hold all of the form's main words."""
    wanted = set(form) - FILLERS
    if len(wanted) < 2:
        return
    hits = [(i, word) for i, word in enumerate(said) if word.stem in wanted]
    latest: dict[str, tuple[int, Word]] = {}
    for i, word in hits:
        latest[word.stem] = i, word
        start, first = min(latest.values())
        if len(latest) == len(wanted) and i - start < reach:
            yield first.start, word.end


def _as_ending(form: Stems, said: list[Word]) -> bool:
    """Whether the whole answer is the last few words of a longer phrase: "a postage stamp"."""
    answer = tuple(word.stem for word in said)
    main = len(set(answer) - FILLERS)
    return main >= 2 and form[-len(answer) :] == answer and not any(s.isdigit() for s in form)


def find_alias(alias: str, said: list[Word]) -> Iterator[Span]:
    """The character spans in which the words of an answer give this alias."""
    listed = bool(_LIST.search(alias))
    for form in filter(None, _forms(alias)):
        yield from _in_order(form, said)
        # Order matters in "3-1" and "Elton John", but not in a list or in "head of garlic".
        if listed or not FILLERS.isdisjoint(form):
            yield from _in_any_order(form, said, len(said) if listed else len(form) + 2)
        if not listed and _as_ending(form, said):
            yield said[0].start, said[-1].end
