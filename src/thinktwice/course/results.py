"""A chapter's recorded results, beside the paper's."""

import math
from pathlib import Path

import pandas as pd
from IPython.display import display

from thinktwice import report
from thinktwice.course import views
from thinktwice.report.claims import Finding
from thinktwice.report.contents import Contents
from thinktwice.runs import RunFolder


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
            display(views.table(table.frame, f"{section.case.label}. {table.caption}", "recorded"))


def _ledger_row(finding: Finding) -> dict[str, str]:
    claim, published = finding.claim, not math.isnan(finding.paper)
    return {
        "claim": f"{claim.statement} ({claim.name})",
        "on": finding.label,
        "ours": claim.unit.phrase(finding.interval) if finding.interval.n else "",
        "the paper's": f"{claim.unit.number(finding.paper)}, {finding.source}" if published else "",
        "verdict": finding.verdict,
    }
