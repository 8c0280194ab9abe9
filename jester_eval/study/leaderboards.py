"""Sorting any runs into leaderboards."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from jester_eval.common.errors import printable
from jester_eval.evaluation.metrics import Metric
from jester_eval.runs.result import Result
from jester_eval.study.entries import config_key, folds_of, scheme_of
from jester_eval.study.ranking import Ranking, has_metric


def leaderboards(results: Iterable[Result], metric: Metric | None = None, baseline: str | None = None) -> list[Ranking]:
    """One for each data set, split and way of judging lists. `results` come newest first.

    Splits that differ only in their seed share one, if the same models ran on each. Without `metric`, each is
    ranked by the metric of its newest run.
    """
    by_folds: dict[tuple[str, bool], list[Result]] = defaultdict(list)
    for result in results:
        by_folds[folds_of(result), result.record.data.implicit].append(result)
    pooled: dict[str, list[tuple[Metric, list[Result], list[Result]]]] = defaultdict(list)
    for runs in by_folds.values():
        goal = metric or runs[0].record.plan.goal
        for rules, ranked in _by_list_rules(runs, goal).items():
            family = pooled[json.dumps([scheme_of(runs[0]), goal.name, rules, sorted(set(map(config_key, ranked)))])]
            pool = next((pool for pool in family if not _seeds(pool[1]) & _seeds(ranked)), None)
            if pool is None:
                family.append((goal, [*ranked], [*runs]))
            else:
                pool[1].extend(ranked)
                pool[2].extend(runs)
    if by_folds and not pooled:
        return [Ranking(runs, metric=metric)]  # It says what is missing.
    pools = [(ranked, runs, goal) for family in pooled.values() for goal, ranked, runs in family]
    boards = [Ranking(*pool) for pool in pools]
    if baseline:  # A table that lacks it keeps to its leader, unless all do.
        lacking = [not board.has_model(baseline) for board in boards]
        triples = zip(boards, pools, lacking, strict=True)
        boards = [board if lacks and not all(lacking) else Ranking(*pool, baseline) for board, pool, lacks in triples]
    _name_data_apart(boards)
    return sorted(
        boards, key=lambda board: (board.data_name, board.leader.config["split"].get("given") or 0, board.title)
    )


def _by_list_rules(runs: list[Result], metric: Metric) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for run in (run for run in runs if has_metric(run, metric)):
        groups[json.dumps(run.record.plan.list_rules if metric.list_size else None)].append(run)
    return groups


def _seeds(runs: list[Result]) -> set[int]:
    return {run.record.plan.seed for run in runs}


def _name_data_apart(boards: list[Ranking]) -> None:
    """Different data of one name get as much of their folder as tells them apart, or else their fingerprint."""
    namesakes: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for board in boards:
        record = board.leader.record
        folder = Path(record.folder or "", record.data_config.get("path") or record.data.name).parent
        namesakes[board.data_name][record.fingerprints["data"]] = (*folder.parts, board.data_name)
    for board in boards:
        paths, own = namesakes[board.data_name], board.leader.record.fingerprints["data"]
        depths = range(1, max(map(len, paths.values())) + 1)
        depth = max(depths, key=lambda depth: len({path[-depth:] for path in paths.values()}))
        is_unique = [path[-depth:] for path in paths.values()].count(paths[own][-depth:]) == 1
        board.data_name = printable(Path(*paths[own][-depth:]).as_posix()) + ("" if is_unique else f" ({own[:6]})")
