"""The simple baselines, as entries of a leaderboard.

A run with lists also stores the scores of the simple baselines on its folds. They can therefore be ranked and tested
beside the models even if nobody ran them.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from jester_eval.common.settings import TARGET
from jester_eval.evaluation.metrics import Metric
from jester_eval.runs.baseline_columns import table_of_baseline
from jester_eval.runs.labels import pairs
from jester_eval.runs.record import BASELINES
from jester_eval.runs.result import Result
from jester_eval.study.entries import Entry, folds_of

RATING_BASELINES = ("global_mean", "item_mean", "user_mean", "bias")


class BaselineResult(Result):
    """The scores of one baseline, read from the runs of other models on the same folds."""

    def __init__(self, runs: Sequence[Result], name: str) -> None:
        # Only newer runs hold the baselines' sums by user, in the table user_folds.
        self._fullest = max(runs, key=lambda run: ("user_folds" in run.record.tables, len(run.record.plan.top_n)))
        self._name, prefix, first = name, f"{name}.", self._fullest.record
        list_sizes = sorted({size for run in runs for size in run.record.plan.top_n})
        record = replace(
            first,
            name=" ".join([name, *pairs(first.rival_settings)]),
            label=" ".join([name, *pairs(first.rival_settings), "(baseline)"]),
            model_config={TARGET: name, "name": name},
            plan=first.plan.replace(top_n=list_sizes, tune={}, trials=None, intervals=False, pictures=False),
            chosen=[{} for _ in first.chosen],
            at_edge=[],
            side_information=[],
            tables=[table for table in first.tables if table not in ("predictions", "lists")],
            pictures=[],
        )
        metrics = {
            key.removeprefix(prefix): value
            for run in (*reversed(runs), self._fullest)
            for key, value in run.metrics.items()
            if key.startswith(prefix)
        }
        super().__init__(record, metrics)

    def table(self, name: str) -> pa.Table:
        """Return a run's table with the baseline's columns in place of the run's own."""
        return table_of_baseline(self._name, self._fullest.table(name))


def baseline_entries(runs: Sequence[Result]) -> list[Entry]:
    """Return an entry for each baseline whose scores the runs hold on all their folds, unless it is among the runs."""
    by_label: dict[str, list[Result]] = defaultdict(list)
    for name in BASELINES:
        holders = defaultdict(list)
        for run in runs:
            if any(key.startswith(f"{name}.") for key in run.metrics):
                holders[
                    run.record.plan.seed, run.record.fingerprints["split"], *pairs(run.record.rival_settings)
                ].append(run)
        for result in (BaselineResult(same_folds, name) for same_folds in holders.values()):
            by_label[result.label].append(result)
    were_run, folds = {run.record.label for run in runs}, set(map(folds_of, runs))
    return [
        Entry(results, label, is_baseline=True)
        for label, results in by_label.items()
        if results[0].record.name not in were_run and set(map(folds_of, results)) == folds
    ]


def is_simple(entry: Entry, metric: Metric) -> bool:
    """Whether the entry is one of the simple baselines for that kind of metric, run or not."""
    return entry.result.record.model_config["name"] in (BASELINES if metric.list_size else RATING_BASELINES)
