"""Cross-validation of one model on one split."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from jester_eval.common.arrays import Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.common.settings import plain
from jester_eval.data import Ratings
from jester_eval.evaluation.intervals import Calibration, interval_metrics
from jester_eval.evaluation.metrics import error_metrics, rmse
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import Predictions, Predictor
from jester_eval.evaluation.statistics import Estimates
from jester_eval.evaluation.top_n import score_lists
from jester_eval.models import Model
from jester_eval.models.pictures import HeatMap, Picture
from jester_eval.splits import Fold, Scheme, Split


@dataclass
class Scores:
    metrics: dict[str, float]
    tables: dict[str, pa.Table]
    chosen: list[dict[str, Any]]
    """The tuned values, for each fold."""
    pictures: list[Picture]


@dataclass
class _FoldScores:
    columns: dict[str, np.ndarray]
    seconds: dict[str, float]
    facts: dict[str, float]
    chosen: dict[str, Any]
    list_metrics: dict[str, Floats] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)


def cross_validate(model: Model, scheme: Scheme, split: Split, plan: Plan) -> Scores:
    ratings = split.ratings
    model.prepare(ratings)
    folds = [
        _score_fold(model, scheme, fold, plan, draw=plan.pictures and position == 0)
        for position, fold in enumerate(progress(split, model.label, len(split)))
    ]
    by_fold = [_metrics(fold.columns, ratings) | fold.seconds | fold.facts for fold in folds]
    sizes = [len(fold.columns["rating"]) for fold in folds]
    columns = {key: np.concatenate([fold.columns.pop(key) for fold in folds]) for key in list(folds[0].columns)}
    errors = columns["prediction"] - columns["rating"]
    users = _error_sums("user", columns["user"], errors, ratings.user_ids, ratings.user_counts)
    items = _error_sums("item", columns["item"], errors, ratings.item_ids, ratings.item_counts)

    metrics = _metrics(columns, ratings) | _confidence_intervals(users) | _mean_list_metrics(folds)
    metrics |= {key: sum(fold.seconds[key] for fold in folds) for key in folds[0].seconds}
    metrics |= {key: float(np.mean([fold[key] for fold in by_fold])) for key in folds[0].facts}
    metrics |= {"test_ratings": len(errors), **split.user_tally}
    if len(folds) > 1:
        metrics |= {f"{key}_sd": float(np.std([f[key] for f in by_fold], ddof=1)) for key in ("rmse", "mse", "mae")}
    for number, values in zip(split.fold_numbers, by_fold, strict=True):
        metrics |= {f"fold_{number}.{key}": value for key, value in values.items()}

    named = {"user": _named(columns["user"], ratings.user_ids), "item": _named(columns["item"], ratings.item_ids)}
    fold_column = np.repeat(np.array(split.fold_numbers, dtype=np.int32), sizes)
    tables = {"predictions": pa.table({"fold": fold_column} | columns | named), "users": users, "items": items}
    return Scores(metrics, tables, [fold.chosen for fold in folds], folds[0].pictures)


def tune(candidates: list[Model], validation: Fold) -> Model:
    """The candidate of lowest RMSE on the validation fold; of equals, the first."""

    def error(model: Model) -> float:
        return rmse(Predictor.for_fold(model, validation).predict_held_out(validation).values - validation.test.values)

    return min(progress(candidates, "tuning"), key=error)


def _score_fold(model: Model, scheme: Scheme, fold: Fold, plan: Plan, draw: bool) -> _FoldScores:
    seconds, grid, test = {}, plan.grid(model), fold.test
    if grid:
        began = time.perf_counter()
        model = tune(plan.candidates(model), validation_fold(scheme, fold, plan.seed + 1))
        seconds["tune_seconds"] = time.perf_counter() - began
    calibration = Calibration.fit(model, validation_fold(scheme, fold, plan.seed + 2)) if plan.intervals else None
    predictor = Predictor.for_fold(model, fold)
    predictions = predictor.predict_held_out(fold)
    scores = _FoldScores(
        columns={
            "user": test.users,
            "item": test.items,
            "rating": test.values,
            "prediction": predictions.values,
            "fallback": predictions.fallback,
        },
        seconds=seconds | {"fit_seconds": predictor.fit_seconds, "predict_seconds": predictions.seconds},
        facts={f"fitted.{key}": float(value) for key, value in predictor.model.facts().items()},
        chosen={key: plain(getattr(model, key)) for key in grid},
    )
    if calibration:
        scores.columns |= calibration.bounds(predictor.model, fold.given, test.users, test.items, predictions.values)
    if plan.top_n and plan.good_rating is not None:
        scores.list_metrics = score_lists(predictor, fold, plan.top_n, plan.good_rating, plan.seed)
    if draw:
        scores.pictures = [*predictor.model.pictures(predictor.train), _actual_and_predicted(test, predictions)]
    return scores


def validation_fold(scheme: Scheme, fold: Fold, seed: int) -> Fold:
    try:
        return scheme.validation_fold(fold, seed)
    except UserError as error:
        raise UserError(f"A fold's training users are too few to spare some for tune or intervals: {error}") from None


def _metrics(columns: dict[str, np.ndarray], ratings: Ratings) -> dict[str, float]:
    metrics = error_metrics(columns["prediction"] - columns["rating"], columns["fallback"], ratings.scale)
    return metrics | interval_metrics(columns) if "low_80" in columns else metrics


def _error_sums(kind: str, owners: Ints, errors: Floats, ids: Ids, n_ratings: Ints) -> pa.Table:
    """A row for each tested user or item. Comparisons and reports need no more than this."""
    owners = owners.astype(np.intp)
    tested = np.bincount(owners, minlength=len(ids))
    table = {
        kind: pa.array(ids, pa.string()),
        "ratings": n_ratings,
        "tested": tested,
        "squared_error": np.bincount(owners, errors * errors, len(ids)),
        "absolute_error": np.bincount(owners, np.abs(errors), len(ids)),
    }
    return pa.table(table).filter(tested > 0)


def _confidence_intervals(users: pa.Table) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for metric in ("rmse", "mae"):
        estimates = Estimates.of(metric, [users])
        value, margin = float(estimates.values[0]), float(estimates.margins()[0])
        metrics |= {f"{metric}_ci_low": max(value - margin, 0.0), f"{metric}_ci_high": value + margin}
    return metrics


def _mean_list_metrics(folds: list[_FoldScores]) -> dict[str, float]:
    defined = defaultdict(list)
    for fold in folds:
        for key, values in fold.list_metrics.items():
            defined[key].extend(values[~np.isnan(values)].tolist())
    return {key: float(np.mean(values)) if values else np.nan for key, values in defined.items()}


def _named(numbers: Ints, ids: Ids) -> pa.Array:
    return pa.DictionaryArray.from_arrays(numbers, pa.array(ids, pa.string()))


def _actual_and_predicted(test: Ratings, predictions: Predictions) -> HeatMap:
    users = np.sort(np.argsort(-test.user_counts, kind="stable")[:60])
    users = users[np.argsort(test.user_means()[users])]
    items = np.sort(np.argsort(-test.item_counts, kind="stable")[:100])
    held_out, actual, predicted = (
        test.matrix(values)[users][:, items].toarray()
        for values in (np.ones(len(test)), test.values, predictions.values)
    )
    panels = {"actual": np.where(held_out, actual, np.nan), "predicted": np.where(held_out, predicted, np.nan)}
    return HeatMap("Held-out ratings", panels, "test users, by mean rating", "items", test.scale)
