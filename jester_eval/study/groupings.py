"""The ways to divide a test into groups of users or items. Each goes by what was known at training time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.item_groups import ITEM_GROUPS
from jester_eval.evaluation.scoring import USER_COLUMN_PREFIX
from jester_eval.runs.record import Record
from jester_eval.runs.result import Result

HISTORY, ITEM_POPULARITY, FOLD = "history", "item_popularity", "fold"
_RANGES = 4
"""Numbers are cut into at most this many ranges, with about the same number of users in each."""
_MOST_DISTINCT_NUMBERS = 8
"""In a user's column with no more distinct numbers than this, each number is a group."""
_MOST_CATEGORIES = 25
_UNKNOWN, _OTHERS = "(unknown)", "(all others)"


@dataclass(frozen=True)
class Group:
    """One group of users or held-out items."""

    label: str
    contains: Callable[[pa.Table], Bools]
    """Marks the group's rows in a table of `runs.details.detailed_sums`."""


def require_grouping(by: str, user_columns: Sequence[str] | None = None) -> None:
    """Refuse a value of `by` that names no grouping, or none of the users' columns if those are known."""
    if not by.startswith(USER_COLUMN_PREFIX):
        if by not in (HISTORY, ITEM_POPULARITY, FOLD):
            raise UserError(f"by={by} is unknown. {suggest(by, [HISTORY, ITEM_POPULARITY, FOLD, 'user.COLUMN'])}")
    elif user_columns is not None and by.removeprefix(USER_COLUMN_PREFIX) not in user_columns:
        if not user_columns:
            raise UserError(f"by={by} needs the users' columns, which these runs lack. Run them with data.users=FILE.")
        choices = [USER_COLUMN_PREFIX + name for name in user_columns]
        raise UserError(f"by={by} names no column of numbers or categories. {suggest(by, choices)}")


def groups_by(by: str, runs: Sequence[Result], sums: Sequence[pa.Table]) -> list[Group]:
    """Return the groups in the order in which they are shown. `sums` holds each run's detailed sums."""
    if by == HISTORY:
        return _by_history(sums)
    if by == ITEM_POPULARITY:
        return _by_item_popularity(runs)
    if by == FOLD:
        return [
            Group(label, partial(_is_between, "fold", number, number)) for number, label in fold_labels(runs).items()
        ]
    return _by_user_column(by, runs)


def fold_labels(runs: Sequence[Result]) -> dict[int, str]:
    """Return each fold's label by its number. A period of a split by time also shows the day on which it starts."""
    tables = [run.table("folds") for run in runs if "folds" in run.record.tables]
    if not tables:  # Format 1 has no table of folds.
        return {number: str(number) for number in pc.unique(runs[0].table("predictions")["fold"]).to_pylist()}
    folds = max(tables, key=lambda table: "start" in table.column_names)
    labels = {number: str(number) for number in folds["fold"].to_pylist()}
    if "start" in folds.column_names:
        days = pd.to_datetime(folds["start"].to_numpy(), unit="s").strftime("%Y-%m-%d")
        labels = {number: f"{number} ({day})" for number, day in zip(labels, days, strict=True)}
    return labels


def has_rolling_folds(record: Record) -> bool:
    """Whether the run's folds are successive periods of time."""
    return record.split_config[TARGET].endswith(".Time") and len(record.chosen) > 1


def _by_history(sums: Sequence[pa.Table]) -> list[Group]:
    """Cut the users into ranges of history. Those with none are a group apart, as they are a problem of their own."""
    lengths = np.concatenate([table["history"].to_numpy() for table in sums])
    ranges = [(0.0, 0.0), *_quantile_ranges(lengths[lengths > 0])]
    return [Group(_span(low, high), partial(_is_between, "history", low, high)) for low, high in ranges]


def _by_item_popularity(runs: Sequence[Result]) -> list[Group]:
    """Return the item groups, each labelled with the range of its items' training ratings over all folds."""
    groups = [Group(f"{ITEM_GROUPS[0]} (0)", partial(_is_between, "item_group", 0, 0))]
    for number, name in enumerate(ITEM_GROUPS[1:], start=1):
        columns = [f"{name}_fewest_ratings", f"{name}_most_ratings"]
        counts = np.concatenate([run.table("folds")[column].to_numpy() for run in runs for column in columns])
        if counts.any():
            label = f"{name} ({_span(counts[counts > 0].min(), counts.max())})"
            groups.append(Group(label, partial(_is_between, "item_group", number, number)))
    return groups


def _by_user_column(by: str, runs: Sequence[Result]) -> list[Group]:
    """Group the users by one column of the file of users."""
    tables = [run.table("users") for run in runs]
    names = [name for table in tables for name in table.column_names if name.startswith(USER_COLUMN_PREFIX)]
    require_grouping(by, sorted({name.removeprefix(USER_COLUMN_PREFIX) for name in names}))
    # The runs may have read different files of users. One file must define the groups for all of them.
    holders = [
        (run.record.fingerprints["features"], table)
        for run, table in zip(runs, tables, strict=True)
        if by in table.column_names
    ]
    users = pa.concat_tables(table.select(["user", by]) for features, table in holders if features == holders[0][0])
    users = users.take(pc.index_in(pc.unique(users["user"]), users["user"]))
    is_numeric = pa.types.is_floating(users[by].type)
    members = _members_by_number(users[by].to_numpy()) if is_numeric else _members_by_category(users[by])
    members[_UNKNOWN] = ~np.any([np.zeros(len(users), dtype=bool), *members.values()], axis=0)
    return [Group(label, partial(_is_one_of, users["user"].filter(mask))) for label, mask in members.items()]


def _members_by_number(numbers: Floats) -> dict[str, Bools]:
    known = numbers[~np.isnan(numbers)]
    distinct = np.unique(known).tolist()
    ranges = [(each, each) for each in distinct] if len(distinct) <= _MOST_DISTINCT_NUMBERS else _quantile_ranges(known)
    return {_span(low, high): (low <= numbers) & (numbers <= high) for low, high in ranges}


def _members_by_category(categories: pa.ChunkedArray) -> dict[str, Bools]:
    """Mark each category's users, the largest category first. A user with several categories is in several groups."""
    names, owners = pc.list_flatten(categories), pc.list_parent_indices(categories).to_numpy()
    by_size = sorted(pc.value_counts(names).to_pylist(), key=lambda each: (-each["counts"], each["values"]))
    ordered = [each["values"] for each in by_size]
    wanted = {name: [name] for name in ordered[:_MOST_CATEGORIES]} | {_OTHERS: ordered[_MOST_CATEGORIES:]}
    members = {}
    for label, chosen in wanted.items():
        members[label] = np.zeros(len(categories), dtype=bool)
        members[label][owners[pc.is_in(names, pa.array(chosen, names.type)).to_numpy()]] = True
    return members


def _quantile_ranges(values: np.ndarray) -> list[tuple[float, float]]:
    """Cut values into ranges of about equal size, and return each one's lowest and highest value."""
    if not len(values):
        return []
    highest = np.unique(np.quantile(values, np.arange(1, _RANGES + 1) / _RANGES, method="inverted_cdf"))
    lowest = [values.min(), *(values[values > end].min() for end in highest[:-1])]
    return [(float(low), float(high)) for low, high in zip(lowest, highest, strict=True)]


def _span(low: float, high: float) -> str:
    return f"{low:.15g}" if low == high else f"{low:.15g} to {high:.15g}"


def _is_between(column: str, low: float, high: float, sums: pa.Table) -> Bools:
    values = sums[column].to_numpy()
    return (low <= values) & (values <= high)


def _is_one_of(users: pa.ChunkedArray, sums: pa.Table) -> Bools:
    return pc.is_in(sums["user"].cast(pa.string()), users.combine_chunks()).to_numpy()
