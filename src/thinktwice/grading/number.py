"""Answers that are a single number."""

import re
from fractions import Fraction
from functools import lru_cache

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import numerals
from thinktwice.grading.numerals import NUMBER
from thinktwice.grading.statements import (
    DENIAL,
    WINDOW,
    Hedged,
    Statement,
    closing_sentences,
    final_answer,
    last_conclusion,
)

_BARE = re.compile(r"[\s$*]*+(-?\d{1,400}+)[$*]*+\.?\s*+", re.A)
_DIGIT = re.compile(r"\d")
# Calculator notes, step numbers, list numbers, emphasis, and the exponent of a unit.
_NOISE = re.compile(r"<<[^<>]*>>|[Ss]tep \w+|^\d\d?[.)] (?=\S)|__|\^(?<=[a-zA-Z]\^)\{?[23]\}?")
_PRONOUN = re.compile(
    r"\b(?:(?:the|this|that|each|no|which|any|a \w+) one|one (?:of|another|more))\b", re.I
)
_PARENTHESES = re.compile(r"\([^()]*\)")
SUBORDINATE = re.compile(
    r"\b(?:because|since|although|assuming|given that|after|if|when)\b"
    r"|, (?:as |which (?:match|conf))"
)
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_LEADS = re.compile(r"\W*(?:(?:about|approximately|exactly) )?\W*\d")

# Each of these is matched against the few characters just before, or just after, a number.
_BOUND = re.compile(
    r"(?:(?:^|be |is |are )(?:more|less|greater|fewer) than|[<>≤≥]|\\[lg]eq?)[ $*]*$"
)
_CONTEXT = re.compile(
    r"\b(?:in|for|after|over|per|each|every|all|the|on|from|within|during|across|among|"
    r"out of|first|last|next|these|those|his|her|their|its|day|week|month|year"
    r"|to [a-z]+(?<!be)(?<!pay)(?<!buy)) $",
    re.I,
)
_OPERAND_BEFORE = re.compile(r"(?:[√^]|sqrt|frac\{.*|\blog|[\d)] ?[-+×÷*/]|\d x|\d:)[ ({$]*$")
_OPERAND_AFTER = re.compile(
    r" ?(?:[√π^]|\\(?!text)[a-z]|\*? ?(?:sqrt|pi\b)|[-+×÷*/x] ?[($]*\d)|:\d|[xyi]\b|\.\d"
)
_RIVAL = re.compile(
    r"[^\d;]{0,25}?\b(?:or|maybe|perhaps|possibly|(?:could|might|may) (?:also )?be)\b"
    r"[a-z ,$*]{0,16}"
)
_RANGE = re.compile(r"[ $*]*(?:to|-|,|and|, and)[ $*]*")


def _label(number: re.Match[str]) -> str | None:
    if number[0].isdigit():
        return str(int(number[0]))
    value = numerals.value_of(number)
    return None if value is None else numerals.written(value) + ("%" if number["percent"] else "")


def _before(number: re.Match[str]) -> str:
    return number.string[max(0, number.start() - 24) : number.start()]


def _rivals(first: re.Match[str], second: re.Match[str]) -> bool:
    """Whether two neighbouring numbers are offered as alternatives, a list or a range."""
    gap = first.string[first.end() : second.start()]
    if _RANGE.fullmatch(gap):
        change = re.search(r"(?:[Ff]rom|[Aa]dd|[Aa]dding) $", _before(first))
        spans = re.search(r"(?:takes?|costs?|be|is|where|ranges?) from $", _before(first))
        return bool(spans) or not (change or ("," in gap and _CONTEXT.search(_before(first))))
    if not _RIVAL.fullmatch(gap):
        return False
    a, b = _label(first), _label(second)
    if a and b and (matches(a, b) or matches(b, a)):
        return False
    # "90 minutes, or 1.5 hours" restates the answer in another unit.
    units = [
        re.match(r" (?!or\b)([a-z]+)", number.string[number.end() :]) for number in (first, second)
    ]
    return not (units[0] and units[1] and units[0][1].rstrip("s") != units[1][1].rstrip("s"))


def pick(sentence: str, *, stated: bool) -> str | None:
    """The number that one sentence asserts, or None if it has none.

    Raises Hedged if it has rival numbers, or one that is only part of an expression.
    """
    if bare := _BARE.fullmatch(sentence):
        return str(int(bare[1]))
    text = _NOISE.sub("", numerals.plain(sentence))
    if not _DIGIT.search(text):
        text = numerals.words_to_digits(_PRONOUN.sub("", text))
    if "minus" in text or "negative" in text or "half" in text:
        text = re.sub(r"(?:^|(?<=is )|(?<=be )|(?<=to ))minus (?=\d)|negative (?=\d)", "-", text)
        text = re.sub(r"(?<=\d) and a half", " 1/2", text)
    if "(" in text and _DIGIT.search(outside := _PARENTHESES.sub(_unless_aside, text)):
        text = outside
    if (clause := SUBORDINATE.search(text)) and _DIGIT.search(text, 0, clause.start()):
        explains = stated or clause[0] in ("because", "since")
        text = text[: clause.start()] if explains or "=" not in text[clause.end() :] else text
    if "=" in text or "≈" in text:
        result = re.split(r"(?<![!<>])[=≈]", text)
        # In "x = 3 or x = 4" the last result has a rival.
        if re.search(r"\d.*\bor\b\D*$", result[-2] if len(result) > 1 else ""):
            raise Hedged
        if _DIGIT.search(result[-1]):
            text = result[-1]
            stated = not re.search(r"\b(?:so|therefore|thus|hence|leav\w+|giv\w+)\b", text)
    numbers = list(NUMBER.finditer(text))
    if not numbers:
        return None
    asserted = [number for number in numbers if not DENIAL.search(_before(number))]
    if not asserted:
        raise Hedged
    if len(asserted) > 1:
        bold = [found.span(1) for found in _BOLD.finditer(text)]
        asserted = (
            [n for n in asserted if any(a <= n.start() < b for a, b in bold)]
            or [n for n in asserted if n[0][0] == "$" or not _CONTEXT.search(_before(n))]
            or asserted
        )
    chosen = asserted[0] if stated and _LEADS.match(text) else asserted[-1]
    at = numbers.index(chosen)
    if at and re.fullmatch(r"[ a-z]*,? or ", text[numbers[at - 1].end() : chosen.start()]):
        chosen = numbers[at - 1]  # Any restatement comes second.
    near = numbers[max(0, at - 1) : at + 2]
    if (
        any(map(_rivals, near, near[1:]))
        or _OPERAND_BEFORE.search(_before(chosen))
        or _OPERAND_AFTER.match(text, chosen.end())
        or _BOUND.search(_before(chosen))
    ):
        raise Hedged
    return _label(chosen)


def _unless_aside(group: re.Match[str]) -> str:
    """Keep brackets that offer an alternative or hold an exponent; drop other remarks."""
    kept = re.match(r"\((?:or|maybe|perhaps|possibly)\b", group[0])
    return group[0] if kept or group.string[: group.start()].endswith(("^", "sqrt")) else " "


def _read(statement: Statement, rest: str) -> str | None:
    return None if introduces_working(statement, rest) else pick(statement.text, stated=True)


def introduces_working(statement: Statement, rest: str) -> bool:
    """Whether an "Answer:" heads a calculation, instead of giving its result."""
    if not statement.heading or not _DIGIT.search(rest):
        return False
    if _LEADS.match(statement.text) and len(NUMBER.findall(statement.text)) == 1:
        return False
    return len(list(closing_sentences(statement.text + rest))) != 1


def _conclude(text: str) -> str | None:
    return last_conclusion(text, lambda sentence: pick(sentence, stated=False))


def extract(text: str, cut_off: bool) -> str | None:
    return final_answer(text, cut_off=cut_off, read=_read, conclude=_conclude, same=matches)


def exact_value(answer: str) -> Fraction | None:
    """The value of a text that is one number and nothing else, bar a currency or percent sign."""
    if len(answer) > WINDOW:
        return None
    if bare := _BARE.fullmatch(answer):
        return Fraction(int(bare[1]))
    text = numerals.plain(answer).strip().removeprefix("+").removesuffix(".")
    number = NUMBER.fullmatch(text) or NUMBER.fullmatch(text.strip("$ "))
    return numerals.value_of(number) if number else None


@lru_cache(maxsize=4096)
def value(answer: str) -> Fraction | None:
    exact = exact_value(answer)
    return None if exact is None else numerals.rounded(exact)


def key(answer: str) -> Fraction | str:
    found = value(answer)
    return answer if found is None else found


def gold_number(gold: str) -> str:
    """The number in a gold, which may carry a unit or be a worked answer that ends "#### 18"."""
    if _BARE.fullmatch(gold) or value(gold) is not None:
        return gold
    if ("####" in gold or len(NUMBER.findall(gold)) <= 1) and (answer := extract(gold, False)):
        return answer
    raise ThinktwiceError(f"The gold {gold[:60]!r} is not a number. Use the kind math or text.")


def matches(answer: str, gold: str) -> bool:
    """Equal in value. "25%" is both 25 and 0.25, since golds are written either way."""
    if answer == gold:
        return True
    ours, theirs = value(answer), value(gold)
    if ours is None or theirs is None:
        return False
    if ours == theirs:
        return True
    if answer.endswith("%") == gold.endswith("%"):
        return False
    return ours == theirs * 100 if answer.endswith("%") else ours * 100 == theirs
