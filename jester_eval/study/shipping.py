"""Fitting a finished run's model on all the data, as it was when it earned its score, and registering it."""

from __future__ import annotations

import re
import shlex
import sys
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.data import Ratings, Source
from jester_eval.evaluation.metrics import list_metric, nearest_list_size
from jester_eval.models import Model
from jester_eval.provenance import named_paths, scored_model
from jester_eval.runs.record import BASELINES, Record
from jester_eval.study.data_sets import DataFinder, NamedData

if TYPE_CHECKING:
    from jester_eval.recommending.recommender import Recommender
    from jester_eval.runs.result import Result
    from jester_eval.tracking.store import Store

_PARTS = {"data": "ratings", "texts": "texts", "features": "features", "times": "times", "events": "events"}
"""Each fingerprint of the data, and what a message calls it."""


class OwnModelNotFound(UserError):
    """A run's model is the user's own, and the folder that holds it is not on Python's path."""

    def __init__(self, label: str, folder: Path) -> None:
        super().__init__(f"{label} is your own model, from {folder}. Add that folder to sys.path.")
        self.label, self.folder = label, folder


@dataclass(frozen=True)
class Recipe:
    """All that goes into a fit for use: the model, the data, and the run that chose them, if one did."""

    source: Source
    ratings: Ratings
    model: Model
    seed: int = 0
    min_ratings: int = 0
    run: Result | None = None

    def files(self) -> list[Path]:
        """Return the user's files that the fit reads, which no command may overwrite."""
        return [*self.source.files(), *named_paths(self.model).values()]

    def fit(self, keep: bool = False) -> Recommender:
        """Fit the model, or load the same fit from the cache. `keep` puts a slow fit there."""
        from jester_eval.recommending.kept_fits import fit_or_load

        return fit_or_load(self.model, self.ratings, self.seed, self.min_ratings, keep)

    def register(self, store: Store, name: str) -> str:
        """Fit the model, register it in the store that holds its run, and return the new version's URI."""
        from jester_eval.tracking.registry import register

        check_model_name(name)
        run, ratings = self.run, self.ratings
        if run is None or run.run_id is None:
            raise UserError(
                "Only a run that was logged can be registered. Evaluate it with tracking, such as mlflow.db."
            )
        if not store.holds(run.run_id):
            raise UserError(f"{store.shown_uri} does not hold the run of {run.label}. Pass its store as tracking.")
        noun = "interactions" if ratings.implicit else "ratings"
        scored_on = f"earlier {noun}" if _changed_parts(ratings, run.record) else "them"
        description = (
            f"{run.label}, fitted on all {len(ratings.events):,} {noun} of {ratings.name}. "
            f"It scored {run.headline} on {scored_on}, using {run.record.protocol}."
        )
        return register(store, run.run_id, self.fit(), name, description)


def check_model_name(name: str) -> None:
    """Refuse a name that cannot be part of a model's URI."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise UserError(f"name={name} cannot be part of a model's URI. Use letters, digits, _, . and -.")


def recipe_of(run: Result, finder: DataFinder, data: NamedData, refit: bool | None) -> Recipe:
    """Return the run's data and model, with the tuned values that most of its folds chose.

    `refit` accepts data that has changed since the run. None says that the caller has no such setting.
    """
    record = run.record
    again = f"run it again: {record.command}" if record.command else "evaluate it again."
    model = run.model or _scored_model(run)
    if model is None:
        raise UserError(f"{run.label} was edited after the run {record.name} scored it. Undo that, or {again}")
    source = finder.source_for(record, data)
    ratings = source if isinstance(source, Ratings) else source.load()
    for note in () if isinstance(source, Ratings) else ratings.notes:
        notice(note)
    changed = _changed_parts(ratings, record)
    if changed and not refit:
        anyway = "" if refit is None else "To fit its config on them anyway, add refit=true. "
        raise UserError(
            f"These are not the {changed[0]} that the run {record.name} was scored on. "
            f"{anyway}To keep its score true, use the data as the run had it, or {again}"
        )
    votes = Counter(map(repr, record.chosen))
    chosen = max(record.chosen, key=lambda values: votes[repr(values)])
    using = " ".join([f"Using {run.label}", *(f"{key}={value}" for key, value in chosen.items())])
    origin = f", from run {run.run_id}" if run.run_id else ""
    notice(using + origin + (f", on other {changed[0]} than it was scored on." if changed else "."))
    good_rating = ratings.good_rating if record.plan.good_rating is None else record.plan.good_rating
    ratings = replace(ratings, good_rating=good_rating, task=record.task)
    source = Source(name=ratings.name) if isinstance(source, Ratings) else source
    return Recipe(source, ratings, model.replace(**chosen), record.plan.seed, record.plan.min_ratings, run)


def list_caveat(run: Result) -> str | None:
    """Return a warning if the run's lists were never judged, or lose to a simple baseline."""
    plan, metrics = run.record.plan, run.metrics
    if not plan.top_n:
        return "Its lists were never judged, and a low error does not make a good list. experiment=lists judges them."
    key = list_metric("ndcg", nearest_list_size(plan.top_n)).name
    best, value = max(((name, metrics.get(f"{name}.{key}", 0)) for name in BASELINES), key=lambda pair: pair[1])
    if round(metrics.get(key, value), 3) < round(value, 3):
        return f"Its lists lose to those of model={best}: {key} {metrics[key]:.3f} against {value:.3f}."
    return None


def _changed_parts(ratings: Ratings, record: Record) -> list[str]:
    """Name the parts of the data that are not what the run was scored on."""
    # Under a cut by time a run is made on the data before its minimums, which each fold applies for itself.
    was_unfiltered = ratings.unfiltered and ratings.unfiltered.fingerprint == record.fingerprints["data"]
    now = (ratings.unfiltered if ratings.unfiltered and was_unfiltered else ratings).fingerprints
    return [part for key, part in _PARTS.items() if record.fingerprints.get(key, now.get(key)) != now.get(key)]


def _scored_model(run: Result) -> Model | None:
    record = run.record
    try:
        return scored_model(record.model_config, record.fingerprints, record.folder)
    except UserError as error:
        folder = _config_dir(record)
        if isinstance(error.__cause__, ModuleNotFoundError) and folder and str(folder) not in sys.path:
            raise OwnModelNotFound(run.label, folder) from error
        raise


def _config_dir(record: Record) -> Path | None:
    """Return the folder that the run's command gave as --config-dir, or else the one in which it ran."""
    words = [part for word in shlex.split(record.command or "") for part in re.split(r"(?<=^--config-dir)=", word)]
    named = [value for flag, value in pairwise(words) if flag in ("--config-dir", "-cd")]
    return Path(record.folder or "", *named[-1:]).resolve() if named or record.folder else None
