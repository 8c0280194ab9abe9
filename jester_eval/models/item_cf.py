"""Item-based collaborative filtering."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import BLOCK_CELLS
from jester_eval.models.kernels.products import column_cosines
from jester_eval.models.neighbourhood import Neighbourhood, recommenderlab_weights, with_own_weight, without_noise
from jester_eval.models.pictures import HeatMap, Picture


class ItemNeighbourhood(Neighbourhood):
    def fit_cosines(self, train: Ratings, deviations: Floats, whole: bool) -> Self:
        """On a small, dense catalogue BLAS gives all cosines at once. Otherwise each is computed when needed."""
        from jester_eval.models.kernels.neighbours import Candidates

        matrix = train.matrix(without_noise(deviations, train))
        self.columns, self.whole = Candidates(matrix.T), whole
        at_once = self.columns.is_dense and train.n_items**2 <= BLOCK_CELLS
        self.cosines = column_cosines(matrix, whole) if at_once else None
        return self

    def similarities(self, items: Ints) -> Floats:
        """Those items against all items."""
        return self.weights()(items)

    def weights(self) -> Callable[[Ints], Floats]:
        if self.cosines is not None:
            return self.cosines.__getitem__
        return self.columns.similarity_to(self.columns, "whole_cosine" if self.whole else "cosine")

    def pictures(self, train: Ratings) -> list[Picture]:
        shown = np.sort(np.argsort(-train.item_counts, kind="stable")[:100])
        panel = self.similarities(shown)[:, shown]
        panel[np.diag_indices_from(panel)] = np.nan
        limits = (float(np.nanmin(panel, initial=1)), float(np.nanmax(panel, initial=0)))
        label = f"the {len(shown)} most rated items"
        return [HeatMap("Item similarity", {"": panel}, label, label, limits)]


class ItemCF(ItemNeighbourhood):
    """r(u, i) = sum of s(i, j) r(u, j) / (sum of s(i, j) + damping), over the nearest items j that u rated.

    s is the cosine of two whole item-centred columns, in which a missing cell counts 0.
    """

    neighbours: PositiveInt | None = None
    """Null takes every item that the user rated."""
    negative: bool = False
    """Keep negative similarities too. Signed weights can sum to nearly 0."""
    centered: bool = False
    """Average the residuals from the item means, not the raw ratings."""
    damping: NonNegativeFloat = 0.0

    def fit(self, train: Ratings) -> Self:
        train = self.sampled(train).compact()
        self.means = np.nan_to_num(train.item_means())
        return self.fit_cosines(train, train.values - self.means.take(train.items), whole=True)

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        from jester_eval.models.kernels.neighbours import Candidates, weighted_mean

        offsets = self.means if self.centered else np.zeros(len(self.means))
        floor = -np.inf if self.negative else 0.0
        sums = Candidates(given.matrix().T).nearest_for_each_cell(
            self.weights(), items, users, self.neighbours, offsets, floor
        )
        return offsets[items] + weighted_mean(sums, self.damping)


class IBCF(ItemNeighbourhood):
    """recommenderlab's IBCF: r(u, i) = mean(u) + the weighted mean of r(u, j) - mean(u).

    j runs over those of i's nearest items that u rated. The weight is (1 + cosine) / 2, with the cosine taken
    over the users who rated both items, after centring each user.
    """

    neighbours: PositiveInt = 30

    def fit(self, train: Ratings) -> Self:
        train = self.sampled(train).compact()
        return self.fit_cosines(train, train.user_centred(), whole=False)

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        from jester_eval.models.kernels.neighbours import Candidates, weighted_mean

        weights = with_own_weight(recommenderlab_weights(self.weights()), np.arange(given.n_items), np.nan)
        deviations = Candidates(given.matrix(given.user_centred()).T)
        sums = deviations.nearest_for_each_row(weights, items, users, self.neighbours)
        return given.user_means()[users] + weighted_mean(sums)
