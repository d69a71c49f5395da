"""One model on one task: its settings and records, ready to analyse."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pandas as pd

from thinktwice.errors import ThinktwiceError
from thinktwice.runs import RunFolder

OUTCOMES = ("right", "wrong", "no_answer", "cut_off")
# With the arm, these tell apart the rows of one question.
CONDITIONS = (
    "iteration",
    "decoding",
    "attempt",
    "k",
    "temperature",
    "value",
    "form",
    "position",
    "fraction",
)

_IDENTITY = ["model", "task", "split"]
_REQUIRED = (*_IDENTITY, "seed", "question", "base", "arm")
_TEXTS = ("answer", "outcome", "prompt", "response")
_COUNTS = ("iteration", "attempt", "k", "sample")


@dataclass(frozen=True, eq=False)
class Case:
    """`results` gains a column per outcome, holding 1 or 0, or NaN where nothing was graded."""

    experiment: str
    name: str
    model: str
    task: str
    split: str
    primary: bool
    settings: dict[str, Any]
    results: pd.DataFrame
    training: pd.DataFrame
    # Set on the other tasks of a primary case.
    beside_primary: bool = False

    def rows(self, **equal: Any) -> pd.DataFrame:
        return where(self.results, **equal)

    @property
    def method(self) -> dict[str, Any]:
        """The method's settings. In a user's run, `method` is only its name."""
        found = self.settings.get("settings") or self.settings.get("method")
        return found if isinstance(found, dict) else {}

    @property
    def model_name(self) -> str:
        return "the pocket model" if self.model == "pocket" else PurePath(self.model).name

    @property
    def label(self) -> str:
        return f"{self.model_name} on {self.task}" if self.task else self.model_name

    def require(self, fields: tuple[str, ...]) -> None:
        missing = [field for field in fields if field not in self.results]
        if missing and not self.results.empty:
            raise ThinktwiceError(
                f"The records of {self.experiment}/{self.name} lack the field {missing[0]!r}."
            )


def where(rows: pd.DataFrame, **equal: Any) -> pd.DataFrame:
    """The rows whose fields equal these values, or are among them where one is a list."""
    for field, value in equal.items():
        if field not in rows:
            return rows.iloc[:0]
        rows = rows[rows[field].isin(value if isinstance(value, list) else [value])]
    return rows


def read_cases(
    run: RunFolder, experiment: str, name: str, stem: str, settings: dict[str, Any]
) -> Iterator[Case]:
    """The case stored under `stem`, split up if it tested several models, tasks or splits."""
    results, training = (
        run.rows(stage) if run.finished(stage) else pd.DataFrame()
        for stage in (f"{stem}/results", f"{stem}/training")
    )
    declared = Case(
        experiment=experiment,
        name=name,
        model=str(settings.get("model") or ""),
        task=str(settings.get("task") or ""),
        split=str(settings.get("split") or run.settings.get("split") or ""),
        primary=bool(settings.get("primary")),
        settings=settings,
        results=results,
        training=training,
    )
    if results.empty:
        yield declared
        return
    declared.require(_REQUIRED)

    results = _prepared(results, stem)
    groups = list(results.groupby(_IDENTITY, sort=False, dropna=False))
    wanted = (declared.model, declared.task, declared.split)
    # The group that the settings declare keeps the case's name, its training and its rank.
    groups.sort(key=lambda group: [a != b for a, b in zip(group[0], wanted, strict=True)])
    for index, (key, rows) in enumerate(groups):
        model, task, split = (str(part) if isinstance(part, str) else "" for part in key)
        case = dataclasses.replace(declared, model=model, task=task, split=split, results=rows)
        if index:
            other = [str(a) for a, b in zip(key, groups[0][0], strict=True) if a != b]
            ranks: dict[str, Any] = {"primary": False, "beside_primary": declared.primary}
            renamed = "-".join([name, *other])
            case = dataclasses.replace(case, name=renamed, training=pd.DataFrame(), **ranks)
        yield case


def _prepared(results: pd.DataFrame, stem: str) -> pd.DataFrame:
    rows = results.assign(**{field: None for field in _TEXTS if field not in results})
    strange = set(rows["outcome"].dropna()) - set(OUTCOMES)
    if strange:
        raise ThinktwiceError(f"The records of {stem} hold the unknown outcome {strange.pop()!r}.")
    for field in _COUNTS:
        if field in rows:
            rows[field] = rows[field].astype("Int64")
    for outcome in OUTCOMES:
        rows[outcome] = (rows["outcome"] == outcome).astype(float).where(rows["outcome"].notna())

    # A P(IK) row stands for several samples, so its outcomes are shares.
    if "outcomes" in rows:
        tallies = [tally if isinstance(tally, dict) else {} for tally in rows["outcomes"]]
        counts = pd.DataFrame(tallies, rows.index, list(OUTCOMES), dtype=float).fillna(0)
        rows = rows.fillna(counts.div(counts.sum(axis=1), axis=0))
    if "accuracy" in rows:
        rows["right"] = rows["accuracy"].astype(float).fillna(rows["right"])

    if "gold" in rows:
        # An unlabelled question can be cut off, but must not count against the accuracy.
        judged = (rows["right"] > 0) | (rows["wrong"] > 0) | rows["gold"].notna()
        rows.loc[~judged.groupby(rows["question"]).transform("any"), list(OUTCOMES)] = float("nan")
    return rows
