"""A plot with its caption, and the look that all plots share."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.common.text import one_line
from jester_eval.report.tables import some

FORMATS = ("pdf", "svg", "png")
BLUE, ORANGE, GREY, GREEN = "#1f63a8", "#d9730d", "#777777", "#2a8a4a"
WIDTH, HEIGHT = 5.4, 3.3
"""In inches, without a legend."""
MOST_LINES = 20
_LEGEND_CHARACTERS = 76
_LEGEND_ROW_HEIGHT = 0.17
_STYLE = {
    "text.parse_math": False,  # A $ in a user's name is a dollar sign.
    "svg.fonttype": "none",  # Text stays text, so the reader's fonts show any script.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.fontsize": 8,
}

Lines = dict[str, tuple[Sequence[Any], Sequence[float]]]
"""By label, the values of x and of y. The best come first."""


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    figure: Figure

    def image(self, image_format: str) -> bytes:
        require_format(image_format)
        buffer = io.BytesIO()
        with styled():
            self.figure.savefig(buffer, format=image_format, dpi=160)
        return buffer.getvalue()

    def save(self, path: str | Path) -> None:
        """As PDF, SVG or PNG, by the end of the name."""
        image = self.image(Path(path).suffix.lower().lstrip("."))
        with replacing(path) as scratch:
            scratch.write_bytes(image)

    def _repr_svg_(self) -> str:
        return self.image("svg").decode()


def require_format(image_format: str) -> None:
    if image_format not in FORMATS:
        raise UserError(f"A figure cannot be written as '{image_format}'. Choose from: {', '.join(FORMATS)}.")


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(height: float = HEIGHT) -> Figure:
    return Figure((WIDTH, height), layout="constrained")


def wrapped(label: str, width: int) -> str:
    return textwrap.fill(one_line(label), width, break_on_hyphens=False)


def line_plot(
    title: str, caption: str, lines: Lines, axis_labels: tuple[str, str], order: Sequence[str], dots: Sequence[str] = ()
) -> tuple[Plot, Axes]:
    """A label keeps the colour of its place in `order`. Those in `dots` get no line. The caption names any left out."""
    labels, left_out = list(lines)[:MOST_LINES], list(lines)[MOST_LINES:]
    texts = [wrapped(label, _LEGEND_CHARACTERS) for label in labels]
    columns = max(1, min(3, _LEGEND_CHARACTERS // (max(map(len, texts)) + 7)))
    rows = math.ceil(sum(text.count("\n") + 1 for text in texts) / columns)
    figure = new_figure(HEIGHT + _LEGEND_ROW_HEIGHT * rows)
    axes, handles = figure.subplots(), []
    keeps_colours = set(labels) <= set(order[:MOST_LINES])
    for position, label in enumerate(labels):
        shape, colour = divmod(order.index(label) if keeps_colours else position, 10)
        style = "" if label in dots else ("-", "--")[shape]
        handles += axes.plot(*lines[label], marker="os"[shape], ms=4, lw=1.2, ls=style, c=colormaps["tab10"](colour))
    axes.set(xlabel=axis_labels[0], ylabel=axis_labels[1])
    axes.grid()
    figure.legend(handles, texts, loc="outside lower center", ncols=columns)
    cut = f" There is no room for {some(left_out)}." if left_out else ""
    return Plot(title, caption + cut, figure), axes


def log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    if high < 100 * low:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
