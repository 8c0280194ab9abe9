"""The one place where a model's answers become scores: gaps are filled and counted, and all is clipped."""

import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models import Bias, Model
from jester_eval.splits import Fold


@dataclass(frozen=True)
class Predictions:
    values: Floats
    unclipped: Floats
    fallback: Bools
    seconds: float
    """The model's own time."""


@dataclass(frozen=True)
class Predictor:
    """A fitted model, with the bias baseline behind it."""

    model: Model
    train: Ratings
    fit_seconds: float = 0.0

    @classmethod
    def fit(cls, model: Model, train: Ratings) -> "Predictor":
        fresh = model.replace()
        began = time.perf_counter()
        fresh.fit(train)
        return cls(fresh, train, time.perf_counter() - began)

    @classmethod
    def for_fold(cls, model: Model, fold: Fold) -> "Predictor":
        return cls.fit(model, fold.train if model.folds_in else fold.train_and_given)

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Predictions:
        cells = users.copy(), items.copy()
        began = time.perf_counter()
        values = np.array(self.model.predict(given, *cells), dtype=np.float64)
        seconds = time.perf_counter() - began
        if values.shape != users.shape:
            raise UserError(
                f"{self.model.label} returned shape {values.shape} for {len(users):,} cells. "
                "Its predict must return one number for each cell, or NaN."
            )
        gaps = ~np.isfinite(values)
        if gaps.any():
            values[gaps] = self._baseline.predict(given, users[gaps], items[gaps])
        return Predictions(np.clip(values, *given.scale), values, gaps, seconds)

    def predict_held_out(self, fold: Fold) -> Predictions:
        return self.predict(fold.given, fold.test.users, fold.test.items)

    @cached_property
    def _baseline(self) -> Bias:
        return Bias().fit(self.train)
