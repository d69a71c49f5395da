"""Problems from a user's file or Hub dataset."""

from dataclasses import replace
from hashlib import file_digest
from pathlib import Path

from thinktwice.errors import ThinktwiceError
from thinktwice.grading import Kind
from thinktwice.tasks import hub
from thinktwice.tasks.kinds import infer_kind
from thinktwice.tasks.problem import Problem
from thinktwice.tasks.splits import shuffled, without_overlap
from thinktwice.tasks.task import Task
from thinktwice.tasks.userdata.columns import find_header
from thinktwice.tasks.userdata.formats import candidate_tables
from thinktwice.tasks.userdata.rows import read_rows
from thinktwice.tasks.userdata.table import check_size, from_records

_HUB_SPLITS = {"train": "train", "dev": "dev", "validation": "dev", "test": "test"}


def read_problems(
    path: str | Path, question_column: str | None = None, answer_column: str | None = None
) -> list[Problem]:
    """The questions of a CSV, TSV, JSON, JSONL, xlsx or Parquet file, in the file's order."""
    tables = candidate_tables(Path(path).expanduser())
    return read_rows(find_header(tables, question_column, answer_column))


def file_task(
    path: Path, kind: Kind | None, question_column: str | None, answer_column: str | None
) -> Task:
    problems = read_problems(path, question_column, answer_column)
    with path.open("rb") as file:
        checksums = {path.name: file_digest(file, "sha256").hexdigest()}
    return Task.from_problems(problems, path.stem, kind, checksums=checksums)


def hub_task(
    source: str, kind: Kind | None, question_column: str | None, answer_column: str | None
) -> Task:
    """A dataset with training and held-out splits keeps them. Any other is split like a file."""
    repo, _, config = source.partition(":")
    parts, checksums = {}, {}
    for split, dataset in hub.load_splits(repo, config or None).items():
        name = f"hf:{repo}/{config or 'default'}/{split}"
        check_size(name, dataset.data.nbytes, dataset.num_rows)
        rows = dataset.to_list()
        table = from_records(name, enumerate(rows, 1), "row")
        parts[split] = read_rows(find_header([table], question_column, answer_column))
        checksums[name] = hub.checksum(rows)

    if len(parts) == 1:
        (problems,) = parts.values()
        return Task.from_problems(problems, source, kind, checksums=checksums)
    ours = {_HUB_SPLITS[split]: part for split, part in parts.items() if split in _HUB_SPLITS}
    if "test" not in ours:
        if "dev" not in ours:
            raise ThinktwiceError(f"{source} has no test or validation split: {', '.join(parts)}.")
        ours["test"] = ours.pop("dev")
    # A dataset may number each split from zero.
    ours = without_overlap(
        {
            split: [replace(p, id=f"{split}-{p.id}", base=f"{split}-{p.base}") for p in part]
            for split, part in ours.items()
        }
    )
    everything = [problem for part in ours.values() for problem in part]
    splits = {split: shuffled(part) for split, part in ours.items() if part}
    splits["all"] = shuffled(everything)
    return Task(source, kind or infer_kind(everything), splits, checksums=checksums)
