"""The four entry points, which pass each kind of answer to its own module."""

from collections.abc import Hashable, Sequence

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.grading import choice, grid, number, text
from thinktwice.grading.statements import without_run_on, without_thinking
from thinktwice.grading.types import KINDS, Gold, Grade, Grid, Kind


def check_gradable(kind: Kind) -> None:
    if kind not in KINDS:
        raise unknown("kind of answer", kind, KINDS)


def extract(
    response: str, kind: Kind, *, cut_off: bool = False, choices: Sequence[str] = ()
) -> str | None:
    check_gradable(kind)
    reply = without_run_on(without_thinking(response))
    if kind == "number":
        return number.extract(reply, cut_off)
    if kind == "choice":
        return choice.extract(reply, cut_off, choices)
    if kind == "grid":
        return grid.extract(reply, cut_off)
    if kind == "code":
        raise ThinktwiceError("Code cannot be graded: no sandbox is set up.")
    return text.extract(reply, cut_off)


def grade(
    response: str,
    gold: Gold | float,
    kind: Kind = "number",
    *,
    cut_off: bool = False,
    choices: Sequence[str] = (),
) -> Grade:
    answer = extract(response, kind, cut_off=cut_off, choices=choices)
    if answer is None:
        return Grade("cut_off" if cut_off else "no_answer")
    aliases = list(gold) if isinstance(gold, list | tuple) else [str(gold)]
    if isinstance(gold, Grid):
        score = grid.cell_accuracy(answer, gold)
    elif kind == "number":
        score = any(number.matches(answer, alias) for alias in aliases)
    elif kind == "choice":
        score = any(answer == choice.gold_letter(alias, choices) for alias in aliases)
    else:
        score = text.matches(answer, aliases)
    return Grade("right" if score == 1 else "wrong", answer, float(score))


def cluster(answers: Sequence[str | None], kind: Kind) -> list[int | None]:
    classes: dict[Hashable, int] = {}
    key = number.value if kind == "number" else text.key
    return [None if a is None else classes.setdefault(key(a), len(classes)) for a in answers]
