"""Fitting a model and asking it for ratings and lists. A baseline fills its gaps, and ratings are clipped."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.evaluation.lists.making import Lists, top_lists
from jester_eval.evaluation.plan import Plan
from jester_eval.models import Bias, Model
from jester_eval.models.query import Candidates, Query, pairs_of, with_enough_ratings
from jester_eval.splits import Fold


@dataclass(frozen=True)
class PredictedRatings:
    """A predicted rating for each pair that was asked about, with no gaps and within the scale."""

    values: Floats
    fallback: Bools
    """Where the model had no answer, and the value is the baseline's."""
    seconds: float = 0.0
    """How long the model took to predict, without the time of the baseline."""


@dataclass(frozen=True)
class Predictor:
    """A fitted model, together with the bias baseline that predicts wherever the model has no answer."""

    model: Model
    train: Ratings
    """What the baseline learns from: the same for every model, even one that was also fitted on given ratings."""
    fit_seconds: float = 0.0

    @classmethod
    def fit(cls, model: Model, train: Ratings, fitted_on: Ratings | None = None) -> Predictor:
        """Fit a fresh copy of the model on `fitted_on`, which is `train` unless it is given."""
        fitted_on = train if fitted_on is None else fitted_on
        prepare(model, fitted_on)
        fresh = model.replace()
        began = time.perf_counter()
        fresh.fit(fitted_on)
        return cls(fresh, train, time.perf_counter() - began)

    @classmethod
    def for_fold(cls, model: Model, fold: Fold, for_lists: bool = False) -> Predictor:
        """Fit on what the fold shows. A fit that is only `for_lists` gets no times from a split that ignores them."""
        return cls.fit(model, fold.shown.train, training_set(model, fold, for_lists))

    @property
    def gives_ratings(self) -> bool:
        """Whether there are ratings to predict: the model predicts them, and the data is not implicit."""
        return self.model.predicts_ratings and not self.train.implicit

    def answers(self, given: Ratings, users: Ints, items: Ints, times: Floats | None = None) -> Floats:
        """Return the model's own answers, unclipped and with their gaps."""
        cells = users.copy(), items.copy()
        if times is None:
            answers = self.model.predict(given, *cells)
        else:
            answers = self.model.predict_at_times(given, *cells, times.copy())
        if np.shape(answers) != users.shape:
            raise UserError(
                f"{self.model.label} returned shape {np.shape(answers)} for {len(users):,} cells. "
                "Its predict must return one number for each cell, or NaN."
            )
        return np.ma.filled(np.ma.array(answers, dtype=np.float64, copy=True), np.nan)

    def completed(self, answers: Floats, given: Ratings, users: Ints, items: Ints) -> PredictedRatings:
        """Fill the gaps of `answers` from the baseline, and clip them to the scale, in place."""
        gaps = ~np.isfinite(answers)
        if gaps.any():
            answers[gaps] = self._baseline.predict(given, users[gaps], items[gaps])
        return PredictedRatings(np.clip(answers, *given.scale, out=answers), gaps)

    def predict(self, given: Ratings, users: Ints, items: Ints, times: Floats | None = None) -> PredictedRatings:
        """Predict a rating for each pair, with the gaps filled and the values clipped to the scale."""
        began = time.perf_counter()
        answers = self.answers(given, users, items, times)
        seconds = time.perf_counter() - began
        completed = self.completed(answers, given, users, items)
        return PredictedRatings(completed.values, completed.fallback, seconds)

    def predict_held_out(self, fold: Fold) -> PredictedRatings:
        """Predict each held-out rating, in the order of `fold.test`."""
        given, test = fold.shown.given, fold.shown.test
        times = test.require_times(self.model.label) if self.model.needs_times else None
        return self.predict(given, test.users, test.items, times)

    def list_held_out(self, fold: Fold, plan: Plan) -> Lists:
        """Make a list for each test user, from the items that the fold knows of."""
        if plan.candidates == "held_out" and fold.test.user_counts.max() < 2:
            raise UserError("No user has two held-out items to rank. Hold out more, or leave candidates=held_out out.")
        lists = top_lists(self.model, query_of(fold, plan), max(plan.top_n), plan.seed)
        if fold.shown is fold:
            return lists
        allowed = np.zeros(fold.ratings.n_items, dtype=bool)
        allowed[fold.shown_items[np.asarray(lists.allowed)]] = True
        return replace(lists, items=np.append(fold.shown_items, -1).astype(np.int32)[lists.items], allowed=allowed)

    @cached_property
    def _baseline(self) -> Bias:
        return Bias().fit(self.train)


def query_of(fold: Fold, plan: Plan) -> Query:
    """Return what a fold asks of a model. A rating that the fold withholds is neither a hit nor a miss."""
    shown = fold.shown
    allowed = with_enough_ratings(shown.train, plan.min_ratings) if plan.min_ratings else None
    if shown is not fold:
        is_known = np.append(fold.known_items, False)[fold.shown_items]
        allowed = is_known if allowed is None else allowed & is_known

    def shown_pairs(part: Ratings) -> scipy.sparse.csr_array:
        return pairs_of(part) if shown is fold else pairs_of(part)[:, fold.shown_items]

    candidates = Candidates(
        fold.task.repeats,
        allowed,
        excluded=shown_pairs(fold.withheld) if len(fold.withheld) and not fold.task.repeats else None,
        among=shown_pairs(fold.test) if plan.candidates == "held_out" else None,
    )
    return Query(_for_lists(shown.given, fold), np.flatnonzero(fold.test.user_counts), fold.moments, candidates)


def fold_for(model: Model, fold: Fold, is_validation: bool = False) -> Fold:
    """Return the fold as that model is to see it. A user's own model may look ids up, so it gets no nameless item.

    In a validation fold it is shown the new items instead, which is safe because they all come from training data.
    """
    if fold.task.cut != "time" or not model.holds_own_code():
        return fold
    return replace(fold, shows_nameless_item=False, shows_new_items=is_validation)


def prepare(model: Model, train: Ratings) -> None:
    """Call the model's `prepare` on a copy of the training set in which each value sits in another cell.

    One fold's training ratings are another fold's answers, so a model must not be able to learn from this call.
    """
    if type(model).prepare is not Model.prepare:
        events = train.events
        model.prepare(replace(events, values=np.roll(events.values, len(events) // 2 + 1)).merged())


def training_set(model: Model, fold: Fold, for_lists: bool = False) -> Ratings:
    """Return what the model is fitted on. One that cannot take new users also gets their given ratings."""
    train = fold.shown.train if model.folds_in else fold.shown.train_and_given
    return _for_lists(train, fold) if for_lists or train.implicit or not model.predicts_ratings else train


def _for_lists(ratings: Ratings, fold: Fold) -> Ratings:
    """Hide the times under a split that ignores them, where they would tell when the held-out events happened."""
    return ratings if fold.task.cut else ratings.at_one_time(fold.ratings.latest_time or 0.0)
