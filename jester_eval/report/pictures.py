"""Drawing what models have to show."""

import re

import numpy as np
from matplotlib.figure import Figure

from jester_eval.models.pictures import Curve, HeatMap, Picture, WordLists
from jester_eval.report.drawing import BLUE, ORANGE, png, styled


def draw_all(pictures: list[Picture]) -> dict[str, bytes]:
    """PNG files by name."""
    with styled():
        return {re.sub(r"\W+", "_", picture.title.lower()) + ".png": png(_draw(picture)) for picture in pictures}


def _draw(picture: Picture) -> Figure:
    figure = Figure((5.4, 3.8))
    figure.suptitle(picture.title)
    match picture:
        case Curve():
            _curve(figure, picture)
        case HeatMap():
            _heat_map(figure, picture)
        case WordLists():
            _word_lists(figure, picture)
    return figure


def _curve(figure: Figure, curve: Curve) -> None:
    axes = figure.subplots()
    axes.plot(np.arange(1, len(curve.values) + 1), curve.values, color=BLUE)
    for row, (label, position) in enumerate(curve.marks.items()):
        axes.axvline(position, color=ORANGE, linestyle="--", linewidth=1, ymax=0.98 - 0.12 * row)
        text = f" {label}: {curve.x_label} {position}"
        axes.text(position, 0.93 - 0.12 * row, text, transform=axes.get_xaxis_transform(), fontsize=8)
    axes.set(xlabel=curve.x_label, ylabel=curve.y_label, ylim=(0, None))


def _heat_map(figure: Figure, heat_map: HeatMap) -> None:
    row = figure.subplots(1, len(heat_map.panels), sharey=True, squeeze=False)[0]
    for axes, (caption, matrix) in zip(row, heat_map.panels.items(), strict=True):
        image = axes.imshow(matrix, aspect="auto", interpolation="nearest", clim=heat_map.limits)
        axes.set(title=caption, xlabel=heat_map.column_label)
    row[0].set_ylabel(heat_map.row_label)
    figure.colorbar(image, ax=row)


def _word_lists(figure: Figure, picture: WordLists) -> None:
    figure.set_figheight(0.6 + 0.14 * len(picture.lists))
    axes = figure.subplots()
    for row, (name, words) in enumerate(picture.lists.items()):
        axes.text(0, row, name, color=BLUE, va="center", fontsize=8)
        axes.text(0.13, row, ", ".join(words), va="center", fontsize=8, clip_on=True)
    axes.set(ylim=(len(picture.lists) - 0.5, -0.5))
    axes.set_axis_off()
