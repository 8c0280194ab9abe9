"""Choosing the run to ship. The command line and the Python API both choose here."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from jester_eval.common.errors import UserError
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.metrics import Metric, list_metric, nearest_list_size
from jester_eval.runs.labels import pairs
from jester_eval.runs.result import Result, metric_in
from jester_eval.runs.sweep import Selection, SweepRecord
from jester_eval.study.data_sets import DataFinder, NamedData
from jester_eval.study.leaderboards import leaderboards
from jester_eval.study.ranking import Ranking

if TYPE_CHECKING:
    from jester_eval.tracking.history import History

_FILE_OF_PREDICTIONS = "jester_eval.models.Predictions"


@dataclass(frozen=True)
class Choice:
    """A chosen run, and what to tell the user about the choice."""

    run: Result
    notes: list[str]


def finished_runs(history: History, sweep: str | None) -> Selection:
    """Select one sweep, or all of them, and refuse a selection that has no finished run."""
    selection = history.select(sweep)
    if not selection.results:
        where = f" in the sweep {selection.sweeps[0].id}" if sweep and selection.sweeps else ""
        remedy = "Name another with sweep=ID or run=ID." if where else "Run 'jester-eval experiment=compare'."
        remedy = _how_to_finish(selection.unfinished[-1]) if selection.unfinished else remedy
        raise UserError(f"{history.store.shown_uri} has no finished runs{where}. {remedy}")
    return selection


def best_run(
    history: History, finder: DataFinder, data: NamedData, sweep: str | None, metric: str | None, for_lists: bool
) -> Choice:
    """Return the leader of a sweep, which is by default the latest on the data in question.

    Where the runs have lists and were given no metric, `for_lists` takes the leader by nDCG.
    """
    everything = finished_runs(history, sweep)
    on_the_data = _runs_on_the_data(everything.results, finder, data, must_match=not sweep)
    latest = finished_runs(history, sweep or _latest_sweep(everything, on_the_data))
    for unfinished in latest.unfinished:
        raise UserError(
            f"The sweep {unfinished.id} did not end, so its best run is unknown. {_how_to_finish(unfinished)}"
        )
    wanted = {run.run_id for run in on_the_data}
    runs = [run for run in latest.results if run.run_id in wanted]
    goal = metric_in(runs, metric) if metric else (for_lists and _list_metric(runs)) or runs[0].record.plan.goal
    if len(runs) == 1 and not sweep:
        runs = _rivals_of(runs[0], on_the_data, goal)
    choice = leader_among(runs, goal)
    failures = [f"{each.name} failed, and so did not compete: {each.cause}" for each in latest.failures]
    return replace(choice, notes=[*failures, *choice.notes])


def leader_among(runs: list[Result], metric: Metric | None = None) -> Choice:
    """Return the best of those runs that can be fitted again. Without a metric, their lists decide if they have any."""
    metric = metric or _list_metric(runs) or runs[0].record.plan.goal
    boards = leaderboards(runs, metric)
    if len(boards) > 1:
        leaders = [f"run={str(board.leader.run_id)[:8]} ({_described(board)})" for board in boards[-8:]]
        raise UserError(f"These runs differ in data, split or list rules. Choose a leader: {', '.join(leaders)}.")
    (board,) = boards
    models = [each for each in board.results if each.record.model_config[TARGET] != _FILE_OF_PREDICTIONS]
    leader = (models or board.results)[0]
    notes = [f"{leader.label} leads by {metric.title}, with {leader.metrics[metric.name]:.3f}."]
    if leader is not board.leader:
        notes.insert(0, f"{board.leader.label} is ahead, but a file of predictions cannot be fitted.")
    if board.rows[0].is_baseline:
        notes[-1] = f"{leader.label} is the best of the runs by {metric.title}, with {leader.metrics[metric.name]:.3f}."
    return Choice(leader, notes)


def _runs_on_the_data(runs: list[Result], finder: DataFinder, data: NamedData, must_match: bool) -> list[Result]:
    """Return the runs on the named data, or on the only data that there is. Otherwise ask which is meant."""
    data_sets = finder.by_data_set(runs)
    if data.names_a_data_set and (must_match or len(data_sets) > 1):
        matching = set(finder.matching(data_sets, data))
        if not matching:
            raise UserError(
                "No finished run was made on that data, so it has no best run. Compare some models on it first. "
                f"To fit another data set's leader on it, name that run's sweep or its id: {_choices(data_sets, True)}."
            )
        return [run for run in runs if run in matching]
    if len(data_sets) > 1 and must_match:
        raise UserError(
            f"The store has runs on {len(data_sets)} data sets. Say which one: {_choices(data_sets, False)}."
        )
    return runs


def _latest_sweep(everything: Selection, runs: list[Result]) -> str:
    """Return the latest sweep that has one of those runs, or that stopped before it had any run at all."""
    wanted = set(runs)
    sweeps = [sweep for sweep in everything.sweeps if sweep.confirms is None] or everything.sweeps
    on_the_data = [sweep for sweep in sweeps if wanted.intersection(everything.members[sweep.id])]
    # Nothing tells which data a sweep with no finished run was on, unless there is only one.
    if len(runs) == len(everything.results) or not on_the_data:
        return sweeps[-1].id
    return on_the_data[-1].id


def _rivals_of(lone: Result, runs: list[Result], metric: Metric) -> list[Result]:
    """Return all the runs on the same folds. A sweep of one run competes with those."""
    rivals = [run for run in runs if run.record.folds == lone.record.folds]
    rivals = [run for run in rivals if run.record.data.implicit == lone.record.data.implicit]
    return [run for run in rivals if not metric.list_size or run.record.plan.list_rules == lone.record.plan.list_rules]


def _list_metric(runs: list[Result]) -> Metric | None:
    """Return nDCG at the length nearest to 10, if the runs all have it and were given no metric."""
    runs = [run for run in runs if "constant_scores" not in run.metrics] or runs  # Those have no lists to judge.
    sizes = set.intersection(*(set(run.record.plan.top_n) for run in runs))
    if not sizes or any(run.record.plan.metric for run in runs):
        return None
    return list_metric("ndcg", nearest_list_size(sizes))


def _choices(data_sets: list[list[Result]], by_run: bool) -> str:
    """List what the user could add to the command, for each data set."""
    choices = []
    for runs in data_sets[-8:]:
        record = runs[0].record
        if by_run or not (record.data_config.get("path") or record.command):
            same_folds = _rivals_of(runs[0], runs, record.plan.goal)
            choices.append(f"run={str(leader_among(same_folds).run.run_id)[:8]} (the leader on {record.data.name})")
        elif path := DataFinder().located(record.data_config, record).get("path"):
            choices.append(f"data=file data.path={shlex.quote(path)}")
        else:
            choices.append(f"data={record.data.name}")
    return ", or ".join(choices)


def _described(board: Ranking) -> str:
    record = board.leader.record
    rules = pairs(record.plan.list_rules) if board.metric.list_size else []
    return " ".join([record.name, *rules, "on", board.data_name])


def _how_to_finish(sweep: SweepRecord) -> str:
    return f"Finish it with {sweep.command or 'the same call'}, or name a run with run=ID."
