"""Everything that the command line does, from Python. Nothing here needs Hydra, and MLflow only on request."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from jester_eval.common import catalog
from jester_eval.common.errors import UserError, explaining_memory_errors
from jester_eval.common.settings import plain
from jester_eval.data import Ratings, Source
from jester_eval.data.features import Features
from jester_eval.data.frames import from_frame
from jester_eval.models import Model, as_model
from jester_eval.recommending.recommender import Recommender
from jester_eval.recommending.saving import load as load_model
from jester_eval.recommending.saving import save as save_model
from jester_eval.report.leaderboard import Leaderboard
from jester_eval.report.results import ResultsTable
from jester_eval.runs.result import Result, metric_in
from jester_eval.runs.spec import Spec
from jester_eval.splits import Ask, Scheme
from jester_eval.splits.file import holds_split, write_split
from jester_eval.study import winner
from jester_eval.study.data_sets import DataFinder, NamedData, frame_read_like
from jester_eval.study.groupings import require_grouping
from jester_eval.study.inputs import data_key
from jester_eval.study.leaderboards import leaderboards
from jester_eval.study.ranking import Ranking
from jester_eval.study.sections import Section
from jester_eval.study.shipping import Recipe, recipe_of
from jester_eval.study.study import Study
from jester_eval.study.suitability import require_suitable
from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import sqlite_path

if TYPE_CHECKING:
    from jester_eval.drawing.plot import Plot

__all__ = [
    "Leaderboard",
    "Result",
    "ResultsTable",
    "UserError",
    "best_run",
    "compare",
    "evaluate",
    "export_split",
    "figures",
    "fit",
    "from_frame",
    "load",
    "load_model",
    "questions",
    "refit",
    "register",
    "results_table",
    "save_model",
]

type Data = pd.DataFrame | Ratings | Source | str
"""A DataFrame of user, item and rating; loaded ratings; or a data config or its name."""
ModelSpec = Model | str | dict[str, Any]
SplitSpec = Scheme | str | dict[str, Any]


@explaining_memory_errors()
def load(config: str, /, **settings: Any) -> Ratings:
    """Load a data set as `data=CONFIG data.KEY=VALUE` does, such as `load("file", path="my.csv")`."""
    return catalog.create(Source, config, **settings).load()


@explaining_memory_errors()
def evaluate(
    data: Data,
    model: ModelSpec | None = None,
    split: SplitSpec = "auto",
    *,
    tracking: Tracking | str | None = None,
    rerun: bool = False,
    out: str | Path | None = None,
    **plan: Any,
) -> Result:
    """Cross-validate one model: by default `gaussian`, or on implicit feedback `best_list`.

    `tracking` is a store's URI, and `out` a folder for the result's files. `plan` takes the command line's `seed`,
    `metric`, `tune`, `trials`, `top_n`, `good_rating`, `candidates`, `min_ratings`, `repeats`,
    `intervals` and `pictures`.
    """
    return _run(data, [model], split, tracking, rerun, plan, Path(out) if out else None)[0]


@explaining_memory_errors()
def compare(
    data: Data,
    models: Iterable[ModelSpec],
    split: SplitSpec = "auto",
    *,
    baseline: str | None = None,
    by: str | None = None,
    tracking: Tracking | str | None = None,
    rerun: bool = False,
    **plan: Any,
) -> Leaderboard:
    """Rank several models on the same folds, and test each against the leader or the model named `baseline`.

    `by` also ranks them within groups, as the leaderboard's method `by` does. The result is its `groups`.
    """
    if by:  # A misspelt name is refused before the work, which it would waste.
        features = _ratings(data).user_features if by.startswith("user.") else Features()
        require_grouping(by, [*features.numbers, *features.categories])
    if "out" in plan:
        raise UserError("compare has a result for each model, so it takes no out. Call save on each of its results.")
    results = _run(data, [models] if isinstance(models, str | Model | dict) else models, split, tracking, rerun, plan)
    board = Leaderboard(results, baseline=baseline)
    board.groups = board.by(by) if by else None
    return board


def results_table(*runs: Leaderboard | Result, metric: str | None = None, baseline: str | None = None) -> ResultsTable:
    """Make a table of models by data sets from what `compare` and `evaluate` returned. Seeds are pooled."""
    return ResultsTable(_boards(runs, metric, baseline))


def figures(
    *runs: Leaderboard | Result, metric: str | None = None, baseline: str | None = None, by: str | None = None
) -> dict[str, Plot]:
    """Return the report's figures by name. Each has a `caption`, a Matplotlib `figure` and `save(path)`."""
    from jester_eval.report.figures import Figures

    return Figures([Section(_boards(runs, metric, baseline))], by).by_name()


@explaining_memory_errors()
def fit(
    data: Data,
    model: ModelSpec | None = None,
    *,
    seed: int = 0,
    good_rating: float | None = None,
    min_ratings: int = 0,
    repeats: bool = False,
) -> Recommender:
    """Fit a model on all the ratings, to recommend and predict.

    An item with under `min_ratings` ratings is never listed. With `repeats`, one that the user has had may be.
    """
    ratings = _ratings(data)
    good_rating = ratings.good_rating if good_rating is None else good_rating
    ratings = replace(ratings, good_rating=good_rating, task=replace(ratings.usual_task, repeats=repeats))
    unfitted = _model(model, ratings, seed)
    require_suitable(unfitted, ratings, by_lists=False)
    return Recommender.fit(unfitted, ratings, seed, min_ratings)


def best_run(
    data: Data | None = None,
    *,
    tracking: Tracking | str | None = None,
    experiment: str | None = None,
    sweep: str | None = None,
    metric: str | None = None,
) -> Result:
    """Return the stored run that `run=best` means: the leader of the latest sweep on that data.

    `data` may be left out if the store, by default mlflow.db, holds one data set.
    """
    store = _tracking(tracking).open()
    from jester_eval.tracking.history import History

    history = History(store, experiment)
    return winner.best_run(history, _finder(tracking), _named(data), sweep, metric, for_lists=True).run


@explaining_memory_errors()
def refit(run: Result | Leaderboard, data: Data | None = None) -> Recommender:
    """Fit a run's model, or a leaderboard's winner, on all the data, with the run's tuned values and list rules.

    `data` may be newer than the run's. Without it, the run's own files are read, and must be unchanged.
    """
    recipe = _recipe(run, data, None)
    return Recommender.fit(recipe.model, recipe.ratings, recipe.seed, recipe.min_ratings)


@explaining_memory_errors()
def register(
    run: Result | Leaderboard, name: str, data: Data | None = None, *, tracking: Tracking | str | None = None
) -> str:
    """Do as `refit` does, register the model in the store that holds the run, and return its URI."""
    return _recipe(run, data, tracking).register(_tracking(tracking).open(), name)


@explaining_memory_errors()
def export_split(
    data: Data, out: str | Path, split: SplitSpec = "auto", *, seed: int = 0, repeats: bool = False
) -> None:
    """Write the folds as a split file, for another tool to train on."""
    ratings, path = _ratings(data), Path(out).expanduser()
    folds = _scheme(split).fitted_to(ratings, judges_lists=ratings.implicit).split(ratings, seed, repeats)
    if path.exists() and not holds_split(path, folds):
        raise UserError(f"{out} exists, and may be the ratings or a run's split. Delete it, or choose another name.")
    write_split(folds, path)


@explaining_memory_errors()
def questions(data: Data, n: int = 5, order: Literal["chosen", "popular"] = "chosen") -> list[str]:
    """Return the ids of the items to ask a new user about, in order."""
    ratings = _ratings(data)
    return ratings.item_ids[Ask(given=n, order=order).questions(ratings, ratings.item_counts > 0)].tolist()


def _run(
    data: Data,
    models: Iterable[ModelSpec | None],
    split: SplitSpec,
    tracking: Tracking | str | None,
    rerun: bool,
    plan: dict[str, Any],
    folder: Path | None = None,
) -> list[Result]:
    """Run the models as one sweep in this process, and return a result for each."""
    ratings = _ratings(data)
    name, (per_user, per_item) = ratings.name or "frame", ratings.minimums
    source = _source(data) or Source(name=name, min_user_ratings=per_user, min_item_ratings=per_item)
    objects = ("metric", "extra_metrics")  # A user's own metric may be of a class that no config could name.
    plan = {key: value if key in objects else plain(value) for key, value in plan.items() if value is not None}
    specs = [
        Spec(data=source, split=_scheme(split), model=_model(each, ratings, plan.get("seed", 0)), **plan)
        for each in models
    ]
    if not specs:
        raise UserError("There are no models to compare. List some, such as ['bias', 'svd'].")
    tracking = Tracking(uri=tracking) if isinstance(tracking, str) else tracking
    study = Study(tracking.resolved() if tracking else Tracking(enabled=False))
    study.inputs.provided[data_key(specs[0])] = lambda: ratings
    return study.run_all(specs, folder, rerun)


def _recipe(run: Result | Leaderboard, data: Data | None, tracking: Tracking | str | None) -> Recipe:
    """Return what is needed to fit a run's model, or a leaderboard's winner, again on all the data."""
    if isinstance(run, Leaderboard):
        run = winner.leader_among([each for entry in run.entries for each in entry.runs]).run
    if not isinstance(run, Result):
        raise UserError(f"A {type(run).__name__} is no run. Pass what evaluate, compare or best_run returned.")
    if data is None and not (run.record.data_config.get("path") or run.record.data.name in catalog.names("data")):
        raise UserError(f"{run.label} was scored on data from Python, which no run keeps. Pass it as data.")
    if isinstance(data, pd.DataFrame):
        data = frame_read_like(run.record, data)
    return recipe_of(run, _finder(tracking), _named(data), refit=data is not None or None)


def _named(data: Data | None) -> NamedData:
    return NamedData(None if data is None else _ratings(data))


def _tracking(tracking: Tracking | str | None) -> Tracking:
    return tracking if isinstance(tracking, Tracking) else Tracking(uri=tracking)


def _finder(tracking: Tracking | str | None) -> DataFinder:
    database = sqlite_path(str(_tracking(tracking).resolved().uri))
    return DataFinder(database and database.parent)


def _model(model: ModelSpec | None, ratings: Ratings, seed: int) -> Model:
    return as_model(catalog.default_model(ratings.implicit) if model is None else model, seed)


def _boards(given: Iterable[Leaderboard | Result], metric: str | None, baseline: str | None) -> list[Ranking]:
    """Sort the runs of some results and leaderboards into new leaderboards."""
    runs = [
        run
        for each in given
        for run in ([each] if isinstance(each, Result) else [run for entry in each.entries for run in entry.runs])
    ]
    if not runs:
        raise UserError("There are no runs to show. Pass what compare or evaluate returned.")
    return leaderboards(runs[::-1], metric_in(runs[::-1], metric) if metric else None, baseline)


def _source(data: Data) -> Source | None:
    """Return the data config that `data` is or names, or None for a DataFrame or loaded ratings."""
    return catalog.create(Source, data) if isinstance(data, str) else data if isinstance(data, Source) else None


def _ratings(data: Data) -> Ratings:
    if source := _source(data):
        return source.load()
    return data if isinstance(data, Ratings) else from_frame(data)


def _scheme(split: SplitSpec) -> Scheme:
    if isinstance(split, dict):
        return catalog.create(Scheme, split.get("name", "auto"), **split)
    return catalog.create(Scheme, split) if isinstance(split, str) else split
