"""Plots of the metric against a swept setting: a model's parameter, or the number of ratings that a test user gives."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jester_eval.common.settings import TARGET
from jester_eval.common.text import name_some, sentences
from jester_eval.drawing.plot import Plot
from jester_eval.evaluation.metrics import Metric
from jester_eval.report.columns import shared_labels
from jester_eval.report.drawing import Lines, line_plot, log_x, model_of, wrapped
from jester_eval.runs.labels import short
from jester_eval.runs.record import BASELINES
from jester_eval.runs.result import Result
from jester_eval.study.baselines import BaselineResult
from jester_eval.study.ranking import Ranking

_MOST_TICKS = 10
_TICK_GAP = 0.05
"""The share of an axis that two labelled ticks need between them."""

Curves = dict[str, list[tuple[Any, float]]]
"""The points of each line, by its label. A point is a value of the setting and the metric's value there."""


def parameter_plots(board: Ranking, order: Sequence[str]) -> Iterator[Plot]:
    """Yield a plot for each model parameter that was swept, with the simple baselines of lists as flat lines."""
    keys = dict.fromkeys(key for result in board.results for key in result.record.model_config)
    for key in (key for key in keys if key not in (TARGET, "name", "seed")):
        curves, dots, left_out = _parameter_curves(board, key)
        if not curves:
            continue
        steps = {step for points in curves.values() for step, _ in points}
        flat = {
            entry.label: [(step, entry.result.metrics[board.metric.name]) for step in steps]
            for entry in board.rows
            if model_of(entry.label) in BASELINES and key not in entry.result.record.model_config
        }
        caption = sentences(
            f"Along a line, only {key} changes.",
            f"Not shown, since {key} was tuned or not swept: {name_some(left_out)}." if left_out else None,
        )
        yield _plot_against(key, key, board.metric, flat | curves, caption, order, dots)


def given_plots(boards: Sequence[Ranking], order: Sequence[str]) -> Iterator[tuple[str, Plot]]:
    """Yield a plot, with its data set's name, for each group of leaderboards whose splits differ only in `given`."""
    groups = defaultdict(list)
    for board in (board for board in boards if board.leader.record.split_config.get("given") is not None):
        record = board.leader.record
        split = record.split_config | dict.fromkeys(["given", *record.rival_settings])
        rules = record.plan.list_rules if board.metric.list_size else None
        key = json.dumps([board.data_name, board.task, board.metric.name, rules, split], sort_keys=True)
        groups[key].append(board)
    for group in groups.values():
        if plot := _given_plot(group, order):
            yield group[0].data_name, plot


def _parameter_curves(board: Ranking, key: str) -> tuple[Curves, list[str], list[str]]:
    """Return the curves of one parameter, the labels of those to draw as dots, and the runs that are left out.

    A run is a dot if no other run differs from it in that parameter alone.
    """
    by_model = defaultdict(list)
    for result in (each for each in board.results if key in each.record.model_config):
        by_model[model_of(result.label)].append(result)
    curves: Curves = defaultdict(list)
    dots, left_out = [], []
    for model, results in by_model.items():
        swept = [each for each in results if key not in each.record.plan.tune]
        if len({json.dumps(each.record.model_config[key]) for each in swept}) < 2:
            swept = []
        left_out += [each.label for each in results if each not in swept]
        labels = [_label_without(each.label, key) for each in swept]
        for result, label in zip(swept, labels, strict=True):
            if labels.count(label) == 1:
                dots.append(label := f"{model} with other settings changed too")
            curves[label].append((_parameter_value(result, key), result.metrics[board.metric.name]))
    return curves, dots, left_out


def _given_plot(boards: list[Ranking], order: Sequence[str]) -> Plot | None:
    """Plot the metric against the number of given ratings, or return None if no model was swept over it."""
    metric, record = boards[0].metric, boards[0].leader.record
    runs: dict[str, dict[int, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for board, labels in reversed(list(zip(boards, shared_labels(boards), strict=True))):
        for entry, label in zip(board.rows, labels, strict=True):
            runs[_label_without(label, "given")][entry.result.record.split_config["given"]] += entry.runs
    swept = {label: by_given for label, by_given in runs.items() if len(by_given) > 1}
    if all(
        isinstance(run, BaselineResult) for by_given in swept.values() for each in by_given.values() for run in each
    ):
        return None
    curves = {
        label: [(given, float(np.mean([run.metrics[metric.name] for run in each]))) for given, each in points.items()]
        for label, points in swept.items()
    }
    points = [each for by_given in swept.values() for each in by_given.values()]
    lone = [label for label in runs if label not in swept]
    caption = sentences(
        f"Split {record.split_config['name'] or 'from Python'}.",
        _held_out_sentence(points),
        "A point is the mean over its seeds." if any(len(each) > 1 for each in points) else None,
        f"Not shown, since they ran at one value only: {name_some(lone)}." if lone else None,
    )
    x_label = "questions asked of a test user" if "given" in record.rival_settings else "ratings given by a test user"
    return _plot_against("given", x_label, metric, curves, caption, order)


def _held_out_sentence(points: list[list[Result]]) -> str:
    """Say whether the points, each given as its runs, were scored on the same held-out ratings."""
    record = points[0][0].record
    if "given" not in record.rival_settings and record.split_config.get("max_given") is None:
        return "The held-out ratings differ from point to point; split.max_given makes them the same."
    if len({frozenset(run.record.plan.seed for run in runs) for runs in points}) > 1:
        return "The points were run with different seeds, so their held-out ratings differ."
    return "Every point scores the same held-out ratings."


def _plot_against(
    key: str, x_label: str, metric: Metric, curves: Curves, caption: str, order: Sequence[str], dots: Sequence[str] = ()
) -> Plot:
    """Draw the curves, with the ticks at the swept values."""
    steps = sorted({step for points in curves.values() for step, _ in points}, key=lambda x: (isinstance(x, str), x))
    scale = _scale(steps)
    places = {step: step if scale else position for position, step in enumerate(steps)}
    lines: Lines = {}
    for label, points in curves.items():
        placed = sorted((places[step], value) for step, value in points)
        lines[label] = ([x for x, _ in placed], [y for _, y in placed])
    title = f"{metric.title if metric.list_size else 'Error'} against {key}"
    plot, axes = line_plot(title, caption, lines, (x_label, metric.title), order, dots)
    if scale == "log":
        log_x(axes)
    if len(steps) <= _MOST_TICKS or not scale:
        ticked = steps[:: math.ceil(len(steps) / _MOST_TICKS)]
        width = max(6, 44 // len(ticked))
        axes.set_xticks([places[step] for step in ticked], [wrapped(short(step), width) for step in ticked])
        axes.minorticks_off()
    return plot


def _scale(steps: list[Any]) -> str | None:
    """Choose "log" or "linear" for the sorted values, or None to space them evenly.

    They are spaced evenly if they are not all numbers, or if their ticks would collide.
    """
    if any(isinstance(step, str) for step in steps):
        return None
    is_wide = 0 < 20 * steps[0] < steps[-1]
    positions = np.log(steps) if is_wide else np.array(steps)
    if len(steps) <= _MOST_TICKS and np.diff(positions).min() < _TICK_GAP * np.ptp(positions):
        return None
    return "log" if is_wide else "linear"


def _parameter_value(result: Result, key: str) -> float | str:
    """Return a parameter as a number or as text. A nested value, such as a list of models, reads as in the label."""
    value = result.record.model_config[key]
    if type(value) in (int, float) and np.isfinite(value):
        return value
    if "{" not in short(value):
        return short(value)
    return match[1] if (match := _setting_pattern(key).search(result.label)) else "default"


def _label_without(label: str, key: str) -> str:
    return _setting_pattern(key).sub("", label)


def _setting_pattern(key: str) -> re.Pattern[str]:
    return re.compile(rf" {re.escape(key)}=(\S*)")
