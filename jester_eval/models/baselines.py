"""Means and biases: what every other model has to beat."""

from typing import ClassVar, Self

import numpy as np
from pydantic import NonNegativeFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.scorers import Factors
from jester_eval.models.variants import SearchSpace


class GlobalMean(Model):
    """Predicts the mean of all training ratings, for every user and item."""

    goes_by_history: ClassVar[bool] = True

    def fit(self, train: Ratings) -> Self:
        self.mean = float(train.values.mean())
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return np.full(len(users), self.mean)

    def list_scorer(self, given: Ratings) -> Factors:
        return Factors.of_biases(np.zeros(given.n_users), np.full(given.n_items, self.mean))


class ItemMean(Model):
    """Predicts the mean of the item's training ratings."""

    goes_by_history: ClassVar[bool] = True

    def fit(self, train: Ratings) -> Self:
        self.means = train.item_means()
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.means[items]

    def list_scorer(self, given: Ratings) -> Factors:
        return Factors.of_biases(np.zeros(given.n_users), self.means)


class UserMean(Model):
    """Predicts the mean of the user's given ratings."""

    goes_by_history: ClassVar[bool] = True

    def fit(self, train: Ratings) -> Self:
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return given.user_means()[users]

    def list_scorer(self, given: Ratings) -> Factors:
        return Factors.of_biases(given.user_means(), np.zeros(given.n_items))


class Bias(Model):
    """Predicts the item's mean rating m(i), plus how far above or below the means the user tends to rate.

    That is r(u, i) = m(i) + sum over given j of (r(u, j) - m(j)) / (count + user_damping).

    m(i) is the item's mean, damped toward the global mean. This model has an answer for every cell.
    """

    goes_by_history: ClassVar[bool] = True
    search_space: ClassVar[SearchSpace] = {"user_damping": [1, 2.5, 5, 10], "item_damping": [1, 3, 10, 25]}

    user_damping: NonNegativeFloat = 2.5
    item_damping: NonNegativeFloat = 3.0

    def fit(self, train: Ratings) -> Self:
        mean = train.values.mean()
        self.means = mean + np.nan_to_num(train.item_means(train.values - mean, self.item_damping))
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.means[items] + self.user_offsets(given)[users]

    def list_scorer(self, given: Ratings) -> Factors:
        return Factors.of_biases(self.user_offsets(given), self.means)

    def user_offsets(self, given: Ratings) -> Floats:
        """Return how far each user's ratings lie above the items' means, damped toward 0."""
        return np.nan_to_num(given.user_means(given.values - self.means[given.items], self.user_damping))

    def residuals(self, ratings: Ratings) -> Floats:
        """Return each rating less its prediction from those same ratings."""
        deviations = ratings.values - self.means[ratings.items]
        deviations -= ratings.per_rating(ratings.user_means(deviations, self.user_damping))
        return deviations
