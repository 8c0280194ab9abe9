"""Tuning, fitting and asking a model on each fold of a split."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.evaluation.constant_scores import has_constant_scores
from jester_eval.evaluation.fold_scores import FoldOutput
from jester_eval.evaluation.intervals import Calibration
from jester_eval.evaluation.pictures import actual_and_predicted
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import PredictedRatings, Predictor, fold_for, training_set
from jester_eval.evaluation.search import Point
from jester_eval.evaluation.tuning import best_point
from jester_eval.models import Model, Predictions
from jester_eval.models.peers.predictions import PredictionsOfFold
from jester_eval.models.pictures import Picture
from jester_eval.splits import Fold, Scheme, Split
from jester_eval.splits.ready_made import ReadyMade

_STORABLE_KEY = re.compile(r"[\w.\- :]{1,200}(?<!\.)")


@dataclass
class FitNotes:
    """Collects what a run records about its fits, such as the tuned values and the pictures."""

    chosen: list[Point] = field(default_factory=list)
    """The tuned values, for each fold."""
    side_information: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    constant_scores: list[bool] = field(default_factory=list)
    """For each fold that was asked for lists, whether the model gave all of a user's items the same score."""


def predict_folds(
    model: Model, scheme: Scheme, split: Split, plan: Plan, notes: FitNotes
) -> Iterator[tuple[Fold, FoldOutput]]:
    """Fit the model on each fold, and yield the fold with the model's predictions and lists.

    It fills in `notes` as it goes. If the model has answered nothing by the end, it raises a UserError.
    """
    answered = False
    models = fold_models(model, scheme, split, plan)
    for fold, fold_model in zip(progress(split, model.label, len(split)), models, strict=True):
        output = _predict_fold(fold_model, scheme, fold, plan, notes)
        answered |= output.has_answers
        yield fold, output
    if not answered:
        raise UserError(f"{model.label} answered none of the held-out {split.ratings.noun}. {_why_silent(fold)}")


def fold_models(model: Model, scheme: Scheme, split: Split, plan: Plan) -> list[Model]:
    """Return the model to fit on each fold. Only a file of predictions differs from fold to fold."""
    if isinstance(model, Predictions):
        lists_all_items = bool(plan.top_n) and plan.candidates == "all"
        return model.by_fold(split, lists_all_items, split_is_named=isinstance(scheme, ReadyMade))
    return [model] * len(split)


def storable_facts(model: Model) -> dict[str, float]:
    """Return the fitted model's `facts` as metrics, and refuse a key that MLflow cannot store."""
    facts = model.facts()
    for key in facts:
        if not _STORABLE_KEY.fullmatch(str(key).replace("/", "", 1)) or str(key).endswith("/"):
            raise UserError(
                f"MLflow cannot store {key!r}, a key of {model.label}'s facts(). "
                "Use up to 200 letters, digits, spaces and _ - . :"
            )
    return {f"fitted.{key}": float(value) for key, value in facts.items()}


def check_facts_early(model: Model) -> None:
    """Check the keys of the model's `facts` before any work, if it can give them without being fitted."""
    try:
        model.facts()
    except Exception:
        return
    storable_facts(model)


def _predict_fold(model: Model, scheme: Scheme, fold: Fold, plan: Plan, notes: FitNotes) -> FoldOutput:
    """Tune and fit the model on one fold, and make the predictions and lists that the plan asks for."""
    fold, output, search, chosen = fold_for(model, fold), FoldOutput(), plan.search(model), {}

    def validation_fold(seed: int) -> Fold:
        return fold_for(model, scheme.validation_fold(fold, seed), is_validation=True)

    if search.space:
        points, began = search.points(), time.perf_counter()
        chosen = best_point(model, points, validation_fold(plan.seed + 1), plan)
        model = model.replace(**chosen)
        output.seconds["tune_seconds"] = time.perf_counter() - began
    predictor = Predictor.for_fold(model, fold)
    output.facts, output.seconds["fit_seconds"] = storable_facts(predictor.model), predictor.fit_seconds
    if predictor.gives_ratings:
        output.ratings = predicted = _held_out_ratings(model, predictor, fold)
        output.seconds["predict_seconds"] = predicted.seconds
        if plan.intervals:
            calibration = Calibration.fit(model, validation_fold(plan.seed + 2))
            cells = fold.shown.given, fold.shown.test.users, fold.shown.test.items
            output.bounds = calibration.bounds(predictor.model, *cells, predicted.values)
    if plan.top_n:
        reads_times = model.needs_times or (model.holds_own_code() and fold.ratings.has_order)
        saw_times = predictor.gives_ratings and reads_times and not fold.task.cut
        lister = Predictor.for_fold(model, fold, for_lists=True) if saw_times else predictor
        began = time.perf_counter()
        output.lists = lister.list_held_out(fold, plan)
        output.seconds["list_seconds"] = time.perf_counter() - began
        notes.constant_scores.append(has_constant_scores(lister.model, output.lists, fold, plan))
        if isinstance(model, PredictionsOfFold):  # Another tool's list ends where its file says no more.
            output.lists.items[np.isnan(output.lists.scores)] = -1
        if notes.constant_scores[0] and output.ratings and not plan.goal.list_size:
            # Such a model is judged by its ratings alone. The first fold decides, so that all folds have the same.
            output.lists = None
            del output.seconds["list_seconds"]
    if plan.pictures and not notes.chosen:
        notes.pictures = list(predictor.model.pictures(training_set(model, fold)))
        notes.pictures += [actual_and_predicted(fold.test, output.ratings.values)] if output.ratings else []
    notes.chosen.append(chosen)
    notes.side_information = list(dict.fromkeys([*notes.side_information, *predictor.model.side_information()]))
    return output


def _held_out_ratings(model: Model, predictor: Predictor, fold: Fold) -> PredictedRatings:
    """Predict the held-out ratings, those of items that came after a cut by time included.

    A model that can tell such items apart is fitted again for them alone, so that they move no other prediction.
    """
    predicted, known = predictor.predict_held_out(fold), fold.known_items
    if not known.all() and predictor.model.tells_new_items_apart() and (is_new := ~known[fold.test.items]).any():
        wider = replace(fold, shows_new_items=True)
        again = Predictor.for_fold(model, wider).predict_held_out(wider)
        predicted.values[is_new], predicted.fallback[is_new] = again.values[is_new], again.fallback[is_new]
    return predicted


def _why_silent(fold: Fold) -> str:
    """Give the likeliest reason why a model answered nothing on this fold, and a remedy."""
    by_new_users, of_new_items = fold.without_history
    if of_new_items == len(fold.test):
        return "They are all of items with no training rating. Use a model that answers for those, such as content."
    if by_new_users == len(fold.test):
        return "They are all by users of whom no rating is known. Reveal some, or use a model such as bias."
    if fold.ratings.implicit:
        return "A model of ratings finds nothing to learn in clicks. Use one that ranks, such as best_list."
    return "Its predictions were all NaN or infinite, as when a fit diverges. Check its settings."
