"""The error that users see as one line, and the hint that goes with it."""

import difflib
from collections.abc import Iterable


class ThinktwiceError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""


def unknown(what: str, name: str, known: Iterable[str]) -> ThinktwiceError:
    """Build the error for a name that does not exist, with the nearest one that does."""
    names = sorted(known)
    near = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(names)}."
    return ThinktwiceError(f"Unknown {what} {name!r}. {hint}")
