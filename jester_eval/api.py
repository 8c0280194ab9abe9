"""Everything that the command line does, from Python. Nothing here needs Hydra, and MLflow only on request."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Source
from jester_eval.data.frames import from_frame
from jester_eval.evaluation.plan import Plan
from jester_eval.jobs import Job, run_job
from jester_eval.models import Model, as_model
from jester_eval.recommending.recommender import Recommender
from jester_eval.recommending.saving import load as load_model
from jester_eval.recommending.saving import save as save_model
from jester_eval.report.leaderboard import Leaderboard
from jester_eval.runs.result import Result
from jester_eval.splits import Scheme
from jester_eval.tracking import Tracking

__all__ = [
    "Leaderboard",
    "Result",
    "UserError",
    "compare",
    "evaluate",
    "fit",
    "from_frame",
    "load",
    "load_model",
    "save_model",
]

Data: TypeAlias = pd.DataFrame | Ratings | Source | str
"""A DataFrame of user, item and rating; loaded ratings; or a data config or its name."""
ModelSpec = Model | str | dict[str, Any]


def load(name: str = "jester5k", **settings: Any) -> Ratings:
    """What `data=NAME data.KEY=VALUE` loads, such as `load("file", path="my.csv")`."""
    return catalog.create(Source, name, **settings).load()


def evaluate(
    data: Data,
    model: ModelSpec = "gaussian",
    split: Scheme | str = "given15",
    *,
    seed: int = 0,
    tune: Mapping[str, Any] | None = None,
    top_n: Iterable[int] = (),
    good_rating: float | None = None,
    intervals: bool = False,
    pictures: bool = False,
    tracking: Tracking | str | None = None,
    rerun: bool = False,
    out: str | Path | None = None,
) -> Result:
    """Cross-validate one model. `tracking` is a store's URI, and `out` a folder for the result's files."""
    options = {"tune": dict(tune or {}), "top_n": list(top_n), "intervals": intervals, "pictures": pictures}
    return _run(data, [model], split, tracking, rerun, out, seed=seed, good_rating=good_rating, **options)[0]


def compare(
    data: Data,
    models: Iterable[ModelSpec],
    split: Scheme | str = "given15",
    *,
    tracking: Tracking | str | None = None,
    rerun: bool = False,
    **options: Any,
) -> Leaderboard:
    """Rank several models on the same folds. The options are those of `evaluate`."""
    if "out" in options:
        raise UserError("compare has a result for each model, so it takes no out. Call save on each of its results.")
    return Leaderboard(_run(data, [models] if isinstance(models, str) else models, split, tracking, rerun, **options))


def fit(data: Data, model: ModelSpec = "gaussian", *, seed: int = 0) -> Recommender:
    """Fit on all the ratings, to recommend and predict with intervals."""
    return Recommender.fit(as_model(model, seed), _ratings(data)[0], seed)


def _run(
    data: Data,
    specs: Iterable[ModelSpec],
    split: Scheme | str,
    tracking: Tracking | str | None,
    rerun: bool,
    out: str | Path | None = None,
    **options: Any,
) -> list[Result]:
    ratings, source = _ratings(data)
    plan = Plan.for_data(source, **options)
    models = [as_model(spec, plan.seed) for spec in specs]
    if not models:
        raise UserError("There are no models to compare. List some, such as ['bias', 'svd'].")
    plan.check_names([model.label for model in models])
    for model in models:
        plan.candidates(model)
        model.prepare(ratings)
    scheme = catalog.create(Scheme, split) if isinstance(split, str) else split
    folds = scheme.split(ratings, plan.seed)
    tracking = Tracking(uri=tracking) if isinstance(tracking, str) else tracking
    store = tracking.open(create=True) if tracking and tracking.enabled else None
    jobs = [Job(source.config(), scheme, folds, model, plan) for model in models]
    return [run_job(job, store, Path(out) if out else None, rerun=rerun)[0] for job in jobs]


def _ratings(data: Data) -> tuple[Ratings, Source]:
    if not isinstance(data, Source | str):
        return data if isinstance(data, Ratings) else from_frame(data), Source(name="frame")
    source = catalog.create(Source, data) if isinstance(data, str) else data
    return source.load(), source
