"""Means and biases: what every other model has to beat."""

from typing import Self

import numpy as np
from pydantic import NonNegativeFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model


class GlobalMean(Model):
    """r(u, i) = the mean of all training ratings."""

    def fit(self, train: Ratings) -> Self:
        self.mean = float(train.values.mean())
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return np.full(len(users), self.mean)


class ItemMean(Model):
    """r(u, i) = the mean of item i's training ratings."""

    def fit(self, train: Ratings) -> Self:
        self.means = train.item_means()
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.means[items]


class UserMean(Model):
    """r(u, i) = the mean of user u's given ratings."""

    def fit(self, train: Ratings) -> Self:
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return given.user_means()[users]


class Popular(Model):
    """r(u, i) = mean(u) + the mean over training users v of r(v, i) - mean(v)."""

    def fit(self, train: Ratings) -> Self:
        self.offsets = train.item_means(train.user_centred())
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return given.user_means()[users] + self.offsets[items]


class Bias(Model):
    """r(u, i) = m(i) + sum over given j of (r(u, j) - m(j)) / (count + user_damping).

    m(i) is the item's mean, damped toward the global mean. This model has an answer for every cell.
    """

    user_damping: NonNegativeFloat = 2.5
    item_damping: NonNegativeFloat = 3.0

    def fit(self, train: Ratings) -> Self:
        mean = train.values.mean()
        self.means = mean + np.nan_to_num(train.item_means(train.values - mean, self.item_damping))
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        offsets = given.user_means(given.values - self.means[given.items], self.user_damping)
        return self.means[items] + np.nan_to_num(offsets)[users]
