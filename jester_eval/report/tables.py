"""The tables of one leaderboard, as rows of text."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from jester_eval.common.text import name_some, sentences
from jester_eval.evaluation.intervals import LEVELS
from jester_eval.evaluation.metrics import MAE, RMSE, CatalogueCoverage, Metric, list_metric, nearest_list_size
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.report.markup import Table
from jester_eval.runs.labels import short
from jester_eval.runs.migration import RENAMED_IN_3
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Failure
from jester_eval.splits.split import without_history
from jester_eval.study.baselines import baseline_entries, is_simple
from jester_eval.study.entries import Entry, seed_key
from jester_eval.study.ranking import BASELINE, BY_FALLBACK, FAILED, LEADER, Ranking
from jester_eval.study.titles import rows_word, task

_LIST_KINDS = ("ndcg", "precision", "recall", "map", "mrr", "hit_rate", "catalogue_coverage", "popularity", "novelty")
_INTERVAL_COLUMNS = {f"interval_{level}_{key}": f"{level}% {key}" for level in LEVELS for key in ("coverage", "width")}


def ranking_table(board: Ranking) -> Table:
    """Return the leaderboard: a row for each model and simple baseline, and then one for each model that failed."""
    rows = [_ranking_row(board, row) for row in board.standings.to_dict("records")]
    rows += [{"model": label, "verdict": FAILED} for label in board.failed]
    return Table.of(board.title, rows, notes(board))


def legend(board: Ranking) -> str:
    """Say how the leaderboard's intervals and p-values were made."""
    seeds = ", and count the variation between seeds" if board.standings["seeds"].max() > 1 else ""
    resampled = resampled_table(board.metric, board.unit)
    return f"Intervals resample {resampled}{seeds}. p is corrected by Holm's method over {corrected_over(board)}."


def corrected_over(board: Ranking) -> str:
    """Name the tests over which the p-values are corrected."""
    return "all pairs of models" if board.baseline is None else "the comparisons with the baseline"


def notes(board: Ranking) -> list[str]:
    """Return what a reader must know to read the leaderboard rightly, a sentence for each point."""
    metrics, frame, title = board.leader.metrics, board.frame, board.metric.title
    found = []
    new_users, new_items = (metrics.get(f"new_{kind}_ratings", 0) for kind in ("user", "item"))
    if new_users or new_items:
        found.append(f"Of those held out, {without_history(new_users, new_items, metrics['test_ratings'])}.")
    for label in frame["model"][frame["verdict"] == BY_FALLBACK]:
        found.append(f"{label} does not lead: most of its lead is on ratings that it left to the bias fallback.")
    without_sums = [entry for entry in board.rows if entry.result.sums(board.metric, board.unit) is None]
    if isinstance(board.metric, CatalogueCoverage):
        found.append(f"{title} is no mean over users, so it has no interval and no test.")
    elif old := [entry.label for entry in without_sums if not entry.is_baseline]:
        found.append(f"Release 0.1.0 kept no list metrics by user. Run {name_some(old)} again for intervals and tests.")
    elif without_sums:
        found.append("These runs kept only the means of the simple baselines. Run one of them again to test those.")
    found += _missing_list_notes(board.entries) if board.metric.list_size else []
    if board.unranked:
        found.append(f"Not ranked, since they lack this {title}: {name_some([each.label for each in board.unranked])}.")
    for result in (result for result in board.results if result.record.at_edge):
        found.append(
            f"{result.label} chose {' and '.join(result.record.at_edge)} at the edge of the range; try a wider one."
        )
    return found


def entries_with_lists(board: Ranking) -> dict[str, list[Entry]]:
    """Return the entries that have lists, and the simple baselines, in the leaderboard's order.

    They are grouped by the rules under which their lists were judged. Each key says those rules in words.
    """
    runs_by_rules: dict[str, dict[str, dict[Any, Result]]] = defaultdict(lambda: defaultdict(dict))
    for entry in [*board.entries, *board.unranked]:
        for run in (run for run in board.equivalent_runs(entry) if run.record.plan.top_n):
            runs_by_rules[_rules_in_words(run)][entry.label].setdefault(seed_key(run), run)
    places = {entry.label: place for place, entry in enumerate(board.rows)}
    found = {}
    for rules, by_label in sorted(runs_by_rules.items()):
        models = [Entry(list(by_seed.values()), label) for label, by_seed in by_label.items()]
        baselines = baseline_entries([run for entry in models for run in entry.runs])
        found[rules] = sorted([*models, *baselines], key=lambda entry: places.get(entry.label, len(places)))
    return found


def list_tables(board: Ranking) -> list[Table]:
    """Return a table of list metrics for each set of rules, at the length of the ranking's metric or near 10."""
    tables = []
    for rules, entries in entries_with_lists(board).items():
        sizes = {size for entry in entries for size in entry.result.record.plan.top_n}
        size = nearest_list_size(sizes, board.metric.list_size)
        ndcg = list_metric("ndcg", size)
        columns = {metric.name: metric.label for metric in _list_columns(board, entries, size)} | {
            ndcg.name: ndcg.title
        }
        rows = [{"model": entry.label} | cells for entry in entries if (cells := _means(entry.runs, columns))]
        headers = [header for header in ("model", *columns.values()) if any(header in row for row in rows)]
        rows = [dict.fromkeys(headers, "") | row for row in rows]
        caption = f"Lists of {size}, tested on {task(entries[0].result.record, ndcg)}. {rules}"
        remarks = _users_note(entries) + ([] if board.metric == ndcg else _baseline_notes(entries, ndcg))
        remarks += [] if board.metric.list_size else _missing_list_notes(entries)
        tables.append(Table.of(caption, rows, remarks))
    return tables


def extras_table(board: Ranking) -> Table | None:
    """Return a table of what only some runs have: own metrics, prediction intervals and tuned values."""
    rows = []
    for entry in board.entries:
        with_intervals = [run for run in board.equivalent_runs(entry) if run.record.plan.intervals]
        own = [each for each in entry.result.record.plan.extra_metrics if not each.list_size and each != board.metric]
        cells = _means(entry.runs, {each.name: each.title for each in own if not _was_redefined(each, board.results)})
        cells |= _means(with_intervals[:1], _INTERVAL_COLUMNS)
        if entry.result.record.plan.tune:
            cells["chosen in each fold"] = _tuned_values(entry)
        if cells:
            rows.append({"model": entry.label} | cells)
    return Table.of("", rows) if rows else None


def further_tables(board: Ranking) -> list[Table]:
    """Return the tables that follow the leaderboard."""
    return [*list_tables(board), *filter(None, [extras_table(board)])]


def failures_table(failures: Sequence[Failure], boards: Sequence[Ranking]) -> Table:
    """Return a table of the jobs that failed, with their causes. It names the data of those on a leaderboard."""
    data = {failure: board.data_name for board in boards for failure in board.failed.values()}
    rows = [[each.name, data.get(each, ""), each.cause] for each in failures]
    return Table("Runs that failed", ["model", "data", "cause"], rows)


def _ranking_row(board: Ranking, row: dict[Any, Any]) -> dict[str, str]:
    """Format one row of the standings as text cells, by their headers."""
    cells = {
        "#": str(row["rank"]),
        "model": row["model"],
        f"{board.metric.title} [95% CI]": with_interval(row, board.metric.name),
    }
    if not board.metric.list_size:
        other = MAE if board.metric == RMSE else RMSE
        cells |= {other.title: f"{row[other.name]:.3f}", "prediction coverage": coverage_cell(row["coverage"])}
    if board.standings["seeds"].max() > 1:
        cells["SD over seeds"] = "one seed" if row["seeds"] == 1 else f"{row['seed_sd']:.3f}"
    cells["seconds"] = "" if math.isnan(row["seconds"]) else f"{row['seconds']:.2f}"
    return cells | comparison_cells(board, row)


def comparison_cells(board: Ranking, row: dict[Any, Any]) -> dict[str, str]:
    """Return the cells that compare a row with the leader or the baseline: the difference, p and the verdict."""
    difference = "" if row["verdict"] in (LEADER, BASELINE) else with_interval(row, "difference", "+")
    header = f"vs {LEADER if board.baseline is None else BASELINE} [95% CI]"
    return {header: difference, "p": _p_value(row["p_value"]), "verdict": row["verdict"]}


def coverage_cell(share: float) -> str:
    """Show the share of ratings that a model predicted itself. A model with gaps never shows 100.0%."""
    return f"{min(share, 0.999) if share < 1 else 1:.1%}"


def _p_value(p: float) -> str:
    if math.isnan(p):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def with_interval(row: dict[Any, Any], key: str, sign: str = "") -> str:
    """Show a value of the row, and its interval if it has one."""
    value, low, high = (f"{row[key + end]:{sign}.3f}" for end in ("", "_ci_low", "_ci_high"))
    return value if math.isnan(row[f"{key}_ci_low"]) else f"{value} [{low}, {high}]"


def _means(runs: list[Result], columns: dict[str, str]) -> dict[str, str]:
    """Return the mean over the runs of each metric that they all have. `columns` maps a metric to its header."""
    present = [key for key in columns if runs and all(key in run.metrics for run in runs)]
    return {columns[key]: f"{np.mean([run.metrics[key] for run in runs]):.3f}" for key in present}


def _list_columns(board: Ranking, entries: list[Entry], size: int) -> list[Metric]:
    """Return the usual list metrics, the ranking's, and those of the user's own that the runs define alike."""
    runs = [run for entry in entries for run in entry.runs]
    own = [metric for run in runs for metric in run.record.plan.extra_metrics]
    further = [each.at(size) for each in (board.metric, *own) if each.list_size and not _was_redefined(each, runs)]
    return [*(list_metric(kind, size) for usual in _LIST_KINDS for kind in _forms(usual, size, runs)), *further]


def _forms(kind: str, size: int, runs: list[Result]) -> list[str]:
    """Return a kind of list metric, and also its earlier form if some run is so old that it has only that."""
    with_lists = [run for run in runs if size in run.record.plan.top_n]
    has_old_runs = kind in RENAMED_IN_3 and not all(run.has(list_metric(kind, size)) for run in with_lists)
    return [kind, RENAMED_IN_3[kind]] if has_old_runs else [kind]


def _was_redefined(metric: Metric, runs: list[Result]) -> bool:
    """Whether some run holds another metric of the same name, as it does after a user edits their own."""
    return any(metric.name in run.metrics and not run.has(metric) for run in runs)


def _users_note(entries: list[Entry]) -> list[str]:
    """Say over how many users the list metrics are averaged. It is the same number for every model."""
    counts = [run.list_users or 0 for run in next(entry for entry in entries if not entry.is_baseline).runs]
    if not all(counts):
        return []
    about = "about " if len(set(counts)) > 1 else ""
    return [f"The means are over the {about}{np.mean(counts):,.0f} test users who liked a held-out item."]


def _missing_list_notes(entries: list[Entry]) -> list[str]:
    """Say which models left users without a list, as another tool's file can."""
    return [
        f"{entry.label} has no list for {missing:,.0f} of the {entry.result.metrics['lists_asked_for']:,.0f} "
        "test users, who count as having no hits."
        for entry in entries
        if (missing := entry.result.metrics.get("users_without_list"))
    ]


def _baseline_notes(entries: list[Entry], ndcg: Metric) -> list[str]:
    """Say if a simple baseline has the best lists, which a leaderboard by another metric would not show."""
    scored = [entry for entry in entries if ndcg.name in entry.result.metrics]
    if not any(is_simple(entry, ndcg) for entry in entries):
        return ["Release 0.1.0 kept no baseline for lists. Run most_popular beside these."]
    best = max(scored, key=lambda entry: (entry.result.metrics[ndcg.name], entry.is_baseline), default=None)
    if best and is_simple(best, ndcg) and len(scored) > 1:
        return [f"No model makes better lists than {best.label}, by {ndcg.title}."]
    return []


def _rules_in_words(run: Result) -> str:
    plan = run.record.plan
    hit = "any held-out interaction" if run.record.data.implicit else f"a rating of {plan.good_rating:g} or more"
    return sentences(
        f"A hit is {hit}.",
        "An item that the user already has may be listed." if plan.repeats else None,
        "Only each user's held-out items are ranked." if plan.candidates == "held_out" else None,
        f"An item needs {plan.min_ratings} {rows_word(run.record)} to be listed." if plan.min_ratings else None,
    )


def _tuned_values(entry: Entry) -> str:
    folds = entry.result.record.chosen
    chosen = "; ".join(f"{key} = {', '.join(short(fold[key]) for fold in folds)}" for key in folds[0])
    return f"{chosen} (seed {entry.result.record.plan.seed})" if len(entry.runs) > 1 else chosen
