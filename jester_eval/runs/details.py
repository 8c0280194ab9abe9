"""A run's sums for each user in each fold, from which the metric of any group of users or items is computed."""

from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Floats
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.metrics import MAE, RMSE, HitMetric, Hits, Metric, is_built_in
from jester_eval.evaluation.metrics.judged import HeldOutRanks
from jester_eval.runs.record import Record

# In a fold of these splits, all of a test user's ratings are either known or held out, unless max_given is set.
_SPLITS_THAT_USE_EVERY_RATING = {
    "Given",
    "AllBut",
    "Holdout",
    "Bootstrap",
    "Gauge",
    "RatingFolds",
    "ItemFolds",
    "Last",
    "Fixed",
}


class Run(Protocol):
    record: Record

    def table(self, name: str) -> pa.Table: ...


def detailed_sums(run: Run, metric: Metric, by_item_group: bool = False) -> pa.Table | None:
    """Return a metric's numerator and denominator beside `fold`, `user` and `history`, or None if the run lacks them.

    With `by_item_group`, each row is of one `item_group`. A metric of ratings also has `tested` and `covered`, and
    under a split over items `item`. A run of an earlier format has `history` only if its files can tell it.
    """
    if "user_folds" not in run.record.tables:
        return None if by_item_group else _of_earlier_format(run, metric)
    user_folds = run.table("user_folds")
    if metric.list_size:
        sums = _list_sums(run, metric, user_folds, by_item_group)
    else:
        sums = run.table("error_sums") if "error_sums" in run.record.tables else None
    if sums is None or metric.sum_column not in sums.column_names:
        return None
    keys = user_folds.select(["fold", "user", "history"])
    keys = keys.set_column(1, "user", keys["user"].cast(pa.string())).take(sums["user_fold"])
    columns = {name: table[name] for table in (keys, sums) for name in table.column_names}
    if "item_number" in columns:
        columns["item"] = columns.pop("item_number")
    return pa.table(columns)


def _list_sums(run: Run, metric: Metric, user_folds: pa.Table, by_item_group: bool) -> pa.Table | None:
    follows_from_ranks = isinstance(metric, HitMetric) and is_built_in(metric)
    if not (follows_from_ranks or by_item_group):
        return _as_sums(metric, user_folds[metric.name].to_numpy()) if metric.name in user_folds.column_names else None
    if metric.list_size not in run.record.plan.top_n:
        return None
    table = run.table("held_out_ranks")
    if not (follows_from_ranks or metric.name in table.column_names):
        return None
    rows, ranks, ratings, is_liked = (table[name].to_numpy() for name in ("user_fold", "rank", "rating", "liked"))
    held_out = HeldOutRanks(rows, ranks, ratings, is_liked, len(user_folds), metric.list_size)
    if isinstance(metric, HitMetric) and not by_item_group:
        return _as_sums(metric, metric.per_user(Hits(held_out, metric.list_size)))
    groups, parts = table["item_group"].to_numpy(), []
    for group in np.unique(groups):
        if follows_from_ranks and isinstance(metric, HitMetric):
            values = metric.per_user(Hits(held_out.subset(groups == group), metric.list_size))
        else:
            values, liked_in_group = np.full(len(user_folds), np.nan), (groups == group) & is_liked
            values[rows[liked_in_group]] = table[metric.name].to_numpy()[liked_in_group]
        sums = _as_sums(metric, values)
        parts.append(sums.append_column("item_group", pa.array(np.full(len(sums), group))))
    return pa.concat_tables(parts) if parts else None


def _as_sums(metric: Metric, values: Floats) -> pa.Table:
    """Make a row for each row of user_folds whose value counts."""
    rows = np.flatnonzero(~np.isnan(values))
    return pa.table({"user_fold": rows, metric.sum_column: values[rows], metric.count_column: np.ones(len(rows))})


def _of_earlier_format(run: Run, metric: Metric) -> pa.Table | None:
    users = run.table("users")
    if metric.sum_column not in users.column_names:
        return None
    sums = _earlier_list_sums(run, metric) if metric.list_size else _earlier_error_sums(run)
    if sums is None:
        return None
    history = _earlier_history(run.record, sums, users.select(["user", "ratings"]).to_pandas())
    table = pa.Table.from_pandas(sums if history is None else sums.assign(history=history), preserve_index=False)
    # pandas may give the ids another type of string than a newer run has, and the two must be matched.
    return table.set_column(table.column_names.index("user"), "user", table["user"].cast(pa.string()))


def _earlier_error_sums(run: Run) -> pd.DataFrame:
    rows = run.table("predictions").to_pandas()
    errors = (rows["prediction"] - rows["rating"]).abs()
    sums = {RMSE.sum_column: errors**2, MAE.sum_column: errors, "tested": 1, "covered": ~rows["fallback"]}
    return rows[["fold", "user", "item"]].assign(**sums)


def _earlier_list_sums(run: Run, metric: Metric) -> pd.DataFrame | None:
    """Those runs added each user's folds up, so the sums serve only if no user was tested in two folds."""
    users = run.table("users").select(["user", "tested", metric.sum_column, metric.count_column]).to_pandas()
    if len(folds := run.table("folds")) == 1:
        return users.assign(fold=folds["fold"][0].as_py())
    tops = run.table("lists").filter(pc.field("rank") == 1).select(["fold", "user"]).to_pandas()
    return users.merge(tops) if tops["user"].is_unique and len(tops) == len(users) else None


def _earlier_history(record: Record, sums: pd.DataFrame, users: pd.DataFrame) -> pd.Series | None:
    """Work out how many of a user's ratings were known in a fold, from how many they have and how many were tested."""
    scheme = record.split_config[TARGET].rpartition(".")[2]
    unknown = sums.groupby(["user", "fold"])["tested"].sum()
    if scheme == "Time":  # The ratings of later periods were not known either.
        unknown = unknown[::-1].groupby("user").cumsum()
    elif scheme not in _SPLITS_THAT_USE_EVERY_RATING or record.split_config.get("max_given"):
        return None
    joined = sums[["user", "fold"]].join(unknown, on=["user", "fold"]).join(users.set_index("user"), on="user")
    return joined["ratings"] - joined["tested"]
