"""A user's ratings as one draw from a multivariate normal."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.factors.base import FactorModel
from jester_eval.models.gaussian.factors import FactorNormal
from jester_eval.models.gaussian.full import FullNormal
from jester_eval.models.gaussian.units import centre_and_unit, standardised
from jester_eval.models.kernels.posteriors import loops
from jester_eval.models.scorers import Factors, Scorer
from jester_eval.models.similarity import correlations_of, cosines_of

_USER_DAMPING = 5.0


class Gaussian(FactorModel):
    """Treats a user's ratings as one draw from a multivariate normal, and predicts the conditional mean.

    That is r(u, i) = m(i) + S(i, G) S(G, G)^-1 (r(u, G) - m(G)), where G is the user's given items.

    The variance of that prediction is S(i, i) - S(i, G) S(G, G)^-1 S(G, i). EM fits the means m and the
    covariance S, which is full on a small, densely rated catalogue and of low rank plus a diagonal otherwise.

    On an item that nobody has rated, the prediction is the user's mean, damped toward the mean of all.
    """

    goes_by_history: ClassVar[bool] = True
    search_space: ClassVar = {"rank": [4, 8, 16, 32], "shrinkage": [300.0, 1000.0, 3000.0]}

    covariance: Literal["auto", "low_rank"] = "auto"
    rank: Annotated[int, Field(ge=1, le=64)] = 16
    """The number of factors in a low-rank covariance."""
    shrinkage: PositiveFloat = 1000.0
    """The weight, in users, of the simpler covariance toward which a full one is shrunk."""
    max_users: Annotated[int, Field(ge=1000)] = 200_000
    """A full covariance is fitted on a random sample of at most this many users."""
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        if self.covariance == "low_rank" or not _suits_full_covariance(ratings.compact()):
            loops()

    def fit(self, train: Ratings) -> Self:
        self.centre, self.unit = centre_and_unit(train)
        train = standardised(train.compact(), self.centre, self.unit)
        self.is_rated = train.item_counts > 0
        self.normal: FullNormal | FactorNormal
        if self.covariance == "auto" and _suits_full_covariance(train):
            self.normal = FullNormal(shrinkage=self.shrinkage).fit(self._sample(train))
        else:
            self.normal = FactorNormal(rank=self.rank, seed=self.seed).fit(train)
        return self

    def list_scorer(self, given: Ratings) -> Factors:
        given = standardised(given, self.centre, self.unit)
        tastes, loadings = self.normal.factors(given)
        users = np.column_stack([np.ones(given.n_users), given.user_means(damping=_USER_DAMPING), tastes])
        items = self.unit * np.column_stack([self.normal.means, np.zeros(len(loadings)), loadings])
        items[~self.is_rated] = self.unit * np.eye(items.shape[1])[1]
        items[:, 0] += self.centre
        return Factors(users, items)

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.unit * self.normal.spread(given, users, items)

    def facts(self) -> dict[str, float]:
        return {"full_covariance": float(isinstance(self.normal, FullNormal))}

    def similar_items(self) -> Scorer:
        """Compare items by the correlation of their ratings, or under a low rank by the cosine of their loadings."""
        if isinstance(self.normal, FullNormal):
            return correlations_of(self.normal.covariance, self.is_rated)
        return cosines_of(self.normal.loadings, self.is_rated)

    def _sample(self, train: Ratings) -> Ratings:
        if train.n_users <= self.max_users:
            return train
        chosen = np.random.default_rng(self.seed).permutation(train.n_users) < self.max_users
        return train.subset(train.per_rating(chosen)).compact()


def _suits_full_covariance(train: Ratings) -> bool:
    """Whether the catalogue is small and densely enough rated to estimate every covariance."""
    counts = train.item_counts[train.item_counts > 0]
    density = len(train) / (train.n_users * len(counts))
    enough_users = train.n_users >= 25 * len(counts) and counts.min() >= 100
    return len(counts) >= 10 and train.n_items <= 300 and density >= 0.4 and bool(enough_users)
