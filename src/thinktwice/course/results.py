"""A chapter's recorded results, beside the paper's."""

import functools
import math
from pathlib import Path

import pandas as pd
from IPython.display import display

from thinktwice import report
from thinktwice.course import views
from thinktwice.report.api import draw_figures
from thinktwice.report.case import Case
from thinktwice.report.claims import Finding
from thinktwice.report.contents import Contents
from thinktwice.report.study import Table
from thinktwice.runs import RunFolder

_IN_A_WHEEL = Path(__file__).with_name("recorded")
RECORDED = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _IN_A_WHEEL.parents[3] / "reproduce/results/cpu"


def show_results(folder: str | Path, chapter: str) -> None:
    """Its rows of the ledger, then its figures and tables."""
    run = RunFolder(folder)
    contents = Contents(run, chapter)
    stages = run.manifest["stages"].items()
    seconds = sum(stage["seconds"] for name, stage in stages if name.startswith(f"{chapter}/"))
    caption = f"The {run.settings['profile']} profile's {chapter} run, which took {seconds:.0f} s."
    if contents.is_smoke:
        caption += " This profile checks the wiring and claims nothing."
    display(views.table(pd.DataFrame(map(_ledger_row, contents.findings)), caption, "recorded"))
    for figure in report.figures(folder, chapter).values():
        display(figure)
    for section in contents.sections:
        for table in section.tables:
            _show_table(section.case, table)


def show_recorded(chapter: str, *names: str) -> None:
    """Tables and figures of the recorded cpu run, each named as `case/output`."""
    sections = {section.case.name: section for section in _recorded(chapter).sections}
    for case, output in (name.split("/") for name in names):
        section = sections[case]
        slug = f"{section.slug}-{output}"
        for table in (table for table in section.tables if table.name == slug):
            _show_table(section.case, table)
        for _, figure in draw_figures(_recorded(chapter), {slug}, ["recorded"]):
            display(figure)


def show_recorded_claims(chapter: str | None = None) -> None:
    """The headline claims of the recorded cpu run: one chapter's, or all."""
    rows = [row for row in _recorded(chapter).findings if row.primary and row.claim.headline]
    frame = pd.DataFrame(_ledger_row(row) | {"claim": row.claim.statement} for row in rows)
    display(views.table(frame, "The cpu profile.", "recorded"))


def _show_table(case: Case, table: Table) -> None:
    display(views.table(table.frame, f"Results of {case.label}. {table.caption}", "recorded"))


@functools.cache
def _recorded(chapter: str | None) -> Contents:
    return Contents(RunFolder(RECORDED), chapter)


def _ledger_row(finding: Finding) -> dict[str, str]:
    claim, published = finding.claim, not math.isnan(finding.paper)
    return {
        "claim": f"{claim.statement} ({claim.name})",
        "on": finding.label,
        "ours": claim.unit.phrase(finding.interval) if finding.interval.n else "",
        "the paper's": f"{claim.unit.number(finding.paper)}, {finding.source}" if published else "",
        "verdict": finding.verdict,
    }
