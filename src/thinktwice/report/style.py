"""The one look of every figure."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib.figure import Figure
from PIL import Image

INK, MUTED, NEUTRAL = "#1f2933", "#616e7c", "#7b93ab"
_COLOURBLIND = sns.color_palette("colorblind").as_hex()
PALETTE = [_COLOURBLIND[index] for index in (0, 1, 2, 4, 3, 9, 5, 7, 6, 8)]
# Shapes repeat what colours say, for readers and printers that cannot tell them apart.
MARKERS = "os^DvPX"
DPI = 130


class ReportFigure(Figure):
    """Shows itself in a notebook, though pyplot does not manage it."""

    def _repr_png_(self) -> bytes:
        return compact(self)


@contextmanager
def styled() -> Iterator[None]:
    """Apply the style without changing the caller's own matplotlib settings."""
    settings: dict[Any, Any] = {
        **sns.axes_style("whitegrid"),
        **sns.plotting_context("paper", font_scale=1.1),
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
        **{f"axes.spines.{side}": False for side in ("top", "right")},
        "font.family": "DejaVu Sans",
        "grid.color": "#e8ebef",
        "legend.frameon": False,
        "legend.fontsize": 9,
        "text.usetex": False,
        "text.parse_math": True,
        "savefig.bbox": None,
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def plain(text: object, width: int = 48) -> str:
    """A label on one line, which matplotlib will not read as mathematics."""
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return (line if len(line) <= width else line[: width - 1] + "…").replace("$", r"\$")


def render(figure: Figure, kind: str) -> bytes:
    """The figure as "png" or "pdf", without a date, so that a rebuild changes no file."""
    buffer = io.BytesIO()
    with styled():
        metadata = {"CreationDate": None} if kind == "pdf" else None
        figure.savefig(buffer, format=kind, dpi=DPI, metadata=metadata)
    return buffer.getvalue()


def compact(figure: Figure) -> bytes:
    """A PNG with a palette: a third of the size, for notebooks and pages that live in git."""
    buffer = io.BytesIO()
    image = Image.open(io.BytesIO(render(figure, "png"))).convert("RGB")
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(buffer, "png")
    return buffer.getvalue()


def new_figure(width: float, height: float, title: str, notes: Sequence[str]) -> Figure:
    figure = ReportFigure(figsize=(width, height), dpi=DPI)
    left, subtitle = 0.12 / width, " · ".join(notes)
    figure.text(left, 1 - 0.27 / height, plain(title, 90), size=12.5, weight="bold")
    figure.text(left, 1 - 0.49 / height, plain(subtitle, int(width * 15)), size=9, color=MUTED)
    return figure
