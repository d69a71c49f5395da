"""Settings that are checked when they are made, and explain a mistake in one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from thinktwice.errors import ThinktwiceError, unknown


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **values: Any) -> None:
        with explained():
            super().__init__(**values)

    # Nested settings skip this __init__, so that an error keeps the whole path to its setting.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: Any) -> Any:
        """Name the nearest setting to an unknown one, and let a nested group be given in part."""
        if not isinstance(values, dict):
            return values
        values = dict(values)
        for name, value in values.items():
            if name not in cls.model_fields:
                raise ValueError(str(unknown("setting", str(name), cls.model_fields)))
            default = cls.model_fields[name].default
            if isinstance(default, Settings) and isinstance(value, dict):
                values[name] = overlay(default.model_dump(), value)
        return values

    def replace(self, /, **changes: Any) -> Self:
        return type(self)(**overlay(self.model_dump(), changes))


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, group by group."""
    merged = dict(base)
    for name, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = overlay(base[name], value) if nested else value
    return merged


@contextmanager
def explained(*path: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join([*path, *map(str, first["loc"])])
        message = first["msg"].removeprefix("Value error, ").rstrip(".?")
        if first["type"] not in ("value_error", "missing"):
            message += f", not {first['input']!r:.60}"
        message += "?" if first["msg"].endswith("?") else "."
        raise ThinktwiceError(f"{where}: {message}" if where else message) from None
