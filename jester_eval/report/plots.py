"""The report's plots. Each comes with the caption that says how to read it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from jester_eval.report.drawing import BLUE, GREY, ORANGE, clipped, png
from jester_eval.report.leaderboard import Leaderboard
from jester_eval.report.tables import list_runs
from jester_eval.runs.result import Result

MOST_LINES = 10
MOST_ROWS = 25
Lines = dict[str, tuple[Any, Any]]
Colours = dict[str, int]


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str
    image: bytes


def board_plots(board: Leaderboard) -> Iterator[Plot]:
    if len(board.results) > 1:
        yield _forest(board)
    shown = _representatives(board)
    colours = _colours(shown)
    yield _accuracy_against_time(board, colours)
    if not board.metric.list_size:
        yield _error_by_count(shown, colours, "users", "Error by user activity", "ratings of the user")
        yield _error_by_count(shown, colours, "items", "Error by item popularity", "ratings of the item")
    for by_label in list_runs(board).values():
        listed = {label: runs[0] for label, runs in by_label.items()}
        yield _list_curve(listed, colours, "Precision and recall", ("recall", "recall"), ("precision", "precision"))
        yield _list_curve(listed, colours, "ROC", ("fpr", "false positive rate"), ("tpr", "true positive rate"))
    yield from _parameter_plots(board, colours)


def given_plots(boards: list[Leaderboard]) -> Iterator[Plot]:
    """One for each set of boards that differ in `given` alone."""
    families = defaultdict(list)
    for board in boards:
        config = board.leader.config
        if "given" in config["split"]:
            rest = [
                board.leader.record.fingerprints["data"],
                board.metric.name,
                config["seed"],
                config["split"] | {"given": None},
            ]
            families[json.dumps(rest, sort_keys=True)].append(board)
    for family in (family for family in families.values() if len(family) > 1):
        lines: Lines = defaultdict(lambda: ([], []))
        for board in reversed(family):
            for result in board.results:
                lines[result.label][0].append(result.config["split"]["given"])
                lines[result.label][1].append(result.metrics[board.metric.name])
        same = family[0].leader.config["split"].get("max_given") is not None
        caption = (
            "Every point scores the same held-out ratings."
            if same
            else ("The held-out ratings differ from point to point; split.max_given makes them the same.")
        )
        figure, _ = _line_figure(lines, {}, "ratings given by a test user", family[0].metric.title)
        yield Plot(f"Error against given, on {family[0].data_name}", caption, png(figure))


def _forest(board: Leaderboard) -> Plot:
    frame = board.frame.head(MOST_ROWS)
    figure = Figure((5.4, max(3.6, 0.8 + 0.2 * len(frame))))
    axes = figure.subplots()
    for verdict, colour in zip(frame["verdict"].unique(), (BLUE, ORANGE, GREY, "green", "red", "black"), strict=False):
        if len(part := frame[frame["verdict"] == verdict]):
            margins = part["difference_ci_high"] - part["difference"]
            axes.errorbar(
                part["difference"], part.index, xerr=margins, fmt="o", ms=3, capsize=3, c=colour, label=verdict
            )
    axes.axvline(0, color=BLUE, linewidth=0.8)
    axes.set_yticks(frame.index, [clipped(label) for label in frame["model"]])
    axes.set(xlabel=f"difference in {board.metric.title}", ylim=(len(frame) - 0.5, -0.5))
    axes.grid()
    axes.legend(loc="upper right")
    cut = f" The best {MOST_ROWS} are shown." if len(board.results) > MOST_ROWS else ""
    caption = f"Paired by user, with 95% intervals, coloured by the corrected test.{cut}"
    return Plot("Difference from the leader", caption, png(figure))


def _accuracy_against_time(board: Leaderboard, colours: Colours) -> Plot:
    points: Lines = defaultdict(lambda: ([], []))
    for result, seconds in zip(board.results, board.frame["seconds"], strict=True):
        points[_family(result)][0].append(max(seconds, 1e-4))
        points[_family(result)][1].append(result.metrics[board.metric.name])
    figure, axes = _line_figure(
        points, colours, "seconds, all folds", board.metric.title, linestyle="", most=2 * MOST_LINES
    )
    _log_x(axes)
    return Plot("Accuracy against time", "A point is a run.", png(figure))


def _error_by_count(results: list[Result], colours: Colours, table: str, title: str, x_label: str) -> Plot:
    lines = {}
    for result in results:
        sums = result.table(table).to_pandas()
        edges = np.unique(np.quantile(sums["ratings"], np.linspace(0, 1, 7)))
        groups = sums.groupby(np.searchsorted(edges[1:], sums["ratings"]))
        errors = np.sqrt(groups["squared_error"].sum() / groups["tested"].sum())
        lines[result.label] = (range(len(errors)), errors)
    figure, axes = _line_figure(lines, colours, f"{x_label} in the whole data", "RMSE")
    spans = groups["ratings"].agg(["min", "max"]).to_numpy()
    axes.set_xticks(
        range(len(spans)), [f"{low}" if low == high else f"{low}\nto {high}" for low, high in spans], size=7
    )
    return Plot(title, f"The {table} are cut into up to six groups of about equal size.", png(figure))


def _list_curve(runs: dict[str, Result], colours: Colours, title: str, x: tuple[str, str], y: tuple[str, str]) -> Plot:
    lines: Lines = {}
    for label, run in runs.items():
        xs, ys = ([run.metrics[f"{key}_at_{n}"] for n in run.config["top_n"]] for key, _ in (x, y))
        lines[label] = (xs, ys)
    sizes = sorted({n for run in runs.values() for n in run.config["top_n"]})
    (good_rating,) = {run.config["good_rating"] for run in runs.values()}
    caption = f"Lists of N = {', '.join(map(str, sizes))}. A hit is a rating of {good_rating:g} or more."
    return Plot(title, caption, png(_line_figure(lines, colours, x[1], y[1])[0]))


def _parameter_plots(board: Leaderboard, colours: Colours) -> Iterator[Plot]:
    families = defaultdict(list)
    for result in board.results:
        if not result.config["tune"]:
            families[_family(result)].append(result)
    by_parameter: dict[str, dict[str, dict[Any, float]]] = defaultdict(dict)
    for family, results in families.items():
        for key in results[0].config["model"]:
            values = [result.config["model"].get(key) for result in results]
            values = [value if type(value) in (int, float) else json.dumps(value).strip('"') for value in values]
            if len(set(values)) > 1:  # The results are ranked, so the best at each value is the last to be written.
                pairs = zip(values, (result.metrics[board.metric.name] for result in results), strict=True)
                by_parameter[key][family] = dict(reversed(list(pairs)))
    for key, curves in by_parameter.items():
        steps = sorted({value for curve in curves.values() for value in curve}, key=lambda v: (isinstance(v, str), v))
        numbers = [step for step in steps if not isinstance(step, str)]
        numeric = len(numbers) == len(steps) or len(numbers) > 12
        places = {step: step for step in numbers} if numeric else {step: n for n, step in enumerate(steps)}
        lines: Lines = {
            family: (
                [places[step] for step in places if step in curve],
                [curve[step] for step in places if step in curve],
            )
            for family, curve in curves.items()
        }
        figure, axes = _line_figure(lines, colours, key, board.metric.title)
        if not numeric:
            axes.set_xticks(range(len(steps)), [clipped(str(step), 16) for step in steps])
        elif 0 < 20 * min(numbers) < max(numbers):
            _log_x(axes)
        else:
            axes.locator_params("x", integer=all(isinstance(number, int) for number in numbers))
        caption = "Where other parameters vary too, a point is the best run at that value."
        yield Plot(f"Error against {key}", caption, png(figure))


def _representatives(board: Leaderboard) -> list[Result]:
    """Every run if they fit in one plot, or else the best of each model."""
    if len(board.results) <= MOST_LINES:
        return board.results
    best = {_family(result): result for result in reversed(board.results)}
    return sorted(best.values(), key=board.results.index)


def _colours(shown: list[Result]) -> Colours:
    """A run keeps its colour from plot to plot, and a model takes that of its best run."""
    families = {_family(result): n for n, result in reversed(list(enumerate(shown)))}
    return families | {result.label: n for n, result in enumerate(shown)}


def _family(result: Result) -> str:
    return result.config["model"]["name"] or result.label.split()[0]


def _line_figure(
    lines: Lines, colours: Colours, x_label: str, y_label: str, linestyle: str = "-", most: int = MOST_LINES
) -> tuple[Figure, Axes]:
    figure = Figure((5.4, 3.6))
    axes = figure.subplots()
    labels = list(lines)[:most]
    numbers = [colours.get(label, n) for n, label in enumerate(labels)]
    handles = [
        axes.plot(*lines[label], "os^"[n // 10 % 3], ms=4, lw=1.2, ls=linestyle, c=colormaps["tab10"](n % 10))[0]
        for n, label in zip(numbers, labels, strict=True)
    ]
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid()
    figure.legend(handles, [clipped(label, 28) for label in labels], loc="outside right upper")
    return figure, axes


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    plain = FuncFormatter(lambda value, _: f"{value:g}")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_formatter(plain)
    axes.xaxis.set_minor_formatter(plain if high < 10 * low else NullFormatter())
