"""A leaderboard's metric in each period of a split by time with several folds."""

import numpy as np
import pandas as pd

from jester_eval.runs.result import Result
from jester_eval.study.groupings import fold_labels, has_rolling_folds
from jester_eval.study.ranking import BY_FALLBACK, Ranking


def values_by_period(board: Ranking) -> pd.DataFrame | None:
    """Return a row for each period and a column for each model. None if the folds are not periods, or have no sums."""
    if not has_rolling_folds(board.leader.record):
        return None
    columns = {}
    for entry in board.rows:
        by_seed = [values for run in entry.runs if (values := _of_run(run, board)) is not None]
        if len(by_seed) == len(entry.runs):
            columns[entry.label] = pd.concat(by_seed, axis=1).mean(axis=1)
    if not columns:
        return None
    return pd.DataFrame(columns).dropna(how="all").rename(index=fold_labels(board.results))


def periods_led(board: Ranking) -> tuple[int, int, int] | None:
    """Count the periods in which the leader was best alone, those in which it tied for best, and all periods."""
    values, leader = values_by_period(board), board.rows[0].label
    if values is None or leader not in values:
        return None
    no_rivals = [leader, *board.standings["model"][board.standings["verdict"] == BY_FALLBACK]]
    losses = values.map(board.metric.loss)
    if (rivals := losses.drop(columns=no_rivals, errors="ignore")).empty:
        return None
    is_tied = np.isclose(losses[leader], rivals.min(axis=1), rtol=1e-9, atol=0)
    return int(((losses[leader] < rivals.min(axis=1)) & ~is_tied).sum()), int(is_tied.sum()), len(values)


def _of_run(run: Result, board: Ranking) -> pd.Series | None:
    """Return the run's metric in each fold, or None if it stored no sums for it."""
    metric, folds = board.metric, run.table("folds")
    if metric.sum_column not in folds.column_names:
        return None
    sums, counts = folds[metric.sum_column].to_pylist(), folds[metric.count_column].to_pylist()
    return pd.Series(map(metric.mean, sums, counts, strict=True), folds["fold"].to_pylist())
