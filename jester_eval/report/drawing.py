"""Line plots in which each model keeps its colour, with a legend that fits below them."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from jester_eval.common.text import name_some, one_line
from jester_eval.drawing.plot import HEIGHT, Plot, new_figure

MOST_LINES = 20
_LEGEND_CHARACTERS = 56
_LEGEND_ROW_HEIGHT = 0.21
_COLOURS = [
    *(colormaps["tab10"](n) for n in range(10)),
    *("#000000", "#e6ab02", "#e7298a", "#00796b", "#393b79", "#7fd13b", "#fa8072", "#7b4173", "#637939", "#9ecae1"),
]
_MARKERS = "os^DvPX*<>"
_DASHES = ("-", "--", ":")

Lines = dict[str, tuple[Sequence[Any], Sequence[float]]]
"""The x values and the y values of each line, by its label. The best come first."""


def model_of(label: str) -> str:
    """Return the model's name from a label such as "svd rank=5"."""
    return label.split(" ")[0]


def wrapped(label: str, width: int) -> str:
    """Break a label into lines of at most `width` characters."""
    return textwrap.fill(one_line(label), width, break_on_hyphens=False)


def line_plot(
    title: str, caption: str, lines: Lines, axis_labels: tuple[str, str], order: Sequence[str], dots: Sequence[str] = ()
) -> tuple[Plot, Axes]:
    """Draw a line for each label, or only points for the labels in `dots`. The caption names any that do not fit.

    `order` holds the labels of the whole report. A model's colour is set by its place among them, so that it is the
    same in every plot. Lines of one model differ in their markers and dashes.
    """
    labels, left_out = list(lines)[:MOST_LINES], list(lines)[MOST_LINES:]
    texts = [wrapped(label, _LEGEND_CHARACTERS) for label in labels]
    columns = max(1, min(3, _LEGEND_CHARACTERS // (max(map(len, texts)) + 5)))
    rows = math.ceil(sum(text.count("\n") + 1 for text in texts) / columns)
    figure = new_figure(HEIGHT + _LEGEND_ROW_HEIGHT * rows)
    axes, handles = figure.subplots(), []
    models = list(dict.fromkeys(map(model_of, [*order, *labels])))
    lines_in_colour = Counter[int]()
    for label in labels:
        colour = models.index(model_of(label)) % len(_COLOURS)
        variant = lines_in_colour[colour]
        lines_in_colour[colour] += 1
        dashes = "" if label in dots else _DASHES[variant % len(_DASHES)]
        marker = _MARKERS[variant % len(_MARKERS)]
        handles += axes.plot(*lines[label], marker=marker, ms=4, lw=1.2, ls=dashes, color=_COLOURS[colour])
    axes.set(xlabel=axis_labels[0], ylabel=axis_labels[1])
    axes.grid()
    figure.legend(handles, texts, loc="outside lower center", ncols=columns)
    if left_out:
        caption += f" There is no room for {name_some(left_out)}."
    return Plot(title, caption, figure), axes


def log_x(axes: Axes) -> None:
    """Give the x axis a logarithmic scale, labelled with plain numbers."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    if high < 100 * low:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
