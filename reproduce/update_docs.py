"""Rewrite the results and figures in the README and the docs from the recorded runs.

A page marks each place with `<!-- KIND ARGUMENTS -->` and `<!-- end -->`. The kinds are the
functions in `BLOCKS`.
"""

import functools
import json
import math
import re
import shlex
from fnmatch import fnmatch
from pathlib import Path

from thinktwice.report import formats
from thinktwice.report.api import draw_figures
from thinktwice.report.contents import Contents
from thinktwice.report.style import compact
from thinktwice.runs import RunFolder

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "reproduce/results"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIGURE = re.compile(r"\]\((?:docs/)?figures/(\w+)/([\w-]+)\.png\)")


@functools.cache
def contents(run: str) -> Contents:
    return Contents(RunFolder(RESULTS / run))


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def ledger(run: str, which: str) -> str:
    """A chapter's rows of the ledger, or with `headlines` the primary ones of every chapter."""
    rows = [
        [
            f"`{row.claim.name}`" + " ★" * (row.primary and which != "headlines"),
            row.label,
            row.claim.unit.phrase(row.interval).replace("95% interval ", "") * bool(row.interval.n),
            "" if math.isnan(row.paper) else row.claim.unit.number(row.paper),
            row.verdict,
        ]
        for row in contents(run).findings
        if (row.primary and row.claim.headline and which == "headlines")
        or row.study.experiment == which
    ]
    header = ["claim", "model and task", "ours (95% interval)", "the paper's", "verdict"]
    return markdown(header, rows)


def table(run: str, pattern: str, *columns: str) -> str:
    """Some columns of the tables whose names match, stacked. `case` says whose each row is."""
    import pandas as pd

    frames = [
        made.frame.assign(case=section.case.label)
        for section in contents(run).sections
        if fnmatch(section.slug, pattern.rpartition("/")[0])
        for made in section.tables
        if made.name == f"{section.slug}-{pattern.rpartition('/')[2]}"
    ]
    frame = pd.concat(frames)
    shown = [name + end for name in columns for end in ("", "_low", "_high") if name + end in frame]
    if missing := set(columns) - set(shown):
        raise SystemExit(f"{pattern} has no column {min(missing)}. It has: {', '.join(frame)}.")
    return formats.to_markdown(frame[shown], "").strip()


def commands() -> str:
    """A column for each machine, which is named by its default precision."""
    machines = json.loads((ROOT / "benchmarks/results/commands.json").read_bytes())
    rows = []
    for name in max(machines.values(), key=len):
        runs = [timed.get(name) for timed in machines.values()]
        times = [f"{run['seconds']:.1f} s" if run else "not timed" for run in runs]
        peak = max(run["peak_memory_gb"] for run in runs if run)
        rows.append([f"`thinktwice` {name}", *times, f"{peak:.1f} GB"])
    return markdown(["command", *machines, "peak memory"], rows)


BLOCKS = {"ledger": ledger, "table": table, "commands": commands}


def updated(page: Path) -> str:
    def block(marked: re.Match[str]) -> str:
        made = BLOCKS[marked["kind"]](*shlex.split(marked["arguments"]))
        return f"{marked['start']}\n\n{made}\n\n<!-- end -->"

    start = rf"(?P<start><!-- (?P<kind>{'|'.join(BLOCKS)}) (?P<arguments>[^\n]*?)-->)"
    return re.sub(f"{start}.*?<!-- end -->", block, page.read_text(encoding="utf-8"), flags=re.S)


def figures_shown() -> set[tuple[str, str]]:
    """The run and the name of each figure that a page links to as `figures/RUN/NAME.png`."""
    return {found for page in PAGES for found in FIGURE.findall(page.read_text(encoding="utf-8"))}


def figure(run: str, name: str) -> bytes:
    """The figure that `thinktwice report` writes under this name, in fewer colours."""
    ((_, drawn),) = draw_figures(contents(run), [name])
    return compact(drawn)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(updated(page), encoding="utf-8")
    for run, name in figures_shown():
        path = ROOT / f"docs/figures/{run}/{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(figure(run, name))
