"""Rewrite the table of memory and time in docs/scaling.md from the profiles' forecast."""

import re
from pathlib import Path

from thinktwice.experiments import forecast
from thinktwice.experiments.profile import load_profile

PAGE = Path(__file__).parents[1] / "docs/scaling.md"


def table() -> str:
    lines = ["| profile | hardware | chapter | hours | GB a GPU |", "|---" * 5 + "|"]
    for name in forecast.INTENDED:
        profile = load_profile(name)
        machine = forecast.intended(profile)
        for chapter, cases in profile.experiments.items():
            minutes, memory = forecast.total([*cases.values()], machine)
            figures = f"{float(f'{minutes / 60:.2g}'):g} (estimated) | {memory:.0f} (estimated)"
            lines.append(f"| `{name}` | {machine.name} | {chapter} | {figures} |")
    return "\n".join(lines)


def updated() -> str:
    block = r"(?<=<!-- forecast -->\n).*?(?=<!-- end -->)"
    return re.sub(block, f"\n{table()}\n\n", PAGE.read_text(encoding="utf-8"), flags=re.S)


if __name__ == "__main__":
    PAGE.write_text(updated(), encoding="utf-8")
