"""A leaderboard for each group of users or items, with paired tests that are corrected for the number of groups."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.evaluation.metrics import CatalogueCoverage, HitMetric, is_built_in
from jester_eval.evaluation.statistics import Estimates, corrected_p_values, resampled_table
from jester_eval.runs.details import detailed_sums
from jester_eval.runs.result import Result
from jester_eval.study.entries import Entry
from jester_eval.study.groupings import HISTORY, ITEM_POPULARITY, Group, groups_by, require_grouping
from jester_eval.study.ranking import BASELINE, BY_FALLBACK, LEADER, Ranking

FEWEST_TO_TEST = {"users": 5, "items": 5, "folds": 2}
"""With fewer, the units may all differ by the same amount by chance, which would look like certainty."""
_LEAST_COVERAGE = 0.5
"""A model that answers less of a group's ratings than this is mostly its fallback there."""


@dataclass(frozen=True)
class _GroupScores:
    """The entries that have a value in one group. The arrays and `estimates` follow the order of `entries`."""

    label: str
    entries: list[Entry]
    estimates: Estimates
    coverage: Floats
    """The share of the group's held-out ratings that each entry predicted itself. It is 1 for lists."""
    n_users: int
    can_be_tested: bool


class GroupRankings:
    """The rows of one leaderboard, ranked again within each group."""

    def __init__(self, board: Ranking, by: str) -> None:
        """Group the leaderboard's test by `history`, `item_popularity`, `fold` or `user.COLUMN`."""
        require_grouping(by)
        self.board, self.by, self.metric = board, by, board.metric
        self._require_groupable_metric()
        sums = {run: self._sums_of(run) for entry in board.rows for run in entry.runs}
        self._sums = {run: table for run, table in sums.items() if table is not None}
        self.entries = [entry for entry in board.rows if all(run in self._sums for run in entry.runs)]
        """The rows of the leaderboard that can be grouped, in its order."""
        self.left_out = [entry.label for entry in board.rows if not all(run in self._sums for run in entry.runs)]
        """The labels of the rows whose runs, of an earlier release, did not store enough."""
        if not self.entries:
            raise UserError(f"These runs, of an earlier release, did not store what by={by} needs. Run them again.")
        runs = [run for entry in self.entries for run in entry.runs]
        groups = groups_by(by, runs, [self._sums[run] for run in runs])
        self._groups = [scores for scores in map(self._scores_in, groups) if scores]
        if not self._groups:
            raise UserError(f"{self.metric.title} has no value in any group by {by}. Choose another grouping.")
        self.labels = [group.label for group in self._groups]
        """The groups that hold any held-out rating that counts, in order."""

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each group and model. `difference` is from the group's leader, or from the named baseline."""
        tested = [group for group in self._groups if group.can_be_tested]
        baselines = [self._named_baseline(group) for group in tested]
        p_values = corrected_p_values([group.estimates for group in tested], baselines) if tested else []
        by_label = {group.label: each for group, each in zip(tested, p_values, strict=True)}
        frames = [self._standings(group, by_label.get(group.label), len(tested)) for group in self._groups]
        return pd.concat(frames, ignore_index=True)

    def of(self, label: str) -> pd.DataFrame:
        """Return one group's rows of `frame`, the leader first."""
        return self.frame[self.frame["group"] == label]

    def _require_groupable_metric(self) -> None:
        metric = self.metric
        if isinstance(metric, CatalogueCoverage):
            raise UserError(f"{metric.title} is no mean over users, so it has no groups. Choose another metric.")
        if (
            self.by == ITEM_POPULARITY
            and metric.list_size
            and is_built_in(metric)
            and not isinstance(metric, HitMetric)
        ):
            raise UserError(
                f"by={self.by} groups the held-out items, and {metric.title} is not about finding those. "
                f"Choose a metric of hits, such as metric=recall_at_{metric.list_size}."
            )

    def _sums_of(self, run: Result) -> pa.Table | None:
        sums = detailed_sums(run, self.metric, by_item_group=self.by == ITEM_POPULARITY)
        needed = {self._unit_column, *([HISTORY] if self.by == HISTORY else [])}
        if sums is None or not needed <= set(sums.column_names):
            return None
        return sums.filter(pc.greater(sums[self.metric.count_column], 0))

    @property
    def _unit_column(self) -> str:
        return resampled_table(self.metric, self.board.unit).removesuffix("s")

    def _scores_in(self, group: Group) -> _GroupScores | None:
        """Score the entries on one group, or return None if it is empty. A seed that leaves it empty is left out."""
        tables = {}
        for run in (run for entry in self.entries for run in entry.runs):
            if len(table := self._sums[run].filter(group.contains(self._sums[run]))):
                tables[run] = table
        kept = [(entry, [run for run in entry.runs if run in tables]) for entry in self.entries]
        entries = [Entry(runs, entry.label, is_baseline=entry.is_baseline) for entry, runs in kept if runs]
        if not entries:
            return None
        columns = [self._unit_column, self.metric.sum_column, self.metric.count_column]
        estimates = self.board.estimate(entries, [[tables[run].select(columns) for run in e.runs] for e in entries])
        coverage = np.array([_coverage([tables[run] for run in entry.runs]) for entry in entries])
        users = pa.chunked_array([chunk for run in entries[0].runs for chunk in tables[run]["user"].chunks])
        n_users = len(pc.unique(users))
        has_enough = estimates.degrees_of_freedom + 1 >= FEWEST_TO_TEST[f"{self._unit_column}s"]
        can_be_tested = has_enough and bool(np.isfinite(estimates.covariance).all())
        return _GroupScores(group.label, entries, estimates, coverage, n_users, can_be_tested)

    def _named_baseline(self, group: _GroupScores) -> int | None:
        """Return the position among the group's entries of the baseline that the user named, if it is there."""
        labels = [entry.label for entry in group.entries]
        named = None if self.board.baseline is None else self.board.rows[self.board.baseline].label
        return labels.index(named) if named in labels else None

    def _order(self, group: _GroupScores) -> list[int]:
        """Sort the entries' positions by the metric, with a simple baseline first among equals.

        The first place goes to the best entry that predicted most of the group's ratings itself, if there is one.
        """
        losses = [self.metric.loss(value) for value in group.estimates.values]
        order = sorted(range(len(losses)), key=lambda n: (losses[n], not group.entries[n].is_baseline))
        first = next((n for n in order if group.coverage[n] >= _LEAST_COVERAGE), order[0])
        return [first, *(n for n in order if n != first)]

    def _standings(self, group: _GroupScores, p_values: Floats | None, n_tested: int) -> pd.DataFrame:
        """Return one group's leaderboard as a frame, with each entry compared to the leader or the baseline."""
        name, values, order = self.metric.name, group.estimates.values, self._order(group)
        baseline = self._named_baseline(group)
        reference = order[0] if baseline is None else baseline
        margins = difference_margins = p = np.full(len(values), np.nan)
        if p_values is not None:
            margins, p = group.estimates.margins(), p_values[reference]
            difference_margins = group.estimates.difference_margins(n_tested)[reference]
        differences = values - values[reference]
        frame = pd.DataFrame(
            {"by": self.by, "group": group.label, "users": group.n_users, "rank": np.argsort(order) + 1}
        )
        frame["model"] = [entry.label for entry in group.entries]
        frame[name] = values
        frame[f"{name}_ci_low"], frame[f"{name}_ci_high"] = self.metric.interval(values, margins)
        if not self.metric.list_size:
            frame["coverage"] = group.coverage
        frame["difference"] = differences
        frame["difference_ci_low"] = differences - difference_margins
        frame["difference_ci_high"] = differences + difference_margins
        frame["p_value"] = p
        frame["verdict"] = [
            BY_FALLBACK if self.metric.loss(value - values[order[0]]) < -1e-12 else self.board.verdict_of_test(*test)
            for value, *test in zip(values, differences, p, strict=True)
        ]
        frame.loc[reference, ["p_value", "verdict"]] = [math.nan, LEADER if baseline is None else BASELINE]
        return frame.iloc[order]


def _coverage(tables: list[pa.Table]) -> float:
    if "covered" not in tables[0].column_names:
        return 1.0
    covered, tested = (sum(table[key].to_numpy().sum() for table in tables) for key in ("covered", "tested"))
    return float(covered / tested)
