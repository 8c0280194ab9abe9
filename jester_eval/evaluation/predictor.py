"""The one place where a model's answers become ratings: gaps are filled and counted, and all is clipped."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.evaluation.lists.making import Lists, top_lists
from jester_eval.evaluation.plan import Plan
from jester_eval.models import Bias, Model
from jester_eval.splits import Fold


@dataclass(frozen=True)
class PredictedRatings:
    values: Floats
    fallback: Bools
    """Where the model had no answer, and the value is the baseline's."""
    seconds: float = 0.0
    """The model's own time."""


@dataclass(frozen=True)
class Predictor:
    """A fitted model, with the bias baseline behind it."""

    model: Model
    train: Ratings
    """What the baseline learns from: the same for every model, even one that was also fitted on given ratings."""
    fit_seconds: float = 0.0

    @classmethod
    def fit(cls, model: Model, train: Ratings, fitted_on: Ratings | None = None) -> "Predictor":
        fitted_on = train if fitted_on is None else fitted_on
        prepare(model, fitted_on)
        fresh = model.replace()
        began = time.perf_counter()
        fresh.fit(fitted_on)
        return cls(fresh, train, time.perf_counter() - began)

    @classmethod
    def for_fold(cls, model: Model, fold: Fold) -> "Predictor":
        return cls.fit(model, fold.train, training_set(model, fold))

    @property
    def gives_ratings(self) -> bool:
        return self.model.predicts_ratings and not self.train.implicit

    def answers(self, given: Ratings, users: Ints, items: Ints, times: Floats | None = None) -> Floats:
        """The model's own, unclipped and with their gaps."""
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
        """Fills and clips `answers` in place."""
        gaps = ~np.isfinite(answers)
        if gaps.any():
            answers[gaps] = self._baseline.predict(given, users[gaps], items[gaps])
        return PredictedRatings(np.clip(answers, *given.scale, out=answers), gaps)

    def predict(self, given: Ratings, users: Ints, items: Ints, times: Floats | None = None) -> PredictedRatings:
        began = time.perf_counter()
        answers = self.answers(given, users, items, times)
        seconds = time.perf_counter() - began
        completed = self.completed(answers, given, users, items)
        return PredictedRatings(completed.values, completed.fallback, seconds)

    def predict_held_out(self, fold: Fold) -> PredictedRatings:
        test = fold.test
        times = test.require_times(self.model.label) if self.model.needs_times else None
        return self.predict(fold.given, test.users, test.items, times)

    def list_held_out(self, fold: Fold, plan: Plan) -> Lists:
        """A list for each test user. A rating that the fold does not use is neither a hit nor a miss."""
        if plan.candidates == "held_out" and fold.test.user_counts.max() < 2:
            raise UserError("No user has two held-out items to rank. Hold out more, or leave candidates=held_out out.")
        return top_lists(
            self.model,
            fold.given,
            np.flatnonzero(fold.test.user_counts),
            max(plan.top_n),
            plan.seed,
            allowed=self.listable(plan.min_ratings),
            excluded=fold.unused,
            among=fold.test if plan.candidates == "held_out" else None,
        )

    def listable(self, min_ratings: int) -> Bools | None:
        if not min_ratings:
            return None
        if min_ratings > (most := self.train.item_counts.max()):
            raise UserError(f"No item has min_ratings={min_ratings} training ratings; the most is {most}. Lower it.")
        return self.train.item_counts >= min_ratings

    @cached_property
    def _baseline(self) -> Bias:
        return Bias().fit(self.train)


def prepare(model: Model, train: Ratings) -> None:
    """The values are moved to other cells, since one fold's training ratings are another fold's answers."""
    if type(model).prepare is not Model.prepare:
        model.prepare(replace(train, values=np.roll(train.values, len(train) // 2 + 1)))


def training_set(model: Model, fold: Fold) -> Ratings:
    return fold.train if model.folds_in else fold.train_and_given
