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


def describe(error: Exception) -> str:
    """Any error in one line."""
    if isinstance(error, ThinktwiceError):
        return str(error)
    if type(error).__name__ in ("OutOfMemoryError", "MemoryError"):
        return (
            "There was not enough memory. Lower training.micro_tokens, or set "
            "training.activation_checkpointing=true, training.lora_rank=16 or dtype=nf4."
        )
    return f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
