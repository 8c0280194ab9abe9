"""How a run with lists holds the scores of the simple baselines: beside its own, under names like `trending.rank`."""

import pyarrow as pa

from jester_eval.evaluation.metrics.base import split_name
from jester_eval.evaluation.scoring import Scores

_TABLES = ("folds", "user_folds", "held_out_ranks")
"""Their rows are the same for every model on a split, so another model only adds columns."""


def as_baseline(name: str, scores: Scores) -> Scores:
    """Return the part of a baseline's scores that another run keeps, with the baseline's name before each key."""
    metrics = {f"{name}.{key}": value for key, value in scores.metrics.items() if "." not in key and split_name(key)[1]}
    tables = {}
    for table_name in _TABLES:
        table = scores.tables[table_name]
        tables[table_name] = pa.table({f"{name}.{key}": table[key] for key in table.column_names if _judges_lists(key)})
    return Scores(metrics, tables)


def with_baseline(scores: Scores, baseline: Scores) -> Scores:
    """Add to a run's scores what `as_baseline` returned."""
    if "lists" not in scores.tables:
        return scores
    tables = dict(scores.tables)
    for name, added in baseline.tables.items():
        own = tables[name]
        tables[name] = pa.table([*own.columns, *added.columns], [*own.column_names, *added.column_names])
    return Scores(scores.metrics | baseline.metrics, tables)


def table_of_baseline(name: str, table: pa.Table) -> pa.Table:
    """Return one of a run's tables with that baseline's list columns in place of the run's own."""
    keys = table.column_names
    shared = {key: table[key] for key in keys if not _judges_lists(key.rpartition(".")[2])}
    return pa.table(shared | {key.removeprefix(f"{name}."): table[key] for key in keys if key.startswith(f"{name}.")})


def _judges_lists(column: str) -> bool:
    """Whether a table's column holds ranks or the sums of a list metric."""
    return column == "rank" or bool(split_name(column.removesuffix("_count"))[1])
