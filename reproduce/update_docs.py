"""Rewrite the tables of results in the README and the docs from the recorded runs."""

import json
import math
import re
from pathlib import Path

from thinktwice.report import tables
from thinktwice.report.contents import Contents
from thinktwice.runs import RunFolder

ROOT = Path(__file__).parents[1]
QUICK = ROOT / "reproduce/results/quick"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def claims() -> str:
    rows = [
        [
            f"`{row.claim.name}`",
            row.label,
            row.claim.unit.phrase(row.interval).replace("95% interval ", ""),
            "" if math.isnan(row.paper) else row.claim.unit.number(row.paper),
            row.verdict,
        ]
        for row in Contents(RunFolder(QUICK)).findings
        if row.primary
    ]
    return markdown(
        ["claim", "model and task", "ours (95% interval)", "the paper's", "verdict"], rows
    )


def s2a_forms() -> str:
    frame = tables(QUICK, "s2a")["s2a-s2a-forms"]
    arms = ["baseline", "oracle", "s2a"]
    rows = [
        [
            form,
            str(group["n"].max()),
            *(f"{x:.1f}%" for x in group.set_index("arm")["right_pct"][arms]),
        ]
        for form, group in frame.groupby("form")
    ]
    return markdown(["accuracy when the prompt", "n", *arms], rows)


def commands() -> str:
    timed = json.loads((ROOT / "benchmarks/results/commands.json").read_bytes())
    rows = [
        [f"`thinktwice` {name}", f"{row['seconds']:.1f} s", f"{row['peak_memory_gb']:.1f} GB"]
        for name, row in timed.items()
    ]
    stages = sum(stage["seconds"] for stage in RunFolder(QUICK).manifest["stages"].values())
    rows.append(["The stages of the recorded quick run, from its manifest", f"{stages:.0f} s", ""])
    return markdown(["command", "time", "peak memory"], rows)


BLOCKS = {
    "README.md": {"claims": claims},
    "docs/methods.md": {"s2a-forms": s2a_forms},
    "docs/performance.md": {"commands": commands},
}


def updated(page: str) -> str:
    text = (ROOT / page).read_text(encoding="utf-8")
    for name, make in BLOCKS[page].items():
        before, _, after = re.split(
            f"(<!-- {name}:start -->.*<!-- {name}:end -->)", text, flags=re.S
        )
        text = f"{before}<!-- {name}:start -->\n{make()}\n<!-- {name}:end -->{after}"
    return text


if __name__ == "__main__":
    for page in BLOCKS:
        (ROOT / page).write_text(updated(page), encoding="utf-8")
