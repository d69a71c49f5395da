"""Rewrite the table in docs/performance.md from the results: `python -m benchmarks.speed.table`."""

from benchmarks.speed.results import RESULTS, ROOT, Row, read_results
from benchmarks.speed.workloads import OURS, WORKLOADS, Workload

PAGE = ROOT / "docs" / "performance.md"
START, END = "<!-- speed:start -->", "<!-- speed:end -->"
COLUMNS = ["Work", "Engine", "Ran", "Speed", "Ours is", "Target", "Peak memory", "Start-up"]


def render(cells: dict[str, Row]) -> str:
    lines = [COLUMNS, ["---"] * len(COLUMNS)]
    for name, workload in WORKLOADS.items():
        rows = {e: cells[f"{name}:{e}"] for e in workload.engines if f"{name}:{e}" in cells}
        for number, (engine, row) in enumerate(rows.items()):
            title = "" if number else _title(workload, row)
            lines.append([title, _engine(engine, row), *_figures(workload, engine, rows)])
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    machines = sorted({_machine(row) for row in cells.values()})
    notes = [_start_up(cells), _growth(cells), f"Measured on {'; '.join(machines)}."]
    return "\n\n".join(filter(None, [table, *notes]))


def rewrite(page: str, cells: dict[str, Row]) -> str:
    before, _, rest = page.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise ValueError(f"The page needs {START} and then {END}.")
    return f"{before}{START}\n{render(cells)}\n{END}{after}"


def _title(workload: Workload, row: Row) -> str:
    size = row["size"]
    shape = f"{size['questions']} × {size['samples']}"
    detail = {
        "sample": f"{shape} × up to {size['max_tokens']} tokens",
        "judge": f"{shape} answers",
        "prefer": f"{size['questions'] // size['steps']} pairs a step",
        "reinforce": f"{size['questions'] // size['steps']} × {size['samples']} a step, "
        f"up to {size['max_tokens']} tokens",
    }[workload.kind]
    return f"{workload.title}: {detail}" + (f", {size['shots']}-shot" if size["shots"] else "")


def _engine(engine: str, row: Row) -> str:
    precision = row["options"].get("precision")
    return (f"**{engine}**" if engine == OURS else engine) + (
        f" ({precision})" if precision else ""
    )


def _figures(workload: Workload, engine: str, rows: dict[str, Row]) -> list[str]:
    row, ours = rows[engine], rows.get(OURS)
    if "error" in row:
        return ["", "failed: " + row["error"].replace("|", "\\|"), "", "", "", ""]
    ran = f"{row['work'][row['unit']]:,} {row['unit']}"
    if row["questions_run"] < row["size"]["questions"]:
        ran += f" ({row['questions_run']} of {row['size']['questions']} questions)"
    compared = engine != OURS and _comparable(ours, row)
    return [
        ran,
        f"{_number(row['rate'])} {row['unit']}/s",
        f"{_number(rows[OURS]['rate'] / row['rate'])}×" if compared else "",
        _targets(workload, engine, rows) if compared else "",
        f"{row['peak_memory_gb']:.1f} GB",
        f"{row['startup_seconds']:.1f} s",
    ]


def _targets(workload: Workload, engine: str, rows: dict[str, Row]) -> str:
    """A target against several peers is shown beside the fastest of them."""
    ours, row, verdicts = rows[OURS], rows[engine], []
    for peers, target in workload.targets.items():
        rates = {p: rows[p]["rate"] for p in peers if _comparable(ours, rows.get(p))}
        if engine in rates and rates[engine] == max(rates.values()):
            verdict = _verdict(f"{target:g}×", ours["rate"] >= target * row["rate"])
            absent = [peer for peer in peers if peer not in rates]
            verdicts.append(verdict + (f" (without {', '.join(absent)})" if absent else ""))
    if limit := workload.memory_target:
        share = ours["peak_memory_gb"] / row["peak_memory_gb"]
        verdicts.append(_verdict(f"{limit:.0%} of the memory", share <= limit) + f" ({share:.0%})")
    return "; ".join(verdicts)


def _start_up(cells: dict[str, Row]) -> str:
    ours, peer = cells.get(f"one-prompt:{OURS}", {}), cells.get("one-prompt:generate", {})
    if not _comparable(ours, peer):
        return ""
    return (
        f"From starting Python to a first answer takes {ours['startup_seconds']:.1f} s, against "
        f"{peer['startup_seconds']:.1f} s with `generate`."
    )


def _growth(cells: dict[str, Row]) -> str:
    few, many = (cells.get(f"prompts-{times}:{OURS}", {}) for times in ("1x", "10x"))
    if not _comparable(few, many, ("model", "dtype", "hardware")):
        return ""
    return (
        f"{many['questions_run'] / few['questions_run']:g} times the prompts take "
        f"{many['seconds'] / few['seconds']:.1f} times as long, in "
        f"{many['peak_memory_gb'] / few['peak_memory_gb']:.2f} times the memory."
    )


def _comparable(
    a: Row | None, b: Row | None, same: tuple[str, ...] = ("model", "dtype", "hardware", "size")
) -> bool:
    """Rows merge in from many runs, and only like may be divided by like."""
    if not a or not b or "error" in a or "error" in b:
        return False
    return all(a[name] == b[name] for name in same)


def _machine(row: Row) -> str:
    hardware = row["hardware"]
    processor = f"{hardware['cpu']} ({hardware['cpu_instructions']})"
    return f"{processor} with {hardware['threads']} threads in {row['dtype']}"


def _verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else 'missed'}"


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


if __name__ == "__main__":
    for path in (RESULTS, PAGE):
        if not path.exists():
            raise SystemExit(f"{path.relative_to(ROOT)} does not exist.")
    text = rewrite(PAGE.read_text(encoding="utf-8"), read_results(RESULTS)["cells"])
    PAGE.write_text(text, encoding="utf-8")
