"""Line plots, with a legend that fits below them."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from jester_eval.common.text import one_line
from jester_eval.drawing.plot import HEIGHT, Plot, new_figure
from jester_eval.report.tables import some

MOST_LINES = 20
_LEGEND_CHARACTERS = 76
_LEGEND_ROW_HEIGHT = 0.17

Lines = dict[str, tuple[Sequence[Any], Sequence[float]]]
"""By label, the values of x and of y. The best come first."""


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
