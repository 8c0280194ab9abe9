"""From a model's output on every fold to a run's metrics and tables, which docs/formats.md describes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from jester_eval.data import Ratings
from jester_eval.evaluation.fold_scores import FoldOutput, FoldScores
from jester_eval.evaluation.metrics import MAE, MSE, NDCG, RMSE, CatalogueCoverage, Metric
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.statistics import Estimates, resampled_table
from jester_eval.splits import Fold, Split

USER_COLUMN_PREFIX = "user."
"""Before the name of each column of `data.users` in a run's table of users."""


@dataclass(frozen=True)
class Scores:
    """A run's metrics and tables, each by its name."""

    metrics: dict[str, float]
    tables: dict[str, pa.Table]


def score(outputs: Iterable[tuple[Fold, FoldOutput]], split: Split, plan: Plan) -> Scores:
    """Score each fold's output as it comes, and pool the folds."""
    folds = [FoldScores(output, fold, plan, split.unit) for fold, output in outputs]
    tables = {"users": _users_table(folds, split.ratings), "items": _items_table(folds, split.ratings)}
    tables["folds"] = _folds_table(folds, split)
    tables |= {name: _joined_rows(name, folds, split) for name in folds[0].rows}
    metrics = _pooled_metrics(folds, split.ratings, plan)
    metrics |= _intervals(tables, split, plan)
    metrics |= _counts(folds, tables["users"], split, plan)
    metrics |= _metrics_by_fold(folds, split, plan)
    # The plan's metric goes first, because MLflow's charts open on the metric that was logged first.
    return Scores(dict(sorted(metrics.items(), key=lambda pair: pair[0] != plan.goal.name)), tables)


def _pooled_metrics(folds: list[FoldScores], ratings: Ratings, plan: Plan) -> dict[str, float]:
    """Compute each metric from the sums of those folds. `rmse_covered` leaves out the cells that a model left open."""
    totals = {key: sum(fold.totals[key] for fold in folds) for key in folds[0].totals}
    metrics = {
        metric.name: metric.mean(totals[metric.sum_column], totals[metric.count_column])
        for metric in (*plan.rating_metrics, *plan.list_metrics)
        if metric.sum_column in totals
    }
    if RMSE.name in metrics:
        mae, (lowest, highest) = metrics[MAE.name], ratings.scale
        metrics[MSE.name] = MSE.mean(totals[MSE.sum_column], totals["tested"])
        metrics["nmae"] = mae / (highest - lowest) if mae else 0.0
        metrics["coverage"] = totals["covered"] / totals["tested"]
        metrics["rmse_covered"] = RMSE.mean(totals["covered_squared_error"], totals["covered"])
    metrics |= {key: total / totals["tested"] for key, total in totals.items() if key.startswith("interval_")}
    if listed := [fold.listed_items for fold in folds if fold.listed_items is not None]:
        items = np.concatenate(listed)
        for coverage in map(CatalogueCoverage().at, plan.top_n):
            metrics[coverage.name] = coverage.of_lists(items, ratings.n_items)
    return metrics | {key: totals[key] for key in folds[0].seconds}


def _intervals(tables: dict[str, pa.Table], split: Split, plan: Plan) -> dict[str, float]:
    """Compute the 95% interval of each metric that has sums."""
    ends: dict[str, float] = {}
    metrics: list[Metric] = [MSE, *plan.rating_metrics, *plan.list_metrics]
    for metric in metrics:
        table = tables[resampled_table(metric, split.unit)]
        if table.schema.get_field_index(metric.sum_column) >= 0:
            sums, counts = table[metric.sum_column].to_numpy(), table[metric.count_column].to_numpy()
            estimates = Estimates.of_mean(sums[:, None], counts, metric.root)
            low, high = metric.interval(estimates.values[0], estimates.margins()[0])
            ends |= {f"{metric.name}_ci_low": float(low), f"{metric.name}_ci_high": float(high)}
    return ends


def _counts(folds: list[FoldScores], users: pa.Table, split: Split, plan: Plan) -> dict[str, float]:
    """Count what was tested. `list_users` are those whom the list metrics average over."""
    keys = ("test_ratings", "new_user_ratings", "new_item_ratings")
    counts: dict[str, float] = {key: sum(fold.totals[key] for fold in folds) for key in keys}
    if "lists" in folds[0].rows:
        counts["list_users"] = int(np.count_nonzero(users[NDCG.at(plan.top_n[0]).count_column].to_numpy()))
        listed = [fold.listed_items for fold in folds if fold.listed_items is not None]
        counts["users_without_list"] = sum(int(np.count_nonzero(items[:, 0] < 0)) for items in listed)
        counts["lists_asked_for"] = sum(map(len, listed))
    return counts | split.user_tally


def _metrics_by_fold(folds: list[FoldScores], split: Split, plan: Plan) -> dict[str, float]:
    """Return each fold's own values, the spread between them, and the mean of the facts that the fits reported."""
    by_fold = [_pooled_metrics([fold], split.ratings, plan) | fold.facts for fold in folds]
    metrics = {key: float(np.mean([each.get(key, np.nan) for each in by_fold])) for key in folds[0].facts}
    for key in dict.fromkeys((RMSE.name, MSE.name, MAE.name, plan.goal.name)):
        if len(folds) > 1 and key in by_fold[0]:
            metrics[f"{key}_sd"] = float(np.std([each[key] for each in by_fold], ddof=1))
    for number, values in zip(split.fold_numbers, by_fold, strict=True):
        # Every list metric at every size would be hundreds of values for each fold, so only the plan's is kept.
        kept = [key for key in values if "_at_" not in key or key == plan.goal.name]
        metrics |= {f"fold_{number}.{key}": values[key] for key in kept}
    return metrics


def _users_table(folds: list[FoldScores], ratings: Ratings) -> pa.Table:
    """Make a row for each tested user, with their sums over all folds and their columns from `data.users`."""
    users, rows = np.unique(np.concatenate([fold.users for fold in folds]), return_inverse=True)
    columns = {"user": pa.array(ratings.user_ids[users], pa.string()), "ratings": ratings.user_counts[users]}
    for key in folds[0].by_user:
        values = np.concatenate([fold.by_user[key] for fold in folds])
        columns[key] = np.bincount(rows, values).astype(values.dtype)
    for name, numbers in ratings.user_features.numbers.items():
        columns[USER_COLUMN_PREFIX + name] = numbers[users]
    for name, categories in ratings.user_features.categories.items():
        columns[USER_COLUMN_PREFIX + name] = pa.array(categories, pa.list_(pa.string())).take(users)
    return pa.table(columns)


def _items_table(folds: list[FoldScores], ratings: Ratings) -> pa.Table:
    """Make a row for each tested item, with its sums over all folds."""
    sums = {key: np.sum([fold.by_item[key] for fold in folds], axis=0) for key in folds[0].by_item}
    table = pa.table({"item": pa.array(ratings.item_ids, pa.string()), "ratings": ratings.item_counts} | sums)
    return table.filter(sums["tested"] > 0)


def _folds_table(folds: list[FoldScores], split: Split) -> pa.Table:
    """Make a row for each fold, with its sums and, under a split by time, the moment at which its period starts."""
    numbered = zip(split.fold_numbers, folds, strict=True)
    table = pa.Table.from_pylist([{"fold": number} | fold.totals | fold.item_group_ranges for number, fold in numbered])
    return table.append_column("start", pa.array(split.starts)) if split.starts and split.ratings.is_dated else table


def _joined_rows(name: str, folds: list[FoldScores], split: Split) -> pa.Table:
    """Put the folds' rows of one table one after another, with ids in place of numbers, and without copying them."""
    ids = {"user": split.ratings.user_ids, "item": split.ratings.item_ids}
    ids = {kind: pa.array(names, pa.string()) for kind, names in ids.items() if kind in folds[0].rows[name]}
    parts, first_user_fold = [], 0
    for number, fold in zip(split.fold_numbers, folds, strict=True):
        rows = fold.rows[name]
        if "user_fold" in rows:  # It points at a row of user_folds, which names the fold and the user.
            rows = rows | {"user_fold": rows["user_fold"] + first_user_fold}
        else:
            rows = {"fold": np.full(len(rows["user"]), number, dtype=np.int32)} | rows
        parts.append(pa.table(rows | {kind: pa.DictionaryArray.from_arrays(rows[kind], ids[kind]) for kind in ids}))
        first_user_fold += len(fold.users)
    return pa.concat_tables(parts)
