"""User-based collaborative filtering. Only training users are neighbours."""

from collections.abc import Iterator
from importlib import import_module
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.baselines import Bias
from jester_eval.models.kernels.neighbour_types import Averaging
from jester_eval.models.neighbours.base import Neighbourhood, without_rounding_error
from jester_eval.models.variants import SearchSpace


class UserCF(Neighbourhood):
    """Predicts a rating from those of similar users, as Surprise's KNNWithMeans does.

    r(u, i) = mean(u) + the weighted mean of r(v, i) - mean(v), where v runs over the users most similar to u among
    those who rated i. Only positive similarities count.
    """

    search_space: ClassVar[SearchSpace] = {"neighbours": [25, 50, 100, 200], "similarity": ["cosine", "pearson", "msd"]}

    neighbours: PositiveInt = 25
    min_neighbours: PositiveInt = 1
    similarity: Literal["cosine", "pearson", "msd"] = "cosine"
    min_support: PositiveInt = 1
    """The fewest items that two users must share."""

    def prepare(self, ratings: Ratings) -> None:
        import_module("jester_eval.models.surprise_knn")

    def fit(self, train: Ratings) -> Self:
        from jester_eval.models.surprise_knn import BatchKNNWithMeans

        options = {"name": self.similarity, "min_support": self.min_support}
        self.algorithm = BatchKNNWithMeans(self.neighbours, self.min_neighbours, options)
        self.algorithm.fit_matrix(self.sampled(train).compact().matrix())
        return self

    def averaging(self) -> Averaging:
        return Averaging(self.neighbours, min_count=self.min_neighbours)

    def predict_each(self, averagings: list[Averaging], given: Ratings, users: Ints, items: Ints) -> Iterator[Floats]:
        averages = self.algorithm.deviations(given.matrix(), users, items, averagings)
        user_means = given.user_means()[users]
        return (user_means + means for means in averages.means)


class BiasedUserCF(Neighbourhood):
    """Corrects the bias model by its errors on similar users.

    r(u, i) = bias(u, i) + sum of s(u, v) e(v, i) / (sum of s(u, v) + damping), as in Koren (2008).

    e is the residual from the bias model, and s the cosine of two whole rows of e, in which a missing cell
    counts 0. v runs over the users most similar to u among those who rated i. Only positive similarities count.
    """

    search_space: ClassVar[SearchSpace] = {"neighbours": [15, 25, 50, 100, 200], "damping": [0.3, 1, 3]}

    neighbours: PositiveInt = 25
    damping: NonNegativeFloat = 1.0

    def fit(self, train: Ratings) -> Self:
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        self.bias, train = Bias().fit(train), self.sampled(train).compact()
        self.rows = NeighbourIndex(train.matrix(without_rounding_error(self.bias.residuals(train), train)))
        return self

    def averaging(self) -> Averaging:
        return Averaging(self.neighbours, self.damping)

    def predict_each(self, averagings: list[Averaging], given: Ratings, users: Ints, items: Ints) -> Iterator[Floats]:
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        queries = NeighbourIndex(given.matrix(without_rounding_error(self.bias.residuals(given), given)))
        weights = self.rows.similarity_to(queries, "whole_cosine")
        averages = self.rows.average_for_each_cell(weights, users, items, averagings, np.zeros(self.rows.count))
        baseline = self.bias.predict(given, users, items)
        return (baseline + means for means in averages.means)
