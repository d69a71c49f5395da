"""Let a package name its exports without importing them, since torch takes seconds to load."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def exports(package: str, modules: Mapping[str, list[str]]) -> Callable[[str], Any]:
    """A module-level `__getattr__` that finds each name in the submodule that lists it."""

    def find(name: str) -> Any:
        for module, names in modules.items():
            if name in names:
                return getattr(importlib.import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
