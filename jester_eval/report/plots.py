"""The plots of one leaderboard. Each caption says how to read it, and names what it leaves out."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from jester_eval.drawing.plot import BLUE, GREEN, GREY, ORANGE, Plot, new_figure
from jester_eval.evaluation.metrics import list_metric
from jester_eval.report.curves import family, parameter_plots
from jester_eval.report.drawing import MOST_LINES, Lines, line_plot, log_x, wrapped
from jester_eval.report.tables import LIST_BASELINE, UNRANKED_BASELINE, list_runs, some
from jester_eval.runs.record import BASELINE_PREFIX
from jester_eval.runs.result import Result
from jester_eval.study.entries import Entry
from jester_eval.study.ranking import BASELINE, BETTER, LEADER, UNCLEAR, WORSE, Ranking

_MOST_ROWS = 30
_MOST_GROUPS = 6
_READABLE_LINES = 10
_VERDICT_COLOURS = {LEADER: BLUE, BASELINE: BLUE, BETTER: GREEN, UNCLEAR: ORANGE, WORSE: GREY}


def board_plots(board: Ranking) -> Iterator[Plot]:
    order = [entry.label for entry in board.entries]
    yield from parameter_plots(board)
    if len(board.entries) > 1:
        yield _forest(board)
        yield _against_time(board, order)
    for table, title in (("users", "user activity"), ("items", "item popularity")):
        if all(board.metric.sum_column in run.table(table).column_names for e in board.entries for run in e.runs):
            yield _by_count(board, table, title, order)
    for rules, by_label in list_runs(board).items():
        yield _list_curve("Precision and recall", ("recall", "precision"), by_label, rules, order)
        yield _list_curve("ROC", ("fpr", "tpr"), by_label, rules, order)


def _forest(board: Ranking) -> Plot:
    frame, reference = board.frame.head(_MOST_ROWS), LEADER if board.baseline is None else BASELINE
    labels = [wrapped(label, 34) for label in frame["model"]]
    row_height = 0.08 + 0.14 * max(label.count("\n") + 1 for label in labels)
    figure = new_figure(max(2.6, 1 + row_height * len(frame)))
    axes = figure.subplots()
    for verdict, rows in frame.groupby("verdict", sort=False):
        margins = (rows["difference_ci_high"] - rows["difference"]).fillna(0)
        colour = _VERDICT_COLOURS.get(str(verdict), "black")
        axes.errorbar(rows["difference"], rows.index, xerr=margins, fmt="o", ms=3, capsize=3, c=colour, label=verdict)
    axes.axvline(0, color=BLUE, linewidth=0.8)
    axes.set_yticks(frame.index, labels, size=8)
    axes.set(xlabel=f"{board.metric.title} minus the {reference}'s", ylim=(len(frame) - 0.5, -0.5))
    axes.locator_params("x", nbins=5)
    axes.grid()
    figure.legend(loc="outside lower center", ncols=3)
    caption = "The differences of the table, with their 95% intervals where they have one, coloured by the verdict."
    cut = f" The best {_MOST_ROWS} of {len(board.frame)} are shown." * (len(board.frame) > _MOST_ROWS)
    return Plot(f"Difference from the {reference}", caption + cut, figure)


def _against_time(board: Ranking, order: list[str]) -> Plot:
    points: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    is_crowded = len(order) > _READABLE_LINES
    for result, seconds in zip(board.results, board.frame["seconds"], strict=True):
        times, values = points[family(result) if is_crowded else result.label]
        times.append(max(seconds, 1e-4))
        values.append(result.metrics[board.metric.name])
    better = "Higher" if board.metric.higher_is_better else "Lower"
    caption = f"A point is a row of the table. {better} and further left is better."
    axis_labels = ("seconds, all folds", board.metric.title)
    plot, axes = line_plot("Accuracy against time", caption, dict(points), axis_labels, order, dots=list(points))
    log_x(axes)
    return plot


def _by_count(board: Ranking, table: str, title: str, order: list[str]) -> Plot:
    metric, shown = board.metric, _representatives(board.entries)
    counts = _pooled(shown[0], table, metric.count_column).drop_duplicates(table.removesuffix("s"))["ratings"]
    upper_ends = np.unique(np.quantile(counts, np.linspace(0, 1, _MOST_GROUPS + 1)[1:], method="lower"))
    lines: Lines = {}
    for entry in shown:
        rows = _pooled(entry, table, metric.count_column)
        sums = rows.groupby(np.searchsorted(upper_ends[:-1], rows["ratings"]))[
            [metric.sum_column, metric.count_column]
        ].sum()
        values = (sums[metric.sum_column] / sums[metric.count_column]) ** (0.5 if metric.root else 1)
        lines[entry.label] = (values.index.tolist(), values.tolist())
    caption = f"The {table} that count in {metric.title}, grouped by their number of ratings. In brackets, how many."
    caption += " Seeds are pooled." * (len(shown[0].runs) > 1) + _best_only(len(shown), len(board.entries))
    axis_labels = (f"ratings of the {table.removesuffix('s')} in the whole data", metric.title)
    plot, axes = line_plot(f"{metric.title} by {title}", caption, lines, axis_labels, order)
    groups = counts.groupby(np.searchsorted(upper_ends, counts)).agg(["min", "max", "size"])
    ticks = [f"{low}{f' to {high}' * (high > low)}\n({size:,})" for low, high, size in groups.to_numpy().tolist()]
    axes.set_xticks(groups.index, ticks, size=7)
    return plot


def _pooled(entry: Entry, table: str, count_column: str) -> pd.DataFrame:
    rows = pd.concat([run.table(table).to_pandas() for run in entry.runs], ignore_index=True)
    return rows[rows[count_column] > 0]


def _list_curve(
    title: str, kinds: tuple[str, str], by_label: dict[str, list[Result]], rules: str, order: list[str]
) -> Plot:
    def curve(runs: list[Result], prefix: str = "") -> tuple[list[float], list[float]]:
        means = pd.DataFrame([run.metrics for run in runs]).mean(skipna=False)
        x, y = (
            [means.get(prefix + list_metric(kind, n).name, np.nan) for n in runs[0].record.plan.top_n] for kind in kinds
        )
        return x, y

    lines: Lines = {label: curve(runs) for label, runs in by_label.items()}
    key = f"{BASELINE_PREFIX}{kinds[0]}"
    holders = [runs for runs in by_label.values() if any(name.startswith(key) for name in runs[0].metrics)]
    baseline = LIST_BASELINE if LIST_BASELINE in lines else UNRANKED_BASELINE
    if holders and baseline not in lines:
        lines[baseline] = curve(max(holders, key=lambda runs: len(runs[0].record.plan.top_n)), BASELINE_PREFIX)
    if baseline in list(lines)[MOST_LINES:]:
        lines = {baseline: lines[baseline]} | lines
    sizes = sorted({n for runs in by_label.values() for n in runs[0].record.plan.top_n})
    caption = f"A point for each length of list: {', '.join(map(str, sizes))}. {rules}"
    if without := [label for label in order if label not in by_label]:
        caption += f" No such lists were made for {some(without)}."
    x_label, y_label = (list_metric(kind, 1).title.partition("@")[0] for kind in kinds)
    return line_plot(title, caption, lines, (x_label, y_label), list(dict.fromkeys([*order, *lines])))[0]


def _representatives(entries: list[Entry]) -> list[Entry]:
    """All if they fit in one plot, or else the best of each model."""
    if len(entries) <= _READABLE_LINES:
        return entries
    best = {family(entry.result): entry.label for entry in reversed(entries)}
    return [entry for entry in entries if entry.label in best.values()]


def _best_only(shown: int, total: int) -> str:
    return f" Of the {total} rows of the table, the best of each model is shown." * (shown < total)
