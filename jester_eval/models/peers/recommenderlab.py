"""The models of the R package recommenderlab, written to give the same predictions."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import ClassVar, Self

import numpy as np
import scipy
from pydantic import PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.factors.svd import RatingSVD
from jester_eval.models.kernels.neighbour_types import Averaging
from jester_eval.models.neighbours.base import Neighbourhood, without_rounding_error
from jester_eval.models.neighbours.item_cf import ItemNeighbourhood
from jester_eval.models.scorers import Factors
from jester_eval.models.variants import SearchSpace


class Popular(Model):
    """recommenderlab's POPULAR: r(u, i) = mean(u) + the mean over training users v of r(v, i) - mean(v).

    Lists go by the sum of those deviations, not their mean, so that one keen rater cannot put an item on top.
    """

    goes_by_history: ClassVar[bool] = True

    def fit(self, train: Ratings) -> Self:
        self.offsets = train.item_means(train.user_centred())
        self.sums = np.nan_to_num(self.offsets) * train.item_counts
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return given.user_means()[users] + self.offsets[items]

    def list_scorer(self, given: Ratings) -> Factors:
        return Factors.of_biases(np.zeros(given.n_users), self.sums)


class IBCF(ItemNeighbourhood):
    """recommenderlab's IBCF: r(u, i) = mean(u) + the weighted mean of r(u, j) - mean(u).

    j runs over those of i's nearest items that u rated. The weight is (1 + cosine) / 2, with the cosine taken
    over the users who rated both items, after centring each user.
    """

    search_space: ClassVar[SearchSpace] = {"neighbours": [10, 20, 30, 50, 100, 200, 400]}

    neighbours: PositiveInt = 30

    def prepare(self, ratings: Ratings) -> None:
        super().prepare(ratings)
        import_module("jester_eval.models.kernels.row_averages")

    def fit(self, train: Ratings) -> Self:
        train = self.sampled(train).compact()
        return self.fit_cosines(train, train.user_centred(), whole=False)

    def averaging(self) -> Averaging:
        return Averaging(self.neighbours)

    def predict_each(self, averagings: list[Averaging], given: Ratings, users: Ints, items: Ints) -> Iterator[Floats]:
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        weights = self.weights().from_0_to_1().with_self_weight(np.arange(given.n_items), np.nan)
        deviations, user_means = NeighbourIndex(given.matrix(given.user_centred()).T), given.user_means()[users]
        return (
            user_means + means for means in deviations.average_for_each_row(weights, items, users, averagings).means
        )


class UBCF(Neighbourhood):
    """recommenderlab's UBCF: r(u, i) = mean(u) + the weighted mean of r(v, i) - mean(v).

    v runs over those of u's nearest users who rated i. The weight is (1 + cosine) / 2, with the cosine taken
    over the items that both rated, after centring each user.
    """

    search_space: ClassVar[SearchSpace] = {"neighbours": [25, 50, 100, 200, 400]}

    neighbours: PositiveInt = 25
    whole_rows: bool = False
    """As recommenderlab did in 2016: a missing cell is a deviation of 0, both in the cosine and in the mean."""

    def prepare(self, ratings: Ratings) -> None:
        super().prepare(ratings)
        import_module("jester_eval.models.kernels.row_averages")

    def fit(self, train: Ratings) -> Self:
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        train = _without_lone_ratings(self.sampled(train)).compact()
        self.rows = NeighbourIndex(train.matrix(without_rounding_error(train.user_centred(), train)))
        self.row_of = {user: row for row, user in enumerate(train.user_ids.tolist())}
        return self

    def averaging(self) -> Averaging:
        return Averaging(self.neighbours)

    def predict_each(self, averagings: list[Averaging], given: Ratings, users: Ints, items: Ints) -> Iterator[Floats]:
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        given = _without_lone_ratings(given)
        queries = NeighbourIndex(given.matrix(without_rounding_error(given.user_centred(), given)))
        if self.whole_rows:
            weights = self.rows.similarity_to(queries, "whole_cosine")
        else:
            weights = self.rows.similarity_to(queries, "cosine").from_0_to_1()
        weights = weights.with_self_weight(
            np.array([self.row_of.get(user, -1) for user in given.user_ids.tolist()]), np.nan
        )
        averages = self.rows.average_for_each_row(weights, users, items, averagings, missing_is_zero=self.whole_rows)
        user_means = given.user_means()[users]
        return (user_means + means for means in averages.means)


def _without_lone_ratings(ratings: Ratings) -> Ratings:
    """Drop the users who have one rating. It is 0 once it is centred, so they have no cosine with anyone."""
    is_lone = ratings.user_counts == 1
    return ratings.subset(~ratings.per_rating(is_lone)) if is_lone.any() else ratings


class ImputedSVD(RatingSVD):
    """recommenderlab's SVD: as `SVD`, with each missing cell of x set to its column's mean."""

    rank: PositiveInt | None = 10

    def centre(self, train: Ratings) -> scipy.sparse.csr_array:
        centred = train.user_centred()
        means = train.item_means(centred)
        self.rated, self.fill = ~np.isnan(means), np.nan_to_num(means)
        # The filled matrix is sparse deviations plus `fill` in every row. The deviations' columns sum to 0, so
        # one more row of sqrt(users) * fill has the same singular vectors, and nothing has to be dense.
        centred -= self.fill.take(train.items)
        fill_row = scipy.sparse.csr_array(np.sqrt(train.n_users) * self.fill[None])
        return scipy.sparse.vstack([train.matrix(centred), fill_row], format="csr")

    def fold_in(self, given: Ratings) -> Callable[[Self], Factors]:
        deviations = given.matrix(given.user_centred() - self.fill[given.items])
        return self.projection_factors(
            deviations @ self.vectors + self.fill @ self.vectors, given.user_means(), self.rated
        )
