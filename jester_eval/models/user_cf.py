"""User-based collaborative filtering. Only training users are neighbours."""

from importlib import import_module
from typing import Literal, Self

import numpy as np
from pydantic import PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.neighbourhood import Neighbourhood, recommenderlab_weights, with_own_weight, without_noise


class UserCF(Neighbourhood):
    """Surprise's KNNWithMeans: r(u, i) = mean(u) + the weighted mean of r(v, i) - mean(v).

    v runs over the users most similar to u among those who rated i. Only positive similarities count.
    """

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

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        deviations, _ = self.algorithm.deviations(given.matrix(), users, items)
        return given.user_means()[users] + deviations


class UBCF(Neighbourhood):
    """recommenderlab's UBCF: r(u, i) = mean(u) + the weighted mean of r(v, i) - mean(v).

    v runs over those of u's nearest users who rated i. The weight is (1 + cosine) / 2, with the cosine taken
    over the items that both rated, after centring each user.
    """

    neighbours: PositiveInt = 25
    whole_rows: bool = False
    """The rule of 2016: a missing cell is a deviation of 0, both in the cosine and in the mean."""

    def fit(self, train: Ratings) -> Self:
        from jester_eval.models.kernels.neighbours import Candidates

        train = self.sampled(train).compact()
        self.rows = Candidates(train.matrix(without_noise(train.user_centred(), train)))
        self.row_of = {user: row for row, user in enumerate(train.user_ids.tolist())}
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        from jester_eval.models.kernels.neighbours import Candidates, weighted_mean

        queries = Candidates(given.matrix(without_noise(given.user_centred(), given)))
        if self.whole_rows:
            weights = self.rows.similarity_to(queries, "whole_cosine")
        else:
            weights = recommenderlab_weights(self.rows.similarity_to(queries, "cosine"))
        own_rows = np.array([self.row_of.get(user, -1) for user in given.user_ids.tolist()])
        sums = self.rows.nearest_for_each_row(
            with_own_weight(weights, own_rows, np.nan), users, items, self.neighbours, missing_counts=self.whole_rows
        )
        return given.user_means()[users] + weighted_mean(sums)
