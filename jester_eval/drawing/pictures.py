"""Drawing what models have to show. A run keeps each picture as PNG, and as JSON from which it is drawn again."""

import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imread

from jester_eval.common.text import one_line
from jester_eval.drawing.plot import BLUE, ORANGE, Plot, new_figure, styled
from jester_eval.models.pictures import Curve, HeatMap, Picture, WordLists
from jester_eval.runs.result import Result

_KINDS = {kind.__name__: kind for kind in get_args(Picture)}
_MOST_TICKS = 16
_TICK_CHARACTERS = 12


def draw_all(pictures: list[Picture]) -> dict[str, bytes]:
    """Draw each picture, and return its PNG and JSON files by name."""
    files = {}
    for picture in pictures:
        stem = re.sub(r"\W+", "_", picture.title.lower())
        with styled():
            plot = draw(picture)
            plot.figure.suptitle(picture.title)
        values = {"kind": type(picture).__name__} | asdict(picture)
        files[f"{stem}.png"] = plot.image("png")
        files[f"{stem}.png.json"] = json.dumps(values, default=_as_lists, ensure_ascii=False).encode(errors="replace")
    return files


def stored_pictures(run: Result) -> Iterator[Picture | Plot]:
    """Yield a run's pictures. Release 0.1.0 kept only the PNG files, so each of those comes as a finished Plot."""
    for name in run.record.pictures:
        if name.endswith(".json"):
            values = json.loads(run.picture(name))
            yield _KINDS[values.pop("kind")](**values)
        elif f"{name}.json" not in run.record.pictures:
            pixels = imread(io.BytesIO(run.picture(name)))
            figure = new_figure()
            figure.set_figheight(figure.get_figwidth() * pixels.shape[0] / pixels.shape[1])
            axes = figure.subplots()
            axes.imshow(pixels, interpolation="none")
            axes.set_axis_off()
            yield Plot(Path(name).stem.replace("_", " ").capitalize(), "", figure)


def draw(picture: Picture) -> Plot:
    """Draw a picture of any kind."""
    figure = new_figure(4.2 if isinstance(picture, HeatMap) else 3.4)
    match picture:
        case Curve():
            _curve(figure, picture)
        case HeatMap():
            _heat_map(figure, picture)
        case WordLists():
            _word_lists(figure, picture)
    return Plot(picture.title, picture.caption, figure)


def _as_lists(values: np.ndarray) -> Any:
    """Turn an array into lists, with None for NaN, which JSON lacks."""
    return np.where(np.isfinite(values), np.asarray(values.round(5), object), np.array(None)).tolist()


def _curve(figure: Figure, curve: Curve) -> None:
    axes = figure.subplots()
    axes.plot(np.arange(1, len(curve.values) + 1), np.array(curve.values, float), color=BLUE)
    for row, (label, position) in enumerate(curve.marks.items()):
        axes.axvline(position, color=ORANGE, linestyle="--", linewidth=1, ymax=0.98 - 0.12 * row)
        text = f" {label}: {curve.x_label} {position}"
        axes.text(position, 0.93 - 0.12 * row, text, transform=axes.get_xaxis_transform())
    axes.locator_params("x", integer=True)
    axes.set(xlabel=curve.x_label, ylabel=curve.y_label, ylim=(0, None))


def _heat_map(figure: Figure, heat_map: HeatMap) -> None:
    row = figure.subplots(1, len(heat_map.panels), sharey=True, squeeze=False)[0]
    for axes, (caption, matrix) in zip(row, heat_map.panels.items(), strict=True):
        image = axes.imshow(np.array(matrix, float), aspect="auto", interpolation="nearest", clim=heat_map.limits)
        axes.set(title=caption, xlabel=heat_map.column_label)
        if heat_map.column_ids:
            axes.set_xticks(*_ticks(heat_map.column_ids, _MOST_TICKS // len(row)), rotation=90)
    if heat_map.row_ids:
        row[0].set_yticks(*_ticks(heat_map.row_ids, _MOST_TICKS))
    row[0].set_ylabel(heat_map.row_label)
    figure.colorbar(image, ax=row)


def _ticks(ids: list[str], most: int) -> tuple[range, list[str]]:
    positions = range(0, len(ids), math.ceil(len(ids) / most))
    texts = [one_line(ids[position]) for position in positions]
    return positions, [text if len(text) <= _TICK_CHARACTERS else f"{text[:_TICK_CHARACTERS]}…" for text in texts]


def _word_lists(figure: Figure, picture: WordLists) -> None:
    figure.set_figheight(0.6 + 0.18 * len(picture.lists))
    axes = figure.subplots()
    for row, (name, words) in enumerate(picture.lists.items()):
        axes.text(0, row, name, color=BLUE, va="center")
        axes.text(0.18, row, ", ".join(words), va="center", clip_on=True)
    axes.set(ylim=(len(picture.lists) - 0.5, -0.5))
    axes.set_axis_off()
