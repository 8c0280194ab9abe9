"""A user's ratings as one draw from a multivariate normal."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.normal.factors import FactorNormal
from jester_eval.models.normal.full import FullNormal
from jester_eval.models.normal.units import centre_and_unit, standardised


class Gaussian(Model):
    """r(u, i) = m(i) + S(i, G) S(G, G)^-1 (r(u, G) - m(G)), where G is the user's given items.

    The variance of that prediction is S(i, i) - S(i, G) S(G, G)^-1 S(G, i). EM fits the means m and the
    covariance S, which is full on a small, densely rated catalogue and of low rank plus a diagonal otherwise.
    """

    covariance: Literal["auto", "low_rank"] = "auto"
    rank: Annotated[int, Field(ge=1, le=64)] = 16
    """Of a low-rank covariance."""
    shrinkage: PositiveFloat = 1000.0
    """The weight, in users, of the simpler covariance toward which a full one is shrunk."""
    max_users: Annotated[int, Field(ge=1000)] = 200_000
    """A full covariance is fitted on a random sample of at most this many users."""
    seed: NonNegativeInt = 0

    def fit(self, train: Ratings) -> Self:
        self.centre, self.unit = centre_and_unit(train)
        train = standardised(train.compact(), self.centre, self.unit)
        self.normal: FullNormal | FactorNormal
        if self.covariance == "auto" and _suits_full_covariance(train):
            self.normal = FullNormal(shrinkage=self.shrinkage).fit(self._sample(train))
        else:
            self.normal = FactorNormal(rank=self.rank, seed=self.seed).fit(train)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.centre + self.unit * self.normal.predict(standardised(given, self.centre, self.unit), users, items)

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.unit * self.normal.spread(given, users, items)

    def facts(self) -> dict[str, float]:
        return {"full_covariance": float(isinstance(self.normal, FullNormal))}

    def _sample(self, train: Ratings) -> Ratings:
        if train.n_users <= self.max_users:
            return train
        chosen = np.random.default_rng(self.seed).permutation(train.n_users) < self.max_users
        return train.subset(train.per_rating(chosen)).compact()


def _suits_full_covariance(train: Ratings) -> bool:
    density = len(train) / (train.n_users * train.n_items)
    enough_users = train.n_users >= 25 * train.n_items and train.item_counts.min() >= 100
    return 10 <= train.n_items <= 300 and density >= 0.4 and bool(enough_users)
