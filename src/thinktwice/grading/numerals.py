"""Numbers as people and models write them, read into exact fractions."""

import re
from collections.abc import Callable
from decimal import Context
from fractions import Fraction

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: i for i, word in enumerate(_SMALL.split())} | {
    word: 10 * i for i, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
}
_SCALE = "|".join(_SCALES)
_BELOW_100 = (
    rf"(?:(?:{'|'.join(_TENS.split())})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])})\b)?"
    rf"|{'|'.join(_SMALL.split())})\b"
)
_SPELLED = re.compile(
    rf"\b(?:{_BELOW_100}|a(?= (?:{_SCALE})))"
    rf"(?: (?:{_SCALE})\b(?:,? (?:and )?{_BELOW_100})?){{0,8}}",
    re.I,
)

# Digit runs are possessive and bounded: a longer one fails whole, instead of yielding a part.
NUMBER = re.compile(
    r"(?P<sign>(?<![\w)%])-)?(?:[$€£¥₹] ?(?P<inner_sign>-)?)?(?<![\w^])(?<!\d\.)"
    r"(?:(?P<whole>\d{1,30}+) (?:and )?(?=\d{1,9}/\d))?"
    r"(?P<digits>(?:\d{1,3}(?:,\d\d\d)++(?!\d)|\d{1,400}+)(?:\.\d{1,400}+)?+|(?<!\.)\.\d{1,400}+)"
    r"(?:[eE](?P<e>[-+]?\d{1,3}+)| ?[x×*] ?10\^[{(]?(?P<power>[-+]?\d{1,3}+)[})]?"
    r"| ?/ ?(?P<denominator>\d{1,400}+(?:\.\d{1,400}+)?+))?+(?!\d)"
    rf"(?: (?P<scale>{_SCALE})\b)?(?P<percent> ?%| per ?cent\b)?",
    re.A,
)

_VULGAR = dict(zip("½⅓⅔¼¾⅕⅛", ["1/2", "1/3", "2/3", "1/4", "3/4", "1/5", "1/8"], strict=True))
_SUPERSCRIPT = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_CHARACTERS = str.maketrans(
    {"−": "-", "–": "-", "⁄": "/", "，": ",", "．": ".", "\xa0": " ", "\u202f": " ", "\u2009": " "}
    | {chr(ord("０") + digit): str(digit) for digit in range(10)}
)
TEXT_COMMAND = re.compile(
    r"\\(?:text(?:bf|it|rm|normal)?|math(?:bf|rm|it)|mbox|bm|boldsymbol) ?\{([^{}]*)\}"
)


def _repeating(decimal: re.Match[str]) -> str:
    whole, fixed, cycle = decimal.groups()
    scale = 10 ** len(fixed)
    return str(
        Fraction(f"0{whole}.{fixed}0") + Fraction(int(cycle), scale * (10 ** len(cycle) - 1))
    )


_LATEX: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (re.compile(r"\{,\}|,\\! ?|(?<=\d)\\,(?=\d\d\d)"), ","),
    (TEXT_COMMAND, r"\1"),
    (re.compile(r"(?<![\d.])(\d{0,9})\.(\d{0,9})\\(?:overline|bar)\{(\d{1,9})\}"), _repeating),
    (re.compile(r"\\[dt]?frac ?(?:\{(-?[\d.,]+)\}|(\d)) ?(?:\{([\d.]+)\}|(\d))"), r"⟨\1\2/\3\4 "),
    (re.compile(r"(?<=\d) ?⟨"), " "),
    (re.compile(r"⟨|\\(?=[$%])|\\!|\^\{?\\circ\}?|\\(?:left|right|displaystyle)\b"), ""),
    (re.compile(r"\\(?:times|cdot)\b"), "×"),
    (re.compile(r"\\approx\b"), "≈"),
    (re.compile(r"\\[()\[\],;: ]|\\q?quad"), " "),
]
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?: \d\d\d)+(?![\d/])")


def plain_characters(text: str) -> str:
    """Replace typographic digits, signs, fractions and exponents with their ASCII forms."""
    if text.isascii():
        return text
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda run: f"^{{{run[0].translate(_SUPERSCRIPT)}}}", text)
    text = re.sub(rf"(?<=\d)(?=[{''.join(_VULGAR)}])", " ", text)
    return text.translate(_CHARACTERS).translate(str.maketrans(_VULGAR))


def plain(text: str) -> str:
    """Remove the typography and LaTeX that stand between `NUMBER` and a number."""
    text = plain_characters(text)
    if "\\" in text or "{" in text:
        for pattern, replacement in _LATEX:
            text = pattern.sub(replacement, text)
    return _SPACED_THOUSANDS.sub(lambda run: run[0].replace(" ", ","), text)


def _spelled_value(phrase: re.Match[str]) -> str:
    total = group = 0
    for word in re.findall(r"[a-z]+", phrase[0].lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _WORDS.get(word, 0)
    return str(total + group)


def words_to_digits(text: str) -> str:
    """Turn "two hundred and five" into "205"."""
    return _SPELLED.sub(_spelled_value, text)


def value_of(number: re.Match[str]) -> Fraction | None:
    """The value of a `NUMBER` match, ignoring a percent sign. None for a division by zero."""
    digits = number["digits"].replace(",", "")
    value = Fraction(digits) if "." in digits else Fraction(int(digits))
    if number["denominator"]:
        if not (denominator := Fraction(number["denominator"])):
            return None
        value = value / denominator + int(number["whole"] or 0)
    if exponent := number["e"] or number["power"]:
        value *= Fraction(10) ** int(exponent)
    if number["scale"]:
        value *= _SCALES[number["scale"]]
    return -value if number["sign"] or number["inner_sign"] else value


def written(value: Fraction) -> str:
    """One spelling per value: an integer, a decimal if a short one is exact, or else a fraction."""
    if value.denominator == 1 or 10**30 % value.denominator:
        return str(value)
    return f"{Context(prec=2000).divide(value.numerator, value.denominator):f}"


def rounded(value: Fraction) -> Fraction:
    """Drop floating-point noise, so that 0.30000000000000004 is 0.3 but 1e-12 is not 2e-12."""
    if value.denominator == 1:
        return value
    precision = 8 + len(str(abs(int(value))))
    return Fraction(Context(prec=precision).divide(value.numerator, value.denominator))
