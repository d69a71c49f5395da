"""Tell whether a column of numbers writes its decimals with a comma."""

import re
from collections.abc import Mapping

from thinktwice.errors import ThinktwiceError


def _convention(point: str, group: str) -> re.Pattern[str]:
    digits = rf"(\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)"
    return re.compile(
        rf"[-+−]?([$€£] ?)?{digits}?(\d|[{point}]\d+)?(?<=\d)([eE][-+]?\d+)?\s?[%$€£]?"
    )


_POINT, _COMMA = _convention(".", ","), _convention(",", ".")


def with_decimal_points(answers: Mapping[str, str], semicolons: bool) -> dict[str, str]:
    """Rewrite 2,5 as 2.5. `answers` maps where each answer is to its text.

    "1,250" reads either way. The other answers settle it; failing that it is a thousands comma,
    except in a file separated by semicolons, which is how decimal-comma locales save.
    """
    point = {where for where, text in answers.items() if _POINT.fullmatch(text)}
    comma = {where for where, text in answers.items() if _COMMA.fullmatch(text)}
    if 2 * len(point | comma) <= len(answers):
        return dict(answers)
    only_point = [where for where in answers if where in point and where not in comma]
    only_comma = [where for where in answers if where in comma and where not in point]
    if only_comma and only_point:
        where, other = only_comma[0], answers[only_point[0]]
        raise ThinktwiceError(
            f"{where}: the answer {answers[where]!r} has a decimal comma, but {other!r} does not. "
            "Write decimals one way, and put a space after the comma in a list."
        )
    if only_comma:
        swap = str.maketrans({",": ".", ".": None, " ": None})
        return {w: text.translate(swap) if w in comma else text for w, text in answers.items()}
    if semicolons and not only_point:
        for where, text in answers.items():
            if where in point and re.search("[.,]", text):
                raise ThinktwiceError(
                    f"{where}: the answer {text!r} could be a decimal or a number of thousands. "
                    "Remove the separator, or add a final 0 to the decimal."
                )
    return dict(answers)
