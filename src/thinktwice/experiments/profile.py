"""Read a profile: which cases to run, and with what settings."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field, field_validator

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.experiments.cases import EXPERIMENTS, Case
from thinktwice.experiments.footprint import trainings
from thinktwice.lm.precisions import PRECISIONS
from thinktwice.settings import Settings, explained, overlay
from thinktwice.training.settings import Trackers

PROFILES = Path(__file__).parent / "profiles"
DTYPES = ("auto", *PRECISIONS)


class Shared(Settings):
    """What all the cases of a run have in common."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    split: Literal["test", "dev"] = "test"
    dtype: str = "auto"
    report_to: Trackers = Field(default=(), exclude=True)  # For every trainer of every case.

    @field_validator("dtype")
    @classmethod
    def _is_known(cls, dtype: str) -> str:
        if dtype not in DTYPES:
            raise ValueError(str(unknown("dtype", dtype, DTYPES)))
        return dtype


@dataclass(frozen=True)
class Profile:
    name: str
    shared: Shared
    experiments: dict[str, dict[str, Case]]

    def cases(self) -> Iterator[tuple[str, Case]]:
        """Each case, with its name in the form experiment/case."""
        for experiment, cases in self.experiments.items():
            yield from ((f"{experiment}/{name}", case) for name, case in cases.items())

    @property
    def models(self) -> list[str]:
        """Each model once, however many cases use it."""
        return list(dict.fromkeys(model for _, case in self.cases() for model in case.models))

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for _, case in self.cases() for task in case.tasks))

    def settings(self) -> dict[str, Any]:
        """Every setting, defaults included, for the manifest."""
        return {"profile": self.name, **self.shared.model_dump(), "experiments": self.experiments}


def profile_names() -> list[str]:
    return sorted(path.stem for path in PROFILES.glob("[a-z]*"))


def load_profile(
    source: str | Path = "quick", only: Sequence[str] = (), overrides: Sequence[str] = ()
) -> Profile:
    """`only` names experiments or single cases. An override reads `sampling.vote.questions=50`."""
    tree = _read(str(source))
    for override in overrides:
        key, value = parse_override(override)
        for path in _expand(key.split("."), tree):
            tree = overlay(tree, nest(path, value))
    with explained():
        shared = Shared.model_validate({k: v for k, v in tree.items() if k in Shared.model_fields})
    experiments = {
        experiment: {
            name: _reporting(_case(experiment, name, values), shared.report_to)
            for name, values in cases.items()
        }
        for experiment in EXPERIMENTS
        if (cases := tree.get(experiment))
    }
    if only:
        experiments = _select(experiments, only)
    if not experiments:
        raise ThinktwiceError(f"Profile {source} has no cases to run.")
    return Profile(Path(source).stem, shared, experiments)


def parse_override(override: str) -> tuple[str, Any]:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise ThinktwiceError(f"A setting is given as KEY=VALUE, not {override!r}.")
    # Anything but a list, a group or a constant stays as typed. The setting's type converts it.
    structured = text.startswith("[") or text in ("null", "{}")
    return key.strip(), _parse_yaml(text, f"the value of {key}") if structured else text


def nest(path: Sequence[str], value: Any) -> Any:
    return {path[0]: nest(path[1:], value)} if path else value


def _read(source: str, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    built_in = source in profile_names()
    path = next(PROFILES.glob(f"{source}*")) if built_in else Path(source).expanduser()
    if built_in and path.is_dir():  # A long profile has a file for each chapter.
        return functools.reduce(overlay, (_read(str(part)) for part in sorted(path.iterdir())))
    if not path.is_file():
        if path.suffix:
            raise ThinktwiceError(f"There is no profile file {source}.")
        raise unknown("profile", source, profile_names())
    if path.resolve() in seen:
        raise ThinktwiceError(f"Profile {source} extends itself.")
    tree = _parse_yaml(path.read_bytes(), source)
    if not isinstance(tree, dict):
        raise ThinktwiceError(f"{source} must hold settings, as `name: value` lines.")
    known = [*Shared.model_fields, *EXPERIMENTS, "extends"]
    for key, value in tree.items():
        if key not in known:
            raise unknown("setting", str(key), known)
        if key in EXPERIMENTS and not isinstance(value, dict | None):
            raise ThinktwiceError(f"{key} in {source} must hold named cases.")
    if parent := str(tree.pop("extends", "")):
        parent = parent if parent in profile_names() else str(path.parent / parent)
        return overlay(_read(parent, (*seen, path.resolve())), tree)
    return tree


def _parse_yaml(text: str | bytes, what: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ThinktwiceError(f"Cannot read {what}: {' '.join(str(error).split())}") from None


def _expand(path: list[str], tree: dict[str, Any]) -> Iterator[list[str]]:
    """The settings that a key names. `*` stands for every experiment, or for every case."""
    if len(path) == 1 and path[0] in Shared.model_fields:
        yield path
        return
    present = [experiment for experiment in EXPERIMENTS if tree.get(experiment)]
    if path[0] not in ("*", *present):
        raise unknown("setting", path[0], [*Shared.model_fields, *present])
    if len(path) < 3:
        raise ThinktwiceError(
            f"{'.'.join(path)} is not a setting. Write EXPERIMENT.CASE.SETTING, "
            "such as sampling.vote.questions."
        )
    cases = [(e, name) for e in present if path[0] in ("*", e) for name in tree[e]]
    if path[1] not in ("*", *(name for _, name in cases)):
        raise unknown("case", path[1], {name for _, name in cases})
    yield from ([e, name, *path[2:]] for e, name in cases if path[1] in ("*", name))


def _case(experiment: str, name: str, values: Any) -> Case:
    """A case that is named after its study need not repeat it."""
    if not isinstance(values, dict) or not str(name).replace("-", "_").isidentifier():
        raise ThinktwiceError(f"{experiment}.{name} must be a plain name that holds settings.")
    studies, study = EXPERIMENTS[experiment], str(values.get("study", name))
    if study not in studies:
        raise ThinktwiceError(f"{experiment}.{name}: {unknown('study', study, studies)}")
    with explained(experiment, name):
        return studies[study].model_validate(values)


def _reporting(case: Case, report_to: Trackers) -> Case:
    for path, _ in trainings(case) if report_to else ():
        case = case.replace(**nest([*path, "report_to"], report_to))
    return case


def _select(
    experiments: dict[str, dict[str, Case]], only: Sequence[str]
) -> dict[str, dict[str, Case]]:
    names = [f"{experiment}.{name}" for experiment, cases in experiments.items() for name in cases]
    for wanted in only:
        if wanted not in [*experiments, *names]:
            raise unknown("experiment", wanted, names if "." in wanted else experiments)
    chosen = {
        e: {name: case for name, case in cases.items() if {e, f"{e}.{name}"} & set(only)}
        for e, cases in experiments.items()
    }
    return {experiment: cases for experiment, cases in chosen.items() if cases}
