"""Decide whether a command's settings continue the run that a folder already holds."""

import copy
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from thinktwice.runs.records import to_json

Keys = tuple[str, ...]
_UNSET = object()
# Settings of training that change its speed and memory, not its result.
FREE = frozenset({"micro_tokens", "activation_checkpointing", "checkpoint_seconds", "report_to"})
_ADDRESS = re.compile(r"^(\S+?)@https?://[^#\s]+")


def portable(value: Any) -> Any:
    """`value` as it reads back from JSON, with absolute paths reduced to a name and a digest."""
    return _without_paths(json.loads(json.dumps(value, default=to_json)))


def merged(stored: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The stored settings, plus the experiments and cases that only the new ones have."""
    union = copy.deepcopy(stored)
    if "experiments" in union:
        for experiment, cases in new.get("experiments", {}).items():
            for case, settings in cases.items():
                union["experiments"].setdefault(experiment, {}).setdefault(case, settings)
    return union


def first_difference(stored: dict[str, Any], asked: dict[str, Any]) -> str | None:
    """Describe the first setting that differs. Cases that only one side has do not count.

    Nor does a free setting, or one that is newer than the run and is left at its default.
    """
    new = portable(asked)
    for keys, was, now in _differences(merged(stored, new), merged(new, stored), ()):
        if keys[-1] not in FREE and not (was is _UNSET and _is_default(asked, keys)):
            return f"{'.'.join(keys)} was {_show(was)} and is now {_show(now)}"
    return None


def _is_default(group: Any, keys: Keys) -> bool:
    *path, name = keys
    for key in path:
        group = group[key] if isinstance(group, dict) else getattr(group, key)
    field = getattr(type(group), "model_fields", {}).get(name)
    return field is not None and getattr(group, name) == field.default


def _differences(was: Any, now: Any, keys: Keys) -> Iterator[tuple[Keys, Any, Any]]:
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            yield from _differences(was.get(key, _UNSET), now.get(key, _UNSET), (*keys, key))
    elif was != now:
        yield keys, was, now


def _show(value: Any) -> str:
    text = "not set" if value is _UNSET else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:79] + "…"


def _without_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {_without_paths(key): _without_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_paths(item) for item in value]
    if isinstance(value, str) and "\n" not in value:
        value = _ADDRESS.sub(r"\1@server", value)  # It may be elsewhere when the run goes on.
        path = PurePath(value)
        # One component is more likely a prompt switch, such as /no_think, than a folder.
        if path.is_absolute() and len(path.parts) > 2:
            # The digest keeps two folders of the same name apart.
            digest = hashlib.sha256(str(path).encode(errors="replace")).hexdigest()
            return f"{path.name}#{digest[:8]}"
    return value
