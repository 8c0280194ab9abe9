"""Matrix factorisation with biases, by alternating least squares (Zhou and others, 2008)."""

from typing import ClassVar, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from jester_eval.common.arrays import Floats
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.models.baselines import Bias
from jester_eval.models.factors.base import FactorModel
from jester_eval.models.kernels.ridge import loops, ridge_rows
from jester_eval.models.scorers import Factors
from jester_eval.models.similarity import cosines_of
from jester_eval.models.variants import SearchSpace

_COMPILED_PAYS_FROM = 100_000
"""Below this many given ratings NumPy solves for the users, so that a saved model need not import Numba."""


class ALS(FactorModel):
    """Learns a short vector for each user and item, whose dot product corrects the bias model.

    r(u, i) = bias(u, i) + p(u) . q(i). A new user's p is one more least-squares step.

    Each step is a ridge fit of the residuals from the bias model, scaled to unit variance, with a penalty of
    `regularization` for each rating of the user or item.
    """

    goes_by_history: ClassVar[bool] = True
    search_space: ClassVar[SearchSpace] = {"rank": [5, 10, 20, 40], "regularization": [0.05, 0.08, 0.12, 0.18, 0.27]}

    rank: PositiveInt = 20
    regularization: PositiveFloat = 0.12
    iterations: PositiveInt = 8
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        loops()

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        self.bias = Bias().fit(train)
        residuals = self.bias.residuals(train)
        self.unit = float(residuals.std()) or 1.0
        by_user = train.matrix(residuals / self.unit)
        by_item = by_user.T.tocsr()
        self.factors: Floats = np.random.default_rng(self.seed).normal(0, 0.1, (train.n_items, self.rank))
        for _ in progress(range(self.iterations), "ALS"):
            tastes = ridge_rows(by_user, self.factors, self.regularization * train.user_counts, compiled=True)
            self.factors = ridge_rows(by_item, tastes, self.regularization * train.item_counts, compiled=True)
        self.rated = train.item_counts > 0
        return self

    def list_scorer(self, given: Ratings) -> Factors:
        item_means = np.where(self.rated, self.bias.means, np.nan)
        return Factors(self.tastes(given), self.factors).plus(self.bias.user_offsets(given), item_means)

    def tastes(self, given: Ratings) -> Floats:
        """Return each user's vector p, fitted to their given ratings."""
        residuals, penalties = given.matrix(self.bias.residuals(given)), self.regularization * given.user_counts
        return ridge_rows(residuals, self.factors, penalties, compiled=len(given) >= _COMPILED_PAYS_FROM)

    def similar_items(self) -> Factors:
        return cosines_of(self.factors, self.rated)
