"""What the command line and the notebooks ask of a run folder."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from thinktwice.errors import ThinktwiceError
from thinktwice.report import claims, formats, questions, summaries, user_summary
from thinktwice.report.case import Case
from thinktwice.report.charts import Chart, Curves, Histogram, Strips
from thinktwice.report.contents import Contents
from thinktwice.report.study import Table
from thinktwice.runs import RunFolder, atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SMOKE = "smoke profile: claims nothing"
_FIGURES_A_PROCESS = 16  # Fewer would not earn back its imports.


def ledger(run_dir: str | Path) -> pd.DataFrame:
    """The rows of claims.csv."""
    return claims.as_frame(Contents(RunFolder(run_dir)).findings)


def headlines(run_dir: str | Path, experiment: str | None = None) -> list[str]:
    """A line per primary claim; for `eval` and `train`, the lines of the summary."""
    return _headlines(Contents(RunFolder(run_dir), experiment))


def _headlines(contents: Contents) -> list[str]:
    if contents.is_users:
        return [line for part in contents.sections for line in user_summary.sentences(part.case)]
    suffix = f" [{_SMOKE}]" if contents.is_smoke else ""
    return [row.sentence() + suffix for row in contents.findings if row.primary]


def tables(run_dir: str | Path, experiment: str | None = None) -> dict[str, pd.DataFrame]:
    """The tables, by the names of their files."""
    return {table.name: table.frame for table in _tables(Contents(RunFolder(run_dir), experiment))}


def figures(run_dir: str | Path, experiment: str | None = None) -> dict[str, "Figure"]:
    """The figures, by the names of their files. The overview belongs to no one experiment."""
    return dict(draw_figures(Contents(RunFolder(run_dir), experiment)))


def build_report(run_dir: str | Path, out: str | Path | None = None) -> Path:
    """Write the report into `out`, by default the run folder, and return its index.html."""
    return build_and_summarise(run_dir, out)[0]


def build_and_summarise(
    run_dir: str | Path, out: str | Path | None = None
) -> tuple[Path, list[str]]:
    """`build_report` and `headlines`, from one reading of the records."""
    # Imported late, here and below: seaborn takes seconds, which headlines should not pay.
    from joblib import Parallel, cpu_count, delayed

    from thinktwice.report.page import MARK, render_page

    contents = Contents(RunFolder(run_dir))
    folder = Path(run_dir if out is None else out)
    index = folder / "index.html"
    if index.is_file() and MARK.encode() not in index.read_bytes():
        raise ThinktwiceError(f"{index} is not a thinktwice report. Use another --out folder.")

    if not contents.is_users:
        _write(folder / "claims.csv", formats.to_csv(claims.as_frame(contents.findings)))
    elif sheets := [questions.sheet(s.case) for s in contents.sections if len(s.case.results)]:
        # Without a byte-order mark, Excel reads UTF-8 as a legacy encoding.
        text = formats.to_csv(pd.concat(sheets), quote_text=True)
        _write(folder / "questions.csv", "\ufeff" + text)
    for table in _tables(contents):
        stem = folder / "tables" / table.name
        _write(stem.with_suffix(".csv"), formats.to_csv(table.frame))
        _write(stem.with_suffix(".md"), formats.to_markdown(table.frame, table.caption))
        _write(stem.with_suffix(".tex"), formats.to_latex(table.frame, table.caption))
    pngs, drawings = {}, dict(_drawings(contents))
    processes = max(1, min(cpu_count(), len(drawings) // _FIGURES_A_PROCESS))
    files = Parallel(processes)(map(delayed(_png_and_pdf), drawings.values()))
    for name, (png, pdf) in zip(drawings, files, strict=True):
        pngs[name] = png
        _write(folder / "figures" / f"{name}.png", png)
        _write(folder / "figures" / f"{name}.pdf", pdf)
    _write(index, render_page(contents, pngs))
    return index, _headlines(contents)


def _tables(contents: Contents) -> Iterator[Table]:
    """Each names its model and task, so that it can leave the report and still be understood."""
    note = f" ({_SMOKE})" if contents.is_smoke else ""
    if not contents.is_users and contents.experiment is None:
        yield Table("claims", f"The claims ledger.{note}", claims.as_frame(contents.findings))
    for index, section in enumerate(contents.sections):
        case, made = section.case, section.tables
        if contents.is_users and (lines := user_summary.lines(case)):
            name = f"{section.slug}-summary" if index else "summary"
            made = [user_summary.table(name, lines), *made]
        for table in made:
            frame = table.frame.copy()
            frame.insert(0, "task", case.task)
            frame.insert(0, "model", case.model)
            yield Table(table.name, f"Results of {case.label}. {table.caption}{note}", frame)


def draw_figures(
    contents: Contents, names: Container[str] | None = None, notes: Sequence[str] = ()
) -> Iterator[tuple[str, "Figure"]]:
    for name, drawing in _drawings(contents, notes):
        if names is None or name in names:
            yield name, drawing()


def _drawings(
    contents: Contents, notes: Sequence[str] = ()
) -> Iterator[tuple[str, Callable[[], "Figure"]]]:
    from thinktwice.report.drawing import draw
    from thinktwice.report.overview import draw_overview

    notes = [*notes, _SMOKE] if contents.is_smoke else [*notes]
    if not contents.is_users and contents.experiment is None:
        yield "overview", lambda: draw_overview(contents.findings, notes)
    for section in contents.sections:
        for chart in section.charts:
            yield chart.name, partial(draw, chart, [*notes, *_provenance(section.case, chart)])


def _png_and_pdf(drawing: Callable[[], "Figure"]) -> tuple[bytes, bytes]:
    from thinktwice.report.style import render

    figure = drawing()
    return render(figure, "png"), render(figure, "pdf")


def _provenance(case: Case, chart: Chart) -> list[str]:
    """What a figure rests on: the model, the task, n, and what its bars or bands mean."""
    training = all(isinstance(panel, Curves) and panel.dense for panel in chart.panels)
    rows = case.training if training else case.results
    seeds = rows["seed"].nunique() if "seed" in rows else 1
    if training:
        return [case.label, f"mean and range of {seeds} seeds" if seeds > 1 else "one seed"]
    if all(isinstance(panel, Strips) for panel in chart.panels):
        return [case.model_name, "single examples"]
    if all(isinstance(panel, Histogram) for panel in chart.panels):
        return [case.label, f"n = {rows['base'].nunique()} questions"]
    # Some arms see only a part of the questions.
    counted = [panel.data["n"] for panel in chart.panels if "n" in panel.data]
    sizes = [int(n) for column in counted for n in column.dropna()]
    if any(isinstance(panel, Curves) and panel.diagonal for panel in chart.panels):
        sizes = []  # Its points are bins of the questions.
    sizes = sizes or [summaries.accuracy_n(arm) for _, arm in summaries.groups(rows, ["arm"])]
    n = " to ".join(map(str, sorted({min(sizes), max(sizes)})))
    size = f"n = {n} questions" + (f", {seeds} seeds" if seeds > 1 else "")
    return [case.label, size, "95% intervals"]


def _write(path: Path, content: str | bytes) -> None:
    with atomic_write(path, "wb" if isinstance(content, bytes) else "w") as file:
        file.write(content)
