"""The settings of the commands that start from finished runs."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from jester_eval.cli.command import Command
from jester_eval.common.errors import UserError
from jester_eval.evaluation.metrics import Metric, is_built_in, metric_named
from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import sqlite_path

if TYPE_CHECKING:
    from jester_eval.runs.sweep import Selection
    from jester_eval.tracking.history import History


class RunsCommand(Command):
    """A command that reads runs from the store."""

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

        return metric_in(self.stored_runs.select(self.sweep).results, self.metric)

    @cached_property
    def stored_runs(self) -> History:
        """The runs in the store, which is opened on first use."""
        store = self.tracking.open()
        from jester_eval.tracking.history import History

        return History(store, self.experiment or self.tracking.experiment)

    def selection(self, sweep: str | None) -> Selection:
        """Select one sweep's runs, or all runs, and refuse an empty selection."""
        history = self.stored_runs
        from jester_eval.study.winner import finished_runs

        return finished_runs(history, sweep)

    @property
    def database(self) -> Path | None:
        """The store's file, if it is a local one."""
        return sqlite_path(str(self.tracking.resolved().uri))
