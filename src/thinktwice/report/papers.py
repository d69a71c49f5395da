"""The published numbers, and which of them belong beside a case."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from thinktwice.report.case import Case

# The papers' models that have open weights.
_HUB_IDS = {
    "Llama-3 Base 8B": ("meta-llama/meta-llama-3-8b",),
    "Llama-3.1 Base 8B": ("meta-llama/llama-3.1-8b", "meta-llama/meta-llama-3.1-8b"),
    "Llama-3 Instruct 8B": ("meta-llama/meta-llama-3-8b-instruct",),
    "LLaMA-2-70B-chat": ("meta-llama/llama-2-70b-chat-hf",),
    "Mistral 7B": ("mistralai/mistral-7b-v0.1",),
    "Gemma 2 2B": ("google/gemma-2-2b", "google/gemma-2-2b-it"),
}


@dataclass(frozen=True)
class Setting:
    """A model and dataset as paper_results.csv names them, and our names for that dataset."""

    paper: str
    model: str
    dataset: str
    tasks: tuple[str, ...]
    # Other tasks of ours that these numbers suit better than the paper's headline ones.
    similar: tuple[str, ...] = ()

    def value(self, method: str | None, metric: str) -> float:
        """The published number, or NaN if the paper gives none."""
        return _published().get((self.paper, self.model, self.dataset, method, metric), math.nan)

    def has_model(self, case: Case) -> bool:
        return case.model.lower() in _HUB_IDS.get(self.model, ())

    def is_that_of(self, case: Case) -> bool:
        return self.has_model(case) and case.task in self.tasks and case.split == "test"

    def __str__(self) -> str:
        return f"{self.model} on {self.dataset}"


def nearest(settings: Sequence[Setting], case: Case) -> Setting:
    """The setting with this case's data, then with its model; failing both, the first."""
    return max(settings, key=lambda s: (case.task in s.tasks + s.similar, s.has_model(case)))


@cache
def _published() -> dict[tuple[str | None, ...], float]:
    text = (files("thinktwice.report") / "paper_results.csv").read_text(encoding="utf-8")
    key = ("paper", "model", "dataset", "method", "metric")
    rows = csv.DictReader(text.splitlines())
    return {tuple(row[field] for field in key): float(row["value"]) for row in rows}
