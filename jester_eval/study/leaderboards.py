"""Sorting any runs into leaderboards, so that each leaderboard holds only runs that can be compared."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jester_eval.evaluation.metrics import Metric
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Failure
from jester_eval.study.entries import config_key, folds_of, scheme_of
from jester_eval.study.ranking import Ranking
from jester_eval.study.titles import data_names


@dataclass
class Pool:
    """The runs of one leaderboard, before they are ranked."""

    metric: Metric
    ranked: list[Result]
    on_same_folds: list[Result]
    """The ranked runs, and those that lack the metric. Runs that have it under other rules get a pool of their own."""
    failures: Sequence[Failure] = ()

    def ranking(self, baseline: str | None = None) -> Ranking:
        """Rank the runs, and test each against the leader or the model named `baseline`."""
        return Ranking(self.ranked, self.on_same_folds, self.metric, baseline, self.failures)


def leaderboards(
    results: Iterable[Result],
    metric: Metric | None = None,
    baseline: str | None = None,
    failures: Sequence[Failure] = (),
) -> list[Ranking]:
    """Return a ranking for each data set, split and way of judging lists among `results`, which come newest first.

    Without `metric`, each is ranked by the metric of its newest run.
    """
    runs = list(results)
    found = pools(runs, metric, failures)
    if runs and not found:
        return [Ranking(runs, metric=metric)]  # This raises the error that says which metric the runs lack.
    return sorted(rank_pools(found, baseline), key=reading_order)


def pools(results: Iterable[Result], metric: Metric | None, failures: Sequence[Failure] = ()) -> list[Pool]:
    """Group the runs that can be compared. Splits that differ only by seed share a pool if the same models ran."""
    by_folds: dict[tuple[str, bool], list[Result]] = defaultdict(list)
    for result in results:
        by_folds[folds_of(result), result.record.data.implicit].append(result)
    by_design: dict[str, list[Pool]] = defaultdict(list)
    for runs in by_folds.values():
        goal = metric or runs[0].record.plan.goal
        for rules, ranked in _by_list_rules(runs, goal).items():
            alike = by_design[json.dumps([scheme_of(runs[0]), goal.name, rules, sorted(set(map(config_key, ranked)))])]
            pool = next((pool for pool in alike if not _seeds(pool.ranked) & _seeds(ranked)), None)
            shown = [run for run in runs if run in ranked or not run.has(goal)]
            if pool is None:
                alike.append(Pool(goal, [*ranked], shown, failures))
            else:
                pool.ranked.extend(ranked)
                pool.on_same_folds.extend(shown)
    return [pool for alike in by_design.values() for pool in alike]


def rank_pools(found: Sequence[Pool], baseline: str | None) -> list[Ranking]:
    """Rank each pool, and give different data different names.

    A ranking that lacks the model named `baseline` is tested against its leader. It is an error if all lack it.
    """
    boards = [pool.ranking() for pool in found]
    if baseline:
        none_has_it = not any(board.has_model(baseline) for board in boards)
        boards = [
            pool.ranking(baseline) if none_has_it or board.has_model(baseline) else board
            for pool, board in zip(found, boards, strict=True)
        ]
    for board, name in zip(boards, data_names([board.leader.record for board in boards]), strict=True):
        board.data_name = name
    return boards


def reading_order(board: Ranking) -> tuple[str, float, str]:
    """Return the key by which leaderboards are shown: by data set, and then by how much test users reveal."""
    return board.data_name, board.leader.record.split_config.get("given") or 0, board.title


def _by_list_rules(runs: list[Result], metric: Metric) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for run in (run for run in runs if run.has(metric)):
        groups[json.dumps(run.record.plan.list_rules if metric.list_size else None)].append(run)
    return groups


def _seeds(runs: list[Result]) -> set[int]:
    return {run.record.plan.seed for run in runs}
