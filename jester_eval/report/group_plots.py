"""Plots of a leaderboard's metric by group, and over time."""

from collections.abc import Sized

from matplotlib.axes import Axes

from jester_eval.common.text import sentences
from jester_eval.drawing.plot import Plot
from jester_eval.report.drawing import Lines, line_plot, model_of, wrapped
from jester_eval.report.groups import GroupLeaderboards
from jester_eval.study.groupings import FOLD, HISTORY, ITEM_POPULARITY
from jester_eval.study.periods import values_by_period
from jester_eval.study.ranking import Ranking

_READABLE_LINES = 10
_MOST_LEVEL_TICKS = 5
"""More labels than this do not fit side by side, so they are turned upright."""
_MOST_TICKS = 27
_TITLES = {HISTORY: "user activity", ITEM_POPULARITY: "item popularity"}


def group_plot(groups: GroupLeaderboards, order: list[str]) -> Plot:
    """Draw each model's metric in each group. `order` sets the models' colours, as in `line_plot`."""
    metric, shown = groups.metric, _representatives([entry.label for entry in groups.entries])
    values = groups.frame.pivot(index="group", columns="model", values=metric.name).reindex(
        groups.labels, columns=shown
    )
    lines: Lines = {label: (range(len(values)), values[label].tolist()) for label in shown}
    caption = sentences(groups.definition, "n is the group's number of users.", _cut(shown, groups.entries))
    title = f"{metric.title} by {_TITLES.get(groups.by, groups.by)}"
    # A line between groups that have no order would suggest a trend.
    dots = [] if groups.by in (HISTORY, ITEM_POPULARITY) else shown
    plot, axes = line_plot(title, caption, lines, (groups.by.replace("_", " "), metric.title), order, dots)
    sizes = [f"{groups.of(label)['users'].iloc[0]:,}" for label in groups.labels]
    if len(sizes) <= _MOST_LEVEL_TICKS:
        ticks = [f"{_on_lines(label)}\nn={size}" for label, size in zip(groups.labels, sizes, strict=True)]
    else:
        ticks = [f"{wrapped(label[:14], 14)}, n={size}" for label, size in zip(groups.labels, sizes, strict=True)]
    _label_x(plot, axes, ticks)
    return plot


def period_plot(board: Ranking, order: list[str]) -> Plot | None:
    """Draw each model's metric in each period of a split by time. None if the folds are not periods."""
    if (values := values_by_period(board)) is None:
        return None
    shown = _representatives(list(values.columns))
    lines: Lines = {label: (range(len(values)), values[label].tolist()) for label in shown}
    caption = sentences(
        "Each period was tested after training on all that came before it.", _cut(shown, values.columns)
    )
    plot, axes = line_plot(f"{board.metric.title} over time", caption, lines, (FOLD, board.metric.title), order)
    _label_x(plot, axes, [_on_lines(label) if len(values) <= _MOST_LEVEL_TICKS else label for label in values.index])
    return plot


def _on_lines(label: str) -> str:
    """Break a label into short lines. What stands in brackets starts a line of its own."""
    name, bracket, rest = label[:40].partition(" (")
    return "\n".join(wrapped(part, 14) for part in (name, bracket.strip() + rest) if part)


def _label_x(plot: Plot, axes: Axes, ticks: list[str]) -> None:
    """Label the points along the x axis. Of very many, only some are labelled."""
    step = 1 + (len(ticks) - 1) // _MOST_TICKS
    is_upright = len(ticks) > _MOST_LEVEL_TICKS
    axes.set_xticks(range(0, len(ticks), step), ticks[::step], rotation=90 if is_upright else 0)
    if is_upright:
        plot.figure.set_figheight(plot.figure.get_figheight() + 0.07 * max(map(len, ticks)))


def _representatives(labels: list[str]) -> list[str]:
    """Return all the labels if their lines fit in one plot, or else the first of each model."""
    if len(labels) <= _READABLE_LINES:
        return labels
    first = {model_of(label): label for label in reversed(labels)}
    return [label for label in labels if label in first.values()]


def _cut(shown: Sized, everything: Sized) -> str | None:
    """Return a sentence for the caption if the plot leaves out some rows of the table, and otherwise None."""
    if len(shown) == len(everything):
        return None
    return f"Of the {len(everything)} rows of the table, the best of each model is shown."
