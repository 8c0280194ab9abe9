"""The metric against a swept setting: a model's parameter, or the number of ratings that a test user gives."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jester_eval.common.settings import TARGET
from jester_eval.drawing.plot import Plot
from jester_eval.evaluation.metrics import Metric
from jester_eval.report.drawing import Lines, line_plot, log_x, wrapped
from jester_eval.report.results import shared_labels
from jester_eval.report.tables import UNRANKED_BASELINE, baseline_values, some
from jester_eval.runs.labels import short
from jester_eval.runs.result import Result
from jester_eval.study.ranking import Ranking

_MOST_TICKS = 12
_TICK_GAP = 0.04
"""The share of an axis that two labelled ticks need between them."""

Points = list[tuple[Any, float]]


def family(result: Result) -> str:
    config = result.record.model_config
    return config["name"] or config[TARGET].rpartition(".")[2]


def parameter_plots(board: Ranking) -> Iterator[Plot]:
    """Along a line, only the one parameter changes. A run that is on no line is a dot."""
    families = defaultdict(list)
    for result in board.results:
        families[family(result)].append(result)
    keys = dict.fromkeys(key for result in board.results for key in result.record.model_config)
    for key in (key for key in keys if key not in (TARGET, "name", "seed")):
        curves: dict[str, Points] = defaultdict(list)
        dots, left_out = [], []
        for name, results in families.items():
            having = [each for each in results if key in each.record.model_config]
            fixed = [each for each in having if key not in each.record.plan.tune]
            if len({json.dumps(each.record.model_config[key]) for each in fixed}) < 2:
                fixed = []
            left_out += [each.label for each in having if each not in fixed]
            labels = [_without(each.label, key) for each in fixed]
            for result, label in zip(fixed, labels, strict=True):
                if labels.count(label) == 1:
                    dots.append(label := f"{name}, with other settings changed too")
                curves[label].append((_value(result, key), result.metrics[board.metric.name]))
        if curves:
            steps = {step for points in curves.values() for step, _ in points}
            if baseline := baseline_values(board):
                curves = {UNRANKED_BASELINE: [(step, float(np.mean(baseline))) for step in steps]} | curves
            caption = f"Along a line, only {key} changes."
            caption += f" Not shown, since {key} was tuned or not swept: {some(left_out)}." if left_out else ""
            yield _against(key, key, board.metric, curves, caption, dots)


def given_plots(boards: Sequence[Ranking]) -> Iterator[tuple[str, Plot]]:
    """With its data set's name, one for each set of runs whose splits differ only in `given` and in rival settings."""
    families = defaultdict(list)
    for board in (board for board in boards if "given" in board.leader.record.split_config):
        record = board.leader.record
        split = record.split_config | dict.fromkeys(["given", *record.rival_settings])
        rules = record.plan.list_rules if board.metric.list_size else None
        families[
            json.dumps([board.data_name, record.data.implicit, board.metric.name, rules, split], sort_keys=True)
        ].append(board)
    for members in families.values():
        if plot := _given_plot(members):
            yield members[0].data_name, plot


def _given_plot(boards: list[Ranking]) -> Plot | None:
    metric, record = boards[0].metric, boards[0].leader.record
    values: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for board, labels in reversed(list(zip(boards, shared_labels(boards), strict=True))):
        for entry, label in zip(board.entries, labels, strict=True):
            given = entry.result.record.split_config["given"]
            values[_without(label, "given")][given] += [run.metrics[metric.name] for run in entry.runs]
    if any(len(by_given) > 1 for by_given in values.values()):
        for board in (board for board in boards if not record.rival_settings and baseline_values(board)):
            values[UNRANKED_BASELINE][board.leader.record.split_config["given"]] += baseline_values(board)
    curves = {
        label: [(given, float(np.mean(repeats))) for given, repeats in by_given.items()]
        for label, by_given in values.items()
        if len(by_given) > 1
    }
    if not curves:
        return None
    is_asked = "given" in record.rival_settings
    caption = f"Split {record.split_config['name'] or 'from Python'}. " + (
        "Every point scores the same held-out ratings."
        if is_asked or record.split_config.get("max_given") is not None
        else "The held-out ratings differ from point to point; split.max_given makes them the same."
    )
    if any(len(repeats) > 1 for label in curves for repeats in values[label].values()):
        caption += " A point is the mean over its seeds."
    if lone := [label for label in values if label not in curves]:
        caption += f" Not shown, since they ran at one value only: {some(lone)}."
    return _against(
        "given",
        "questions asked of a test user" if is_asked else "ratings given by a test user",
        metric,
        curves,
        caption,
    )


def _against(
    key: str, x_label: str, metric: Metric, curves: dict[str, Points], caption: str, dots: Sequence[str] = ()
) -> Plot:
    """The ticks stand at the swept values."""
    steps = sorted({step for points in curves.values() for step, _ in points}, key=lambda x: (isinstance(x, str), x))
    scale = _scale(steps)
    places = {step: step if scale else position for position, step in enumerate(steps)}
    lines: Lines = {}
    for label, points in curves.items():
        placed = sorted((places[step], value) for step, value in points)
        lines[label] = ([x for x, _ in placed], [y for _, y in placed])
    title = f"{metric.title if metric.list_size else 'Error'} against {key}"
    plot, axes = line_plot(title, caption, lines, (x_label, metric.title), list(lines), dots)
    if scale == "log":
        log_x(axes)
    if len(steps) <= _MOST_TICKS or not scale:
        ticked = steps[:: math.ceil(len(steps) / _MOST_TICKS)]
        width = max(8, 64 // len(ticked))
        axes.set_xticks([places[step] for step in ticked], [wrapped(short(step), width) for step in ticked])
        axes.minorticks_off()
    return plot


def _scale(steps: list[Any]) -> str | None:
    """None if the values are to be evenly spaced: they are not all numbers, or their ticks would collide."""
    if any(isinstance(step, str) for step in steps):
        return None
    is_wide = 0 < 20 * steps[0] < steps[-1]
    positions = np.log(steps) if is_wide else np.array(steps)
    collide = len(steps) <= _MOST_TICKS and np.diff(positions).min() < _TICK_GAP * np.ptp(positions)
    return None if collide else "log" if is_wide else "linear"


def _value(result: Result, key: str) -> float | str:
    """A list of models is named as in the label."""
    value = result.record.model_config[key]
    if type(value) in (int, float) and np.isfinite(value):
        return value
    if "{" not in short(value):
        return short(value)
    return match[1] if (match := _setting(key).search(result.label)) else "default"


def _without(label: str, key: str) -> str:
    return _setting(key).sub("", label)


def _setting(key: str) -> re.Pattern[str]:
    return re.compile(rf" {re.escape(key)}=(\S*)")
