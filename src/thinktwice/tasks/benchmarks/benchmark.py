"""Assemble a benchmark's sources into a task whose splits do not overlap."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import Kind
from thinktwice.tasks.benchmarks.sources import HubFile, HubSplits, PublicFile
from thinktwice.tasks.hub import Row
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import Parts, partition, question_key, shuffled, without_overlap
from thinktwice.tasks.task import Task, with_ids


def _by_hash(problems: list[Problem]) -> Parts:
    # A large test share, so that a set of 2,000 questions can still support a claim.
    return partition(problems, {"train": 0.6, "dev": 0.1, "test": 0.3})


@dataclass(frozen=True)
class Benchmark:
    """`files` and `hub` map a split to its sources. One named "all" is cut up by `divide`."""

    kind: Kind
    read: Callable[[list[Row]], Iterable[Problem]]
    files: Mapping[str, Sequence[PublicFile]]
    hub: Mapping[str, Sequence[HubSplits | HubFile]] = field(default_factory=dict)
    divide: Callable[[list[Problem]], Parts] = _by_hash
    instruction: str | None = None

    @property
    def hub_id(self) -> str | None:
        """The Hub dataset that holds its test questions."""
        sources = self.hub.get("test") or self.hub.get("all")
        return sources[0].repo if sources else None

    def load(self, name: str, from_hub: bool = False) -> Task:
        if from_hub and not self.hub:
            raise ThinktwiceError(f"No Hub copy of {name!r} is known. Load it as {name!r}.")
        checksums: dict[str, str] = {}
        parts = {
            split: self._problems(name, split, from_hub, checksums)
            for split in (self.hub if from_hub else self.files)
        }
        if "all" in parts:
            parts = self.divide(parts["all"])
            parts["all"] = [problem for part in parts.values() for problem in part]
        else:
            parts = without_overlap(parts)
        splits = {split: shuffled(part) for split, part in parts.items() if part}
        return Task(name, self.kind, splits, checksums=checksums, instruction=self.instruction)

    def _problems(
        self, name: str, split: str, from_hub: bool, checksums: dict[str, str]
    ) -> list[Problem]:
        files = self.files.get(split, ())
        pinned = not from_hub and all(file.url or file.on_disk() for file in files)
        rows: list[Row] = []
        for source in files if pinned else self.hub[split]:
            try:
                fetched, checksum = source.fetch()
            except ThinktwiceError as error:
                raise ThinktwiceError(f"{error} {self._advice(name, from_hub)}") from error
            rows += fetched
            checksums |= checksum
        try:
            # Sorted, so that which of two copies is kept does not depend on the source's order.
            problems = sorted(self.read(rows), key=lambda p: (p.question, str(p.answer), p.id))
        except (LookupError, TypeError, ValueError) as error:
            raise ThinktwiceError(
                f"The rows of {name!r} are not in the expected schema ({error!r})."
            ) from error
        if split != "test":  # A publisher's test split stays whole, to be comparable.
            problems = list({question_key(p.question): p for p in problems}.values())
        return with_ids(problems)

    def _advice(self, name: str, from_hub: bool) -> str:
        if from_hub:
            return f"The task {name!r} reads pinned files instead."
        paths = dict.fromkeys(file.path for files in self.files.values() for file in files)
        other = f", or load 'hub:{name}'" if self.hub else ""
        return f"To get {name!r}, set THINKTWICE_DATA to a folder with {', '.join(paths)}{other}."
