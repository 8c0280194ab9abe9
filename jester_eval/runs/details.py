"""A run's sums for each user in each fold, from which the metric of any group of users or items is computed."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Floats
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.item_groups import ITEM_GROUPS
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
    """The part of a `Result` that this module needs: its record and its tables."""

    record: Record

    def table(self, name: str) -> pa.Table:
        """Return one of the run's tables by its name."""


def detailed_sums(run: Run, metric: Metric, by_item_group: bool = False) -> pa.Table | None:
    """Return a metric's numerator and denominator beside `fold`, `user` and `history`, or None if the run lacks them.

    With `by_item_group`, each row is of one `item_group`. A metric of ratings also has `tested` and `covered`, and
    under a split over items `item`. A run of an earlier format has `history` only if its files can tell it.
    """
    if "user_folds" not in run.record.tables:
        return None if by_item_group else _of_earlier_format(run, metric)
    if not metric.list_size:
        sums = run.table("error_sums") if "error_sums" in run.record.tables else None
    elif isinstance(metric, HitMetric) and is_built_in(metric):
        sums = _sums_from_ranks(run, metric, by_item_group) if metric.list_size in run.record.plan.top_n else None
    else:
        sums = _stored_list_sums(run, metric, by_item_group)
    if sums is None or metric.sum_column not in sums.column_names:
        return None
    user_folds = run.table("user_folds")
    keys = {"fold": user_folds["fold"], "user": user_folds["user"].cast(pa.string()), "history": user_folds["history"]}
    columns = {name: column.take(sums["user_fold"]) for name, column in keys.items()}
    return pa.table(columns | {name: sums[name] for name in sums.column_names})


def _sums_from_ranks(run: Run, metric: HitMetric, by_item_group: bool) -> pa.Table:
    """Compute a metric of hits again, from the stored ranks of the held-out items."""
    table = run.table("held_out_ranks")
    rows, ranks, ratings, is_liked = (table[name].to_numpy() for name in ("user_fold", "rank", "rating", "liked"))
    held_out = HeldOutRanks(rows, ranks, ratings, is_liked, len(run.table("user_folds")), metric.list_size)
    if not by_item_group:
        return _as_sums(metric, metric.per_user(Hits(held_out, metric.list_size)))
    groups = table["item_group"].to_numpy()
    return _of_item_groups(metric, lambda n: metric.per_user(Hits(held_out.subset(groups == n), metric.list_size)))


def _stored_list_sums(run: Run, metric: Metric, by_item_group: bool) -> pa.Table | None:
    """Read the values that the run stored for a metric that needs more than the ranks, such as a user's own."""
    table = run.table("held_out_ranks" if by_item_group else "user_folds")
    if metric.name not in table.column_names:
        return None
    if not by_item_group:
        return _as_sums(metric, table[metric.name].to_numpy())

    def values_in(group: int) -> Floats:
        liked = table.filter((pc.field("item_group") == group) & pc.field("liked"))
        values = np.full(len(run.table("user_folds")), np.nan)
        values[liked["user_fold"].to_numpy()] = liked[metric.name].to_numpy()
        return values

    return _of_item_groups(metric, values_in)


def _of_item_groups(metric: Metric, values_in: Callable[[int], Floats]) -> pa.Table:
    """Join the sums of all item groups. `values_in` returns a group's value for each row of user_folds."""
    parts = [_as_sums(metric, values_in(group)) for group in range(len(ITEM_GROUPS))]
    groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return pa.concat_tables(parts).append_column("item_group", pa.array(groups))


def _as_sums(metric: Metric, values: Floats) -> pa.Table:
    """Make a row for each row of user_folds whose value counts."""
    rows = np.flatnonzero(~np.isnan(values))
    return pa.table({"user_fold": rows, metric.sum_column: values[rows], metric.count_column: np.ones(len(rows))})


def _of_earlier_format(run: Run, metric: Metric) -> pa.Table | None:
    """Rebuild the sums from the files of a run of format 1 or 2, as far as they allow."""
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
    """Return each user's sums with their fold. Those runs added folds up, so it is None if a user is in two."""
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
