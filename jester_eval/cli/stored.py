"""Choosing finished runs, for the commands that start from them."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt

from jester_eval.cli.command import Command, load_aloud, output_path
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.common.settings import build
from jester_eval.data import Ratings, Source
from jester_eval.models import Model
from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import sqlite_path

if TYPE_CHECKING:
    from jester_eval.cli.invocation import Invocation
    from jester_eval.report.leaderboard import Leaderboard
    from jester_eval.runs.result import Result
    from jester_eval.tracking.store import Store

LATEST, BEST = "latest", "best"


class RunsCommand(Command):
    tracking: Tracking
    experiment: str | None = None
    sweep: str | None = None

    def boards(self, store: Store, sweep: str | None) -> list[Leaderboard]:
        from jester_eval.report.leaderboard import leaderboards

        results = store.results(store.runs(self.experiment or self.tracking.experiment, sweep, "FINISHED"))
        if not results:
            where = f" of sweep={sweep}" if sweep and sweep != LATEST else ""
            raise UserError(f"{store.shown_uri} has no finished runs{where}. Run 'jester-eval experiment=compare'.")
        return leaderboards(results)

    def output_path(self, out: str, boards: list[Leaderboard]) -> Path:
        configs = [result.config[group] for board in boards for result in board.results for group in ("data", "split")]
        inputs = {Path(config[key]) for config in configs for key in ("path", "texts") if config.get(key)}
        database = sqlite_path(str(self.tracking.resolved().uri))
        return output_path(out, "FILE", [*inputs, *([database] if database else [])])

    def chosen_run(self, store: Store, run: str) -> Result:
        """The run with that id, or the start of it; or the best of a sweep, by default the latest."""
        if run == BEST:
            boards = self.boards(store, self.sweep or LATEST)
            if len(boards) > 1:
                leaders = [f"run={str(b.leader.run_id)[:8]} ({b.leader.about['name']})" for b in boards[-8:]]
                raise UserError(f"These runs differ in data or split. Choose a leader: {', '.join(leaders)}.")
            (board,) = boards
            if len(board.results) == 1 and not self.sweep:  # A lone run competes with all others on its folds.
                split = board.leader.about["fingerprints"]["split"]
                board = next(b for b in self.boards(store, None) if b.leader.about["fingerprints"]["split"] == split)
            return board.leader
        matches = store.results([r for r in store.runs(status="FINISHED") if r.info.run_id.startswith(run)])
        if len(matches) != 1:
            raise UserError(
                f"{len(matches)} finished runs have the id {run}. 'jester-eval compare out=F.csv' lists ids."
            )
        return matches[0]


class RefittingCommand(RunsCommand):
    """Fits a finished run's model again, on that run's data."""

    data: Source
    typed = frozenset[str]()
    """The groups and settings that the command line names."""

    @classmethod
    def launch(cls, invocation: Invocation) -> int:
        command = cls.from_config(invocation.settings())
        command.typed = frozenset(re.split(r"[.=]", override.lstrip("+"))[0] for override in invocation.overrides)
        return command.execute() or 0

    def data_of(self, result: Result) -> tuple[Source, Ratings]:
        """Typed data stands in for the run's own, as when its file has moved, but must hold the same ratings."""
        source = self.data if "data" in self.typed else build(result.config["data"], Source)
        if type(source) is Source:
            raise UserError("That run was made from a DataFrame. Add data=file data.path=FILE, with the same ratings.")
        ratings = load_aloud(source)
        if ratings.fingerprint != result.about["fingerprints"]["data"]:
            raise UserError(
                f"These are not the ratings that the run {result.about['name']} was scored on. Evaluate the model on "
                "them first. Or, for recommend and complete, give model= and data= in place of a run."
            )
        return source, ratings


class FittingCommand(RefittingCommand):
    """Takes a model and its data from `run` if that is set, or else from the groups."""

    model: Model
    run: str | None = None
    seed: NonNegativeInt = 0

    def subject(self) -> tuple[Source, Ratings, Model]:
        if self.run is None and self.sweep is None:
            hint = "" if "data" in self.typed else " run=best takes the winner of your latest sweep, and its data."
            notice(f"Using {self.model.label} on {next(iter(self.data.files()), self.data.name)}.{hint}")
            return self.data, load_aloud(self.data), self.model
        if "model" in self.typed:
            raise UserError("A run brings its own model and settings. Give either model= or the run, not both.")
        result = self.chosen_run(self.tracking.open(), self.run or BEST)
        return *self.data_of(result), tuned_model(result)


def tuned_model(result: Result) -> Model:
    """The run's model, with the values that most of its folds chose."""
    votes = Counter(repr(chosen) for chosen in result.about["chosen"])
    values = max(result.about["chosen"], key=lambda chosen: votes[repr(chosen)])
    notice(
        " ".join([f"Using {result.label}", *(f"{key}={value}" for key, value in values.items())])
        + f", from run {result.run_id}."
    )
    return build(result.config["model"] | values, Model)
