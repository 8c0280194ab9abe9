"""Fitting a finished run's model again, as it was when it earned its score."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt

from jester_eval.cli.files import load_with_notes
from jester_eval.cli.stored import BEST, RunsCommand
from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.common.settings import build
from jester_eval.data import Ratings, Source
from jester_eval.models import Model
from jester_eval.provenance import named_paths, scored_model

if TYPE_CHECKING:
    from jester_eval.recommending.recommender import Recommender
    from jester_eval.runs.record import Config, Record
    from jester_eval.runs.result import Result

_FILE_SETTINGS = ("path", "test", "texts", "users", "items")
_PARTS = {"data": "ratings", "texts": "texts", "features": "features", "times": "times"}


@dataclass(frozen=True)
class Subject:
    """What is to be fitted."""

    source: Source
    ratings: Ratings
    model: Model
    seed: int = 0
    min_ratings: int = 0
    run: Result | None = None

    def files(self) -> list[Path]:
        return [*self.source.files(), *named_paths(self.model).values()]

    def fit(self, keep: bool = False) -> Recommender:
        from jester_eval.recommending.kept_fits import fit_or_load

        return fit_or_load(self.model, self.ratings, self.seed, self.min_ratings, keep)


class RefittingCommand(RunsCommand):
    data: Source

    def subject_of(self, run: Result, refit: bool = False) -> Subject:
        """The run's data and model, with the values that most of its folds chose. `refit` accepts newer data."""
        record = run.record
        model = scored_model(record.model_config, record.fingerprints, record.folder)
        again = f"run it again: {record.command}" if record.command else "evaluate it again."
        if model is None:
            raise UserError(f"{run.label} was edited after the run {record.name} scored it. Undo that, or {again}")
        source = self._source_of(record)
        ratings = load_with_notes(source)
        changed = [
            part
            for key, part in _PARTS.items()
            if record.fingerprints.get(key, ratings.fingerprints[key]) != ratings.fingerprints[key]
        ]
        if changed and not refit:
            anyway = "add refit=true to fit its config on them anyway, " if "refit" in self.defaults() else ""
            raise UserError(
                f"These are not the {changed[0]} that the run {record.name} was scored on. "
                f"Bring those back, {anyway}or {again}"
            )
        votes = Counter(map(repr, record.chosen))
        chosen = max(record.chosen, key=lambda values: votes[repr(values)])
        using = " ".join([f"Using {run.label}", *(f"{key}={value}" for key, value in chosen.items())])
        notice(f"{using}, from run {run.run_id}{f', on other {changed[0]} than it was scored on' if changed else ''}.")
        if record.plan.good_rating is not None:
            ratings = replace(ratings, good_rating=record.plan.good_rating)
        return Subject(source, ratings, model.replace(**chosen), record.plan.seed, record.plan.min_ratings, run)

    def located(self, config: Config, record: Record) -> Config:
        """With its files where they are now: here, or else where the run was made, or else beside the store."""
        files = {key: value for key in _FILE_SETTINGS if isinstance(value := config.get(key), str)}
        database = self.database
        for folder in (Path(), *(Path(each) for each in (record.folder, database and database.parent) if each)):
            paths = {key: folder / Path(value).expanduser() for key, value in files.items()}
            if all(path.exists() or any(map(Path.is_file, path.parents)) for path in paths.values()):
                return config if folder == Path() else config | {key: str(path) for key, path in paths.items()}
        return config

    def _source_of(self, record: Record) -> Source:
        """The run's, under what is typed. Another file keeps the run's filters and features, but not its layout."""
        stored = self.located(record.data_config, record)
        typed = {key: value for key, value in self.data.values().items() if self.invocation.sets(f"data.{key}")}
        if any(override.startswith("data=") for override in self.invocation.flags.overrides):
            carried = (
                {*Source.defaults(), "texts", "scale"} - {"name"}
                if self.data.name == "file" and "path" in stored
                else ()
            )
            return self.data.replace(**{key: stored[key] for key in carried if key in stored} | typed)
        source = build(stored, Source)
        if type(source) is not Source:
            return source.replace(**typed)
        if source.name in catalog.names(Source.group) and source.name != "file":
            return catalog.create(Source, source.name, **typed)
        raise UserError("That run was made from Python's data. Add data=file data.path=FILE, with the same ratings.")


class FittingCommand(RefittingCommand):
    """Takes a model and its data from `run` if that is set, or else from the groups."""

    model: Model
    run: str | None = None
    refit: bool = False
    """Fit the run's config on data that have changed since, or that `data=` names."""
    seed: NonNegativeInt = 0

    def subject(self, for_lists: bool = False) -> Subject:
        if not (self.run or self.sweep or self.experiment or self.refit or self.metric):
            typed = self.invocation.sets("data")
            hint = "" if typed else " run=best takes the winner of your latest sweep, and its data."
            notice(f"Using {self.model.label} on {self.data.label}.{hint}")
            return Subject(self.data, load_with_notes(self.data), self.model, self.seed)
        if self.invocation.sets("model"):
            raise UserError("A run brings its own model and settings. Give either model= or the run, not both.")
        return self.subject_of(self.chosen_run(self.run or BEST, for_lists), self.refit)
