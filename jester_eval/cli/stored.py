"""Choosing finished runs, for the commands that start from them."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from jester_eval.cli.command import Command
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.metrics import Metric, is_built_in, list_metric, metric_named, nearest_list_size
from jester_eval.runs.labels import pairs
from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import sqlite_path

if TYPE_CHECKING:
    from jester_eval.runs.result import Result
    from jester_eval.runs.sweep import Selection, SweepRecord
    from jester_eval.study.ranking import Ranking
    from jester_eval.tracking.history import History

BEST = "best"
_FILE_OF_PREDICTIONS = "jester_eval.models.Predictions"


class RunsCommand(Command):
    tracking: Tracking
    experiment: str | None = None
    sweep: str | None = None
    metric: str | None = None
    """Null takes the runs' own."""

    @cached_property
    def goal(self) -> Metric | None:
        """The metric that the user named. Their own is taken from the stored runs, so its class need not be at hand."""
        if not self.metric:
            return None
        with suppress(UserError):
            if is_built_in(metric := metric_named(self.metric)):
                return metric
        from jester_eval.runs.result import metric_in

        return metric_in(self.history.select(self.sweep).results, self.metric)

    @cached_property
    def history(self) -> History:
        store = self.tracking.open()
        from jester_eval.tracking.history import History

        return History(store, self.experiment or self.tracking.experiment)

    def selection(self, sweep: str | None) -> Selection:
        selection = self.history.select(sweep)
        if not selection.results:
            where = f" in the sweep {selection.sweeps[0].id}" if sweep and selection.sweeps else ""
            remedy = "Name another with sweep=ID or run=ID." if where else "Run 'jester-eval experiment=compare'."
            remedy = _to_finish(selection.unfinished[-1]) if selection.unfinished else remedy
            raise UserError(f"{self.history.store.shown_uri} has no finished runs{where}. {remedy}")
        return selection

    def chosen_run(self, run: str, for_lists: bool = False) -> Result:
        """The run with that id, or the start of it; or the best of a sweep, by default the latest."""
        from jester_eval.cli.choices import remembered

        choose = partial(self._choose, run, for_lists)
        request = [run, for_lists, self.sweep, self.metric, self.experiment or self.tracking.experiment]
        is_local = self.tracking.enabled and self.database and self.database.exists()
        result, notes = remembered(self.database, request, choose) if self.database and is_local else choose()
        for note in notes:
            notice(note)
        return result

    @property
    def database(self) -> Path | None:
        return sqlite_path(str(self.tracking.resolved().uri))

    def _choose(self, run: str, for_lists: bool) -> tuple[Result, list[str]]:
        if run != BEST:
            return self.history.result(run), []
        from jester_eval.runs.sweep import LATEST
        from jester_eval.study.entries import folds_of
        from jester_eval.study.leaderboards import leaderboards

        selection = self.selection(self.sweep or LATEST)
        for sweep in selection.unfinished:
            raise UserError(f"The sweep {sweep.id} did not end, so its best run is unknown. {_to_finish(sweep)}")
        newest, runs = selection.results[0], selection.results
        metric = self.goal or (for_lists and _list_metric(runs)) or newest.record.plan.goal
        if len(runs) == 1 and not self.sweep:  # A lone run competes with all others on its folds.
            rivals = [each for each in self.selection(None).results if folds_of(each) == folds_of(newest)]
            rivals = [each for each in rivals if each.record.data.implicit == newest.record.data.implicit]
            alike = [each for each in rivals if each.record.plan.list_rules == newest.record.plan.list_rules]
            runs = alike if metric.list_size else rivals
        board = _only(leaderboards(runs, metric))
        models = [each for each in board.results if each.record.model_config[TARGET] != _FILE_OF_PREDICTIONS]
        leader = (models or board.results)[0]
        notes = [f"{each.name} failed, and so did not compete: {each.cause}" for each in selection.failures]
        notes += [f"{board.leader.label} is ahead, but a file of predictions cannot be fitted."] * (
            leader != board.leader
        )
        return leader, [*notes, f"{leader.label} leads by {metric.title}, with {leader.metrics[metric.name]:.3f}."]


def _list_metric(runs: list[Result]) -> Metric | None:
    """nDCG at the length nearest to 10, if the runs all have it and were given no metric."""
    sizes = set.intersection(*(set(run.record.plan.top_n) for run in runs))
    if not sizes or any(run.record.plan.metric for run in runs):
        return None
    return list_metric("ndcg", nearest_list_size(sizes))


def _only(boards: list[Ranking]) -> Ranking:
    if len(boards) > 1:
        leaders = [f"run={str(b.leader.run_id)[:8]} ({_which(b)})" for b in boards[-8:]]
        raise UserError(f"These runs differ in data, split or list rules. Choose a leader: {', '.join(leaders)}.")
    return boards[0]


def _which(board: Ranking) -> str:
    record = board.leader.record
    return " ".join(
        [record.name, *pairs(record.plan.list_rules if board.metric.list_size else {}), "on", board.data_name]
    )


def _to_finish(sweep: SweepRecord) -> str:
    return f"Finish it with {sweep.command or 'the same call'}, or name a run with run=ID."
