"""Matrix factorisation with biases, by alternating least squares."""

from __future__ import annotations

from typing import Self

import numpy as np
import scipy
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.baselines import Bias
from jester_eval.models.kernels.products import cell_dots
from jester_eval.models.kernels.ridge import ridge_rows


class ALS(Model):
    """r(u, i) = bias(u, i) + p(u) . q(i). A new user's p is one more least-squares step.

    Each step is a ridge fit of the residuals from the bias model, scaled to unit variance, with a penalty of
    `regularization` for each rating of the user or item.
    """

    rank: PositiveInt = 20
    regularization: PositiveFloat = 0.12
    iterations: PositiveInt = 8
    seed: NonNegativeInt = 0

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        self.bias = Bias().fit(train)
        residuals = self._residuals(train)
        self.unit = float(residuals.std()) or 1.0
        by_user = train.matrix(residuals / self.unit)
        by_item = by_user.T.tocsr()
        self.factors: Floats = np.random.default_rng(self.seed).normal(0, 0.1, (train.n_items, self.rank))
        for _ in progress(range(self.iterations), "ALS"):
            self.factors = self._step(by_item, self._step(by_user, self.factors))
        self.rated = train.item_counts > 0
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        tastes = self._step(given.matrix(self._residuals(given)), self.factors)
        predictions = self.bias.predict(given, users, items) + cell_dots(tastes, self.factors, users, items)
        return np.where(self.rated[items], predictions, np.nan)

    def _residuals(self, ratings: Ratings) -> Floats:
        return ratings.values - self.bias.predict(ratings, ratings.users, ratings.items)

    def _step(self, residuals: scipy.sparse.csr_array, fixed: Floats) -> Floats:
        return ridge_rows(residuals, fixed, self.regularization * np.diff(residuals.indptr))
