"""The process that runs sympy: one JSON list of expressions in, one verdict out, a line each.

It is run as a script, and the kernel ends it if one request takes too long.
"""

import contextlib
import faulthandler
import json
import logging
import signal
import sys
from functools import lru_cache
from typing import Any

import sympy
from latex2sympy2_extended import NormalizationConfig, latex2sympy
from math_verify import verify

_SECONDS = 3
_MEMORY = 2 << 30
# Units are removed before this point: the library's own rule takes the m of "2m" for metres.
_NORMALIZATION = NormalizationConfig(
    basic_latex=True, units=False, malformed_operators=True, nits=True, boxed="none"
)


@lru_cache(maxsize=4096)
def _parse(latex: str) -> Any:
    # Not math_verify.parse, which falls back on a fragment when the whole does not parse.
    return latex2sympy(latex, normalization_config=_NORMALIZATION)


def _is_constant(expression: Any) -> bool:
    return isinstance(expression, sympy.Expr) and expression.is_number


def _equal(answer: Any, gold: Any) -> bool:
    if isinstance(answer, sympy.Eq) and not gold.is_Relational:
        # "x = 0" gives the answer 0, but "x + y = 0" does not.
        named = isinstance(answer.lhs, sympy.Symbol | sympy.Function)
        if not (named or _is_constant(answer.lhs)):
            return False
    if not verify(
        gold, answer, float_rounding=12, allow_set_relation_comp=True, timeout_seconds=None
    ):
        return False
    if _is_constant(answer) and _is_constant(gold) and gold.is_finite:
        # math-verify's tolerance is absolute, so to it all tiny values are equal.
        ours, theirs = answer.doit().evalf(30), gold.doit().evalf(30)
        return bool(abs(ours - theirs) <= abs(theirs) * 1e-9 or answer.equals(gold))
    return True


def _verdict(expressions: list[str]) -> bool:
    """Whether two expressions are equal, or whether a single one can be evaluated."""
    try:
        parsed = [_parse(latex) for latex in expressions]
        if len(parsed) == 2:
            return _equal(*parsed)
    except Exception:  # The parser and sympy raise all sorts on malformed input.
        return False
    with contextlib.suppress(Exception):
        parsed[0].doit()
    return True


def _set_deadline(seconds: int) -> None:
    """Arrange to die after this long, even inside one huge multiplication. Zero cancels."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)  # CPU time, so load changes no verdict.
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def main() -> None:
    logging.disable()
    replies, sys.stdout = sys.stdout, sys.stderr
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # A lower limit is already in force.
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY, _MEMORY))
    _verdict([r"\sqrt{x^2}", "x+1"])  # Lazy imports should not count against the first request.
    print("ready", file=replies, flush=True)
    for line in sys.stdin:
        _set_deadline(_SECONDS)
        verdict = _verdict(json.loads(line))
        _set_deadline(0)
        print(json.dumps(verdict), file=replies, flush=True)


if __name__ == "__main__":
    main()
