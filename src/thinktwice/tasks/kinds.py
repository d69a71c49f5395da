"""Tell from gold answers which grader they need."""

import logging
import re
from collections.abc import Sequence

from thinktwice.grading import CodeTests, Grid, Kind
from thinktwice.grading.numerals import NUMBER, plain
from thinktwice.tasks.problem import Problem

_FORMULA = re.compile(r"\\[a-zA-Z]+|[\^=√π]|\d\s?[a-z]\s?[-+*/]|\b[a-z]\s?[+*]\s?\w")


def infer_kind(problems: Sequence[Problem]) -> Kind:
    """The narrowest kind that fits every answer. With no answers, it goes by the questions."""
    answers = [problem.answer for problem in problems if problem.answer is not None]
    if all(problem.choices for problem in problems):
        return "choice"
    if not answers:
        with_digits = sum(any(map(str.isdigit, problem.question)) for problem in problems)
        return "number" if with_digits >= 0.8 * len(problems) else "text"
    if all(isinstance(answer, Grid) for answer in answers):
        return "grid"
    if all(isinstance(answer, CodeTests) for answer in answers):
        return "code"
    texts = [answer.strip() for answer in answers if isinstance(answer, str)]
    if len(texts) < len(answers):
        return "text"
    others = [text for text in texts if not _is_number(text)]
    if not others:
        return "number"
    formulas = sum(bool(_FORMULA.search(text)) for text in others)
    if formulas > len(others) / 2:
        return "math"
    if len(others) < len(texts) / 2:
        logging.getLogger(__name__).warning(
            "Most answers are numbers, but %r is not, so all are graded as text. "
            "Give the kind of answer to choose otherwise.",
            others[0][:40],
        )
    return "text"


def _is_number(text: str) -> bool:
    """A leading zero makes a code, such as 007, which 7 should not match."""
    return bool(NUMBER.fullmatch(plain(text.removeprefix("+")))) and not re.match(r"0\d", text)
