"""Answers that are mathematical expressions, in LaTeX, Unicode or ASCII."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from thinktwice.grading import number, numerals, symbolic
from thinktwice.grading.statements import (
    DENIAL,
    WINDOW,
    Hedged,
    Statement,
    final_answer,
    last_conclusion,
)

# A price such as "$5 and $6" is not a formula: its closing sign follows a space.
_DELIMITED = re.compile(
    r"\$\$(.+?)\$\$|(?<!\\)\$((?:\\.|[^$\\])+)\$(?!\d)|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.S
)
_FUNCTIONS = "sqrt|pi|sin|cos|tan|cot|sec|csc|log|ln|exp"
_PROSE = re.compile(
    r"\\(?:text\w{0,6}|mbox|mathrm|begin|end) ?\{[^{}]*\}|\\[a-zA-Z]+"
    rf"|(?P<word>(?<![\w^+/-])(?<![-+=] )(?!(?:{_FUNCTIONS})\b)"
    r"(?:[A-Za-z][a-z'’]++(?![\^(]| ?[-+=] )(?:\^\{?[23]\}?)?"
    r"|[cmk]?m\^\{?[23]\}?(?=\.?$)|[AaI](?= [a-z]{2})))"
)
_MATHEMATICAL = re.compile(r"[\d\\√π∞^]|^\(?[A-Za-z]\)?$|\w ?[-+=/] ?\w")
_LISTED = re.compile(r"[\s,]*(?:(?:and|or)(?: maybe| perhaps| possibly)?)?\s*")
_WORD_ANSWER = re.compile(
    r"(?!correct|right|wrong|as\b|below|follows|given|the\b)[a-z]+(?: [a-z]+)?", re.I
)

_SYMBOLS = str.maketrans(
    {"π": r"\pi ", "∞": r"\infty ", "×": r"\times ", "·": r"\cdot ", "÷": "/", "±": r"\pm "}
    | {
        "≤": r"\le ",
        "≥": r"\ge ",
        "≠": r"\ne ",
        "∪": r"\cup ",
        "θ": r"\theta ",
        "°": "",
        "√": r"\sqrt ",
    }
)
_UNIT = r"(?![ ~]*(?:[ap]\.?m\b|[ei]\}|hundred|thousand|[mb]illion))[a-zA-Z ./~]+"
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\{,\}|,\\! ?", ""),
        (r"(?<!\\)\\(?:left|right|displaystyle|[bB]igg?[lr]?)(?![a-zA-Z])|\\!|\\?\$", ""),
        (r"(?<!\\)\\(?:[,;: ]|q?quad)|~", " "),
        (r"\\[dt](frac|binom)", r"\\\1"),
        (r"\^ ?(?:\\circ|\{\\circ\})|\\degree", ""),
        (r"\\(?:text|mbox) ?\{ ?(?:and|or) ?\}| (?:and|or) ", ","),
        (r", ?,", ","),
        (rf"(?<=[\w}})]) ?\\(?:text|textrm|mbox|mathrm) ?\{{{_UNIT}\}}(?:\^\{{?\d\}}?)? ?$", ""),
        (r"(?<=[\d}]) (?:degrees|(?:square |cubic )?units|[ck]m(?:\^\d)?|[a-z]{3,20}s)$", ""),
        (r"\\(?:math(?:bf|rm|it)|boldsymbol|bm|boxed)(?![a-z]) ?(?=\{)", r"\\text"),
        (numerals.TEXT_COMMAND.pattern, r"\1"),
        (r"^\\text\{(.*)\}$", r"\1"),
        (rf"(?<![\\a-zA-Z])({_FUNCTIONS})(?![a-z])", r"\\\1"),
        (r"\\sqrt ?\(((?:[^()]|\([^()]*\))*)\)", r"\\sqrt{\1}"),
        (r"\\sqrt (\d+|[a-z])", r"\\sqrt{\1}"),
        (r"\*\*", "^"),
        (r"\^\(([^()]*)\)", r"^{\1}"),
        (r"\^(-?\d\d+|-\d)", r"^{\1}"),
        (r"\\%", "%"),
        (r"^\(([A-Za-z])\)$", r"\1"),
    ]
]
_ASSIGNED = re.compile(r"^\\?[a-zA-Z]{1,6}(?:_\w)? ?=(?=[^=]*$)")


def _trimmed(text: str) -> str:
    return (
        text.strip()
        .removesuffix("**")
        .removeprefix("**")
        .strip(" \n*")
        .lstrip(":,")
        .rstrip(".,;:!?")
        .strip()
    )


def _spans(sentence: str) -> list[tuple[int, int, str]]:
    """The formulas in a sentence: the delimited ones, or else whatever lies between its words."""
    delimited = [
        (*found.span(), found[found.lastindex or 0]) for found in _DELIMITED.finditer(sentence)
    ]
    if delimited and not re.search(r"\d", sentence[delimited[-1][1] :]):
        return delimited
    words = [found.span() for found in _PROSE.finditer(sentence) if found["word"]]
    edges = [0, *(edge for span in words for edge in span), len(sentence)]
    runs = [(a, b, _trimmed(sentence[a:b])) for a, b in zip(edges[::2], edges[1::2], strict=True)]
    return [
        (a, b, re.sub(r"^\\[(\[]|\\[)\]]$|\\?\$", "", run))
        for a, b, run in runs
        if _MATHEMATICAL.search(run)
    ]


def _result(formula: str) -> str:
    """The end of a calculation. An equation in unknowns is kept whole."""
    exact = re.split(r"\\approx|≈", formula)
    *steps, last = (exact[0] if len(exact[0].strip()) > 1 else exact[-1]).split("=")
    if not steps or "," in formula or re.search(r"\b(?:and|or)\b", formula):
        return _trimmed("=".join([*steps, last]))
    calculation = len(steps) > 1 or not re.search(r"[a-zA-Z]", re.sub(r"\\[a-z]+", "", steps[0]))
    return _trimmed(last if calculation else f"{steps[0]}={last}")


def _pick(sentence: str, *, stated: bool) -> str | None:
    """The formula, or list of formulas, that one sentence asserts."""
    spans = _spans(sentence)
    if (
        spans
        and (clause := number.SUBORDINATE.search(sentence, spans[0][1]))
        and clause[0] != "after"
    ):
        spans = [span for span in spans if span[0] < clause.start()]
    if not spans:
        return number.pick(sentence, stated=stated)
    groups: list[list[tuple[int, int, str]]] = []
    for span in spans:
        if groups and _LISTED.fullmatch(sentence[groups[-1][-1][1] : span[0]]):
            groups[-1].append(span)
        else:
            groups.append([span])
    if all(
        len(group) == 1 and _plain_value(_normalised(group[0][2])) is not None for group in groups
    ):
        return number.pick(sentence, stated=stated)
    asserted = [g for g in groups if not DENIAL.search(sentence[max(0, g[0][0] - 24) : g[0][0]])]
    if not asserted:
        raise Hedged
    # "x" in "so 5 is the value of x" only names the answer.
    asserted = [g for g in asserted if not g[0][2].isalpha()] or asserted
    chosen = asserted[0] if stated else asserted[-1]
    if sentence[: chosen[0][0]].rstrip().endswith("between"):
        raise Hedged
    return _without_repeats([_result(text) for _, _, text in chosen])


def _without_repeats(formulas: Sequence[str]) -> str | None:
    """List the formulas, but not those that only spell an earlier one's value another way."""
    distinct: dict[Fraction | str, str] = {}
    for formula in filter(None, map(str.strip, formulas)):
        distinct.setdefault(number.key(_normalised(formula)), formula)
    return ", ".join(distinct.values()) or None


def _read(statement: Statement, rest: str) -> str | None:
    text = _trimmed(statement.text)
    if statement.boxed:
        return statement.text.strip() or None
    if number.introduces_working(statement, rest):
        return None
    return _pick(statement.text, stated=True) or (text if _WORD_ANSWER.fullmatch(text) else None)


def _conclude(text: str) -> str | None:
    if len(text) < 40 and re.fullmatch(r"[A-Za-z]+", word := _trimmed(text)):
        return number.pick(word, stated=False) or word
    return last_conclusion(text, lambda sentence: _pick(sentence, stated=False))


def extract(text: str, cut_off: bool) -> str | None:
    return final_answer(text, cut_off=cut_off, read=_read, conclude=_conclude, same=matches)


@lru_cache(maxsize=4096)
def _normalised(formula: str) -> str:
    """Plain LaTeX, without layout or units."""
    text = " ".join(numerals.plain_characters(formula[:WINDOW]).translate(_SYMBOLS).split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip().removesuffix(".") or formula


def _plain_value(latex: str) -> Fraction | None:
    if re.fullmatch(r"-?[2-9]e[-+]\d", latex):
        return None  # Euler's number, not an exponent.
    return number.value(latex)


def _spelling(latex: str) -> str:
    squeezed = latex.replace(" ", "")
    return squeezed.casefold() if squeezed.isalpha() else squeezed


def matches(answer: str, gold: str) -> bool | None:
    """Whether two formulas are equal, or None if that takes too long to tell."""
    ours, theirs = _normalised(answer), _normalised(gold)
    if ("=" in ours) != ("=" in theirs):
        ours, theirs = (_ASSIGNED.sub("", side).strip() for side in (ours, theirs))
    if _plain_value(ours) is not None and _plain_value(theirs) is not None:
        return number.matches(ours, theirs)
    if _spelling(ours) == _spelling(theirs):
        return True
    if any(re.fullmatch(r"[A-Za-z ]{4,}", side) for side in (ours, theirs)):
        return False  # A word, which sympy would read as a product and find equal to its anagrams.
    return symbolic.equal(*(_for_sympy(side) for side in (ours, theirs)))


def _for_sympy(latex: str) -> str:
    """Write a plain number as an exact fraction: sympy would read "1,000" as a list."""
    if (
        _plain_value(latex) is not None
        and "%" not in latex
        and (exact := number.exact_value(latex))
    ):
        return (
            str(exact)
            if exact.denominator == 1
            else rf"\frac{{{exact.numerator}}}{{{exact.denominator}}}"
        )
    return latex.replace("%", r"\%")
