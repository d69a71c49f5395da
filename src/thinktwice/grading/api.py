"""The four entry points, which pass each kind of answer to its own module."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Real

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.grading import choice, code, formula, grid, number, sandbox, symbolic, text
from thinktwice.grading.statements import without_run_on, without_thinking
from thinktwice.grading.types import KINDS, CodeTests, Gold, Grade, Grid, Kind

_EXTRACTORS: dict[Kind, Callable[[str, bool], str | None]] = {
    "number": number.extract,
    "math": formula.extract,
    "text": text.extract,
    "grid": grid.extract,
    "code": code.extract,
}
_KEYS: dict[Kind, Callable[[str], Hashable]] = {
    "number": number.key,
    "choice": str.upper,
    "grid": str,
    "code": code.key,
}


def _check_kind(kind: Kind) -> None:
    if kind not in KINDS:
        raise unknown("kind of answer", str(kind), KINDS)


def check_gradable(kind: Kind) -> None:
    """Raise now, before any long work, if this machine cannot grade this kind of answer."""
    _check_kind(kind)
    if kind == "math":
        symbolic.check()
    elif kind == "code":
        sandbox.check()


def extract(
    response: str, kind: Kind, *, cut_off: bool = False, choices: Sequence[str] = ()
) -> str | None:
    """The answer that a response finally asserts, or None if it gives none or hedges.

    A response that was `cut_off` has an answer only if it had stated one explicitly. `choices`
    are the texts of options A, B and so on.
    """
    _check_kind(kind)
    if not isinstance(response, str):
        raise ThinktwiceError(f"A response must be a string, not {type(response).__name__}.")
    reply = without_thinking(response)
    if kind not in ("grid", "code"):
        reply = without_run_on(reply)
    if kind == "choice":
        return choice.extract(reply, cut_off, choices)
    return _EXTRACTORS[kind](reply, cut_off)


def _aliases(gold: object, kind: Kind) -> list[str]:
    """The accepted answers as strings, leaving out blank ones."""
    given = gold if isinstance(gold, list | tuple | set | frozenset) else [gold]
    aliases = []
    for alias in given:
        if not isinstance(alias, str | Real):
            raise ThinktwiceError(
                f"A {kind} gold must be text, a number or a list, not {type(alias).__name__}."
            )
        if alias == alias and (written := str(alias).strip()):  # NaN is an empty cell.
            aliases.append(written)
    if not aliases:
        raise ThinktwiceError("The gold answer is empty.")
    return aliases


def _verdict(answer: str | None, score: float, cut_off: bool, detail: str = "") -> Grade:
    if answer is None:
        return Grade("cut_off" if cut_off else "no_answer")
    return Grade("right" if score == 1 else "wrong", answer, float(score), detail)


def grade(
    response: str,
    gold: Gold | float,
    kind: Kind = "number",
    *,
    cut_off: bool = False,
    choices: Sequence[str] = (),
) -> Grade:
    """Compare the answer that `extract` finds with the gold, by value.

    An unusable gold raises ThinktwiceError, whatever the response.
    """
    answer = extract(response, kind, cut_off=cut_off, choices=choices)
    if kind == "grid":
        if not isinstance(gold, Grid):
            raise ThinktwiceError(f"A grid gold must be a Grid, not {type(gold).__name__}.")
        return _verdict(answer, grid.cell_accuracy(answer, gold) if answer else 0, cut_off)
    if kind == "code":
        if not isinstance(gold, CodeTests):
            raise ThinktwiceError(f"A code gold must be CodeTests, not {type(gold).__name__}.")
        code.check_gold(gold)
        failure = code.failure(answer, gold) if answer else None
        return _verdict(answer, not failure, cut_off, failure or "")

    aliases = _aliases(gold, kind)
    if kind == "number":
        golds = [number.gold_number(alias) for alias in aliases]
        return _verdict(answer, any(answer and number.matches(answer, g) for g in golds), cut_off)
    if kind == "choice":
        return _verdict(
            answer, answer in [choice.gold_letter(a, choices) for a in aliases], cut_off
        )
    # A title such as "Trick or Treat" reads as a hedge, and a bare formula may read as prose.
    if not cut_off and (verbatim := response.strip()) in aliases:
        return _verdict(answer or verbatim, True, cut_off)
    if kind == "text":
        return _verdict(answer, bool(answer and text.matches(answer, aliases)), cut_off)
    verdicts = [formula.matches(answer, alias) for alias in aliases if answer]
    timed_out = None in verdicts and not any(verdicts)
    return _verdict(answer, any(verdicts), cut_off, "timeout" if timed_out else "")


def cluster(answers: Sequence[str | None], kind: Kind) -> list[int | None]:
    """The equivalence class of each extracted answer, numbered by first appearance."""
    _check_kind(kind)
    distinct = [answer for answer in dict.fromkeys(answers) if answer is not None]
    if not all(isinstance(answer, str) for answer in distinct):
        raise ThinktwiceError("Answers to cluster must be strings or None.")
    if kind in _KEYS:
        keys = {answer: _KEYS[kind](answer) for answer in distinct}
    else:
        # These have no canonical form. Each answer joins a shorter one that would grade it right.
        same = text.same if kind == "text" else formula.matches
        leaders: list[str] = []
        keys = {}
        for answer in sorted(distinct, key=lambda answer: (len(answer), answer)):
            keys[answer] = next((leader for leader in leaders if same(answer, leader)), answer)
            if keys[answer] == answer:
                leaders.append(answer)
    classes: dict[Hashable, int] = {}
    return [None if a is None else classes.setdefault(keys[a], len(classes)) for a in answers]
