"""What a leaderboard shows, as rows of text."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from jester_eval.evaluation.intervals import LEVELS
from jester_eval.evaluation.metrics import MAE, RMSE, list_metric, nearest_list_size
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.report.markup import Table
from jester_eval.runs.labels import short
from jester_eval.runs.record import BASELINE_PREFIX
from jester_eval.runs.result import Result
from jester_eval.splits.split import without_history
from jester_eval.study.entries import Entry, folds_of, seed_key
from jester_eval.study.ranking import BASELINE, BY_FALLBACK, LEADER, Ranking

LIST_BASELINE = "most_popular"
UNRANKED_BASELINE = f"{LIST_BASELINE} (baseline)"
_LIST_KINDS = ("ndcg", "precision", "recall", "map", "mrr", "hit_rate", "catalogue_coverage", "popularity", "novelty")
_INTERVAL_COLUMNS = {f"interval_{level}_{key}": f"{level}% {key}" for level in LEVELS for key in ("coverage", "width")}


def ranking_table(board: Ranking) -> Table:
    name, rows = board.metric.name, []
    for row in board.frame.to_dict("records"):
        cells = {
            "#": str(row["rank"]),
            "model": row["model"],
            f"{board.metric.title} [95% CI]": _with_interval(row, name),
        }
        if not board.metric.list_size:
            other = MAE if board.metric == RMSE else RMSE
            coverage = min(row["coverage"], 0.999) if row["coverage"] < 1 else 1
            cells |= {other.title: f"{row[other.name]:.3f}", "prediction coverage": f"{coverage:.1%}"}
        if board.frame["seeds"].max() > 1:
            cells["SD over seeds"] = "one seed" if row["seeds"] == 1 else f"{row['seed_sd']:.3f}"
        versus = "" if row["verdict"] in (LEADER, BASELINE) else _with_interval(row, "difference", "+")
        cells |= {
            "seconds": f"{row['seconds']:.2f}",
            f"vs {LEADER if board.baseline is None else BASELINE} [95% CI]": versus,
        }
        p = "" if math.isnan(row["p_value"]) else "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"
        rows.append(cells | {"p": p, "verdict": row["verdict"]})
    return Table.of(board.title, rows, notes(board))


def legend(board: Ranking) -> str:
    seeds = ", and count the variation between seeds" if board.frame["seeds"].max() > 1 else ""
    pairs = "all pairs of models" if board.baseline is None else "the comparisons with the baseline"
    resampled = resampled_table(board.metric, board.unit)
    return f"Intervals resample {resampled}{seeds}. p is corrected by Holm's method over {pairs}."


def notes(board: Ranking) -> list[str]:
    """What a reader must know to read the ranking rightly."""
    metrics, frame, title = board.leader.metrics, board.frame, board.metric.title
    found = []
    new_users, new_items = (metrics.get(f"new_{kind}_ratings", 0) for kind in ("user", "item"))
    if new_users or new_items:
        found.append(f"Of those held out, {without_history(new_users, new_items, metrics['test_ratings'])}.")
    for label in frame["model"][frame["verdict"] == BY_FALLBACK]:
        found.append(f"{label} does not lead: most of its lead is on ratings that it left to the bias fallback.")
    if board.metric.name.startswith("catalogue_coverage"):
        found.append(f"{title} is no mean over users, so it has no interval and no test.")
    elif old := [result.label for result in board.results if result.sums(board.metric, board.unit) is None]:
        found.append(f"Release 0.1.0 kept no list metrics by user. Run {some(old)} again for intervals and tests.")
    if board.unranked:
        found.append(f"Not ranked, for want of this {title}: {some([entry.label for entry in board.unranked])}.")
    for result in (result for result in board.results if result.record.at_edge):
        found.append(
            f"{result.label} chose {' and '.join(result.record.at_edge)} at the edge of the range; try a wider one."
        )
    return found


def list_runs(board: Ranking) -> dict[str, dict[str, list[Result]]]:
    """By a caption for each way of judging lists, and then by label: a run with lists for each seed."""
    found: dict[str, dict[str, dict[Any, Result]]] = defaultdict(lambda: defaultdict(dict))
    for entry in [*board.entries, *board.unranked]:
        for run in (run for run in board.equivalent_runs(entry) if run.record.plan.top_n):
            found[_list_rules(run)][entry.label].setdefault(seed_key(run), run)
    return {rules: {label: [*runs.values()] for label, runs in found[rules].items()} for rules in sorted(found)}


def list_tables(board: Ranking) -> list[Table]:
    """The list metrics at the metric's length, or near 10, always beside those of the most popular items."""
    tables = []
    for rules, by_label in list_runs(board).items():
        sizes = {size for runs in by_label.values() for size in runs[0].record.plan.top_n}
        size = nearest_list_size(sizes, board.metric.list_size)
        columns = {
            metric.name: metric.title.partition("@")[0] for metric in (list_metric(kind, size) for kind in _LIST_KINDS)
        }
        columns[list_metric("ndcg", size).name] += f"@{size}"
        rows = [{"model": label} | cells for label, runs in by_label.items() if (cells := _means(runs, columns))]
        if LIST_BASELINE not in by_label:
            of_baseline = {BASELINE_PREFIX + key: header for key, header in columns.items()}
            cells = next(filter(None, (_means(runs, of_baseline) for runs in by_label.values())), {})
            rows += [{"model": UNRANKED_BASELINE} | cells] if cells else []
        lacks_baseline = not any(row["model"].startswith(LIST_BASELINE) for row in rows)
        advice = [f"Release 0.1.0 kept no baseline for lists. Run {LIST_BASELINE} beside these."] * lacks_baseline
        tables.append(Table.of(f"Lists of {size}. {rules}", rows, advice))
    return tables


def baseline_values(board: Ranking) -> list[float]:
    """For each seed, the board's list metric for the most popular items. Empty if they are ranked themselves."""
    if any(result.label.split()[0] == LIST_BASELINE for result in board.results):
        return []
    key = BASELINE_PREFIX + board.metric.name
    holders = (entry.runs for entry in board.entries if all(key in run.metrics for run in entry.runs))
    return [*{folds_of(run): run.metrics[key] for run in next(holders, [])}.values()]


def extras_table(board: Ranking) -> Table | None:
    """What only some runs have: prediction intervals, and tuned values."""
    rows = []
    for entry in board.entries:
        cells = _means(
            [run for run in board.equivalent_runs(entry) if run.record.plan.intervals][:1], _INTERVAL_COLUMNS
        )
        cells |= {"chosen in each fold": _chosen(entry)} if entry.result.record.plan.tune else {}
        rows += [{"model": entry.label} | cells] if cells else []
    return Table.of("", rows) if rows else None


def further_tables(board: Ranking) -> list[Table]:
    return [*list_tables(board), *filter(None, [extras_table(board)])]


def fold_count(run: Result) -> int:
    return len({key.partition(".")[0] for key in run.metrics if key.startswith("fold_")})


def some(labels: list[str], most: int = 5) -> str:
    return ", ".join(labels[:most]) + (f" and {len(labels) - most} more" if len(labels) > most else "")


def _with_interval(row: dict[str, Any], key: str, sign: str = "") -> str:
    value, low, high = (f"{row[key + end]:{sign}.3f}" for end in ("", "_ci_low", "_ci_high"))
    return value if math.isnan(row[f"{key}_ci_low"]) else f"{value} [{low}, {high}]"


def _means(runs: list[Result], columns: dict[str, str]) -> dict[str, str]:
    present = [key for key in columns if runs and all(key in run.metrics for run in runs)]
    return {columns[key]: f"{np.mean([run.metrics[key] for run in runs]):.3f}" for key in present}


def _list_rules(run: Result) -> str:
    plan = run.record.plan
    hit = "any held-out interaction" if run.record.data.implicit else f"a rating of {plan.good_rating:g} or more"
    among = " Only each user's held-out items are ranked." if plan.candidates == "held_out" else ""
    least = f" An item needs {plan.min_ratings} ratings to be listed." if plan.min_ratings else ""
    return f"A hit is {hit}.{among}{least}"


def _chosen(entry: Entry) -> str:
    folds = entry.result.record.chosen
    chosen = "; ".join(f"{key} = {', '.join(short(fold[key]) for fold in folds)}" for key in folds[0])
    return chosen + f" (seed {entry.result.record.plan.seed})" * (len(entry.runs) > 1)
