"""The plots of one leaderboard. Each caption says how to read it, and names what it leaves out."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from jester_eval.common.text import name_some, sentences
from jester_eval.drawing.plot import BLUE, GREEN, GREY, ORANGE, Plot, new_figure
from jester_eval.evaluation.metrics import NDCG, list_metric
from jester_eval.report.curves import parameter_plots
from jester_eval.report.drawing import MOST_LINES, Lines, line_plot, log_x, model_of, wrapped
from jester_eval.report.group_plots import period_plot
from jester_eval.report.tables import entries_with_lists
from jester_eval.study.baselines import is_simple
from jester_eval.study.entries import Entry
from jester_eval.study.ranking import BASELINE, BETTER, LEADER, UNCLEAR, WORSE, Ranking

_MOST_ROWS = 30
_READABLE_LINES = 10
_VERDICT_COLOURS = {LEADER: BLUE, BASELINE: BLUE, BETTER: GREEN, UNCLEAR: ORANGE, WORSE: GREY}


def board_plots(board: Ranking, order: list[str]) -> Iterator[Plot]:
    """Yield every plot that the leaderboard's runs allow. `order` sets the models' colours, as in `line_plot`."""
    yield from parameter_plots(board, order)
    if len(board.rows) > 1:
        yield _differences(board)
    if len(board.entries) > 1:
        yield _against_seconds(board, order)
    if over_time := period_plot(board, order):
        yield over_time
    for rules, entries in entries_with_lists(board).items():
        with_lists = {entry.label for entry in entries}
        without = [entry.label for entry in board.entries if entry.label not in with_lists]
        caption = sentences(rules, f"No such lists were made for {name_some(without)}." if without else None)
        yield _list_curve("Precision and recall", ("recall", _shared_precision(entries)), entries, caption, order)
        yield _list_curve("ROC", ("fpr", "tpr"), entries, caption, order)


def _differences(board: Ranking) -> Plot:
    """Draw each row's difference from the leader or the baseline, with its interval."""
    reference, frame = LEADER if board.baseline is None else BASELINE, board.standings
    is_shown = [n < _MOST_ROWS or is_simple(entry, board.metric) for n, entry in enumerate(board.rows)]
    frame = frame[is_shown].reset_index(drop=True)
    labels = [wrapped(label, 24) for label in frame["model"]]
    row_height = 0.06 + 0.17 * max(label.count("\n") + 1 for label in labels)
    figure = new_figure(max(2.4, 1 + row_height * len(frame)))
    axes = figure.subplots()
    for verdict, rows in frame.groupby("verdict", sort=False):
        margins = (rows["difference_ci_high"] - rows["difference"]).fillna(0)
        colour = _VERDICT_COLOURS.get(str(verdict), "black")
        axes.errorbar(rows["difference"], rows.index, xerr=margins, fmt="o", ms=3, capsize=3, c=colour, label=verdict)
    axes.axvline(0, color=BLUE, linewidth=0.8)
    axes.set_yticks(frame.index, labels)
    axes.set(xlabel=f"{board.metric.title} minus the {reference}'s", ylim=(len(frame) - 0.5, -0.5))
    axes.locator_params("x", nbins=4)
    axes.grid()
    figure.legend(loc="outside lower center", ncols=2 if frame["verdict"].nunique() > 3 else 3)
    caption = sentences(
        "The differences of the table, with their 95% intervals where they have one, coloured by the verdict.",
        None if all(is_shown) else f"Of {len(is_shown)} rows, the best {_MOST_ROWS} and any baselines are shown.",
    )
    return Plot(f"Difference from the {reference}", caption, figure)


def _against_seconds(board: Ranking, order: list[str]) -> Plot:
    """Draw each row's metric against its running time. A baseline that was not run has no time, so it is a line."""
    points: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    seconds = board.frame["seconds"].clip(lower=1e-4)
    for result, time in zip(board.results, seconds, strict=True):
        times, values = points[model_of(result.label) if len(board.entries) > _READABLE_LINES else result.label]
        times.append(time)
        values.append(result.metrics[board.metric.name])
    flat: Lines = {
        entry.label: ([seconds.min(), seconds.max()], [entry.result.metrics[board.metric.name]] * 2)
        for entry in board.rows
        if entry.is_baseline
    }
    better = "Higher" if board.metric.higher_is_better else "Lower"
    caption = sentences(
        f"A point is a row of the table. {better} and further left is better.",
        "A line is a baseline that was not timed." if flat else None,
    )
    axis_labels = ("seconds, all folds", board.metric.title)
    plot, axes = line_plot("Accuracy against time", caption, flat | points, axis_labels, order, dots=list(points))
    log_x(axes)
    return plot


def _shared_precision(entries: list[Entry]) -> str:
    """Return the kind of precision that all the entries have. Runs before format 3 have only recommenderlab's."""
    results = [entry.result for entry in entries]
    all_are_new = all(each.has(list_metric("precision", each.record.plan.top_n[0])) for each in results)
    return "precision" if all_are_new else "recommenderlab_precision"


def _list_curve(title: str, kinds: tuple[str, str], entries: list[Entry], caption: str, order: list[str]) -> Plot:
    """Draw one kind of list metric against another, with a point for each length of list."""

    def values(entry: Entry, kind: str) -> list[float]:
        return [entry.result.metrics.get(list_metric(kind, n).name, np.nan) for n in entry.result.record.plan.top_n]

    if len(entries) > MOST_LINES:  # The baselines must be among the lines that fit.
        entries = sorted(entries, key=lambda entry: not is_simple(entry, NDCG))
    lines: Lines = {entry.label: (values(entry, kinds[0]), values(entry, kinds[1])) for entry in entries}
    sizes = sorted({n for entry in entries for n in entry.result.record.plan.top_n})
    caption = f"A point for each length of list: {', '.join(map(str, sizes))}. {caption}"
    x_label, y_label = (list_metric(kind, 1).label for kind in kinds)
    return line_plot(title, caption, lines, (x_label, y_label), order)[0]
