"""Item-based collaborative filtering."""

from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.neighbourhood import Neighbourhood, recommenderlab_weights, with_own_weight, without_noise
from jester_eval.models.pictures import HeatMap, Picture


class ItemNeighbourhood(Neighbourhood):
    def similarities(self, items: Ints) -> Floats:
        """Those items against all items."""
        raise NotImplementedError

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
        from jester_eval.models.kernels.neighbours import Candidates

        train = self.sampled(train).compact()
        self.means = np.nan_to_num(train.item_means())
        self.columns = Candidates(train.matrix(without_noise(train.values - self.means[train.items], train)).T)
        return self

    def similarities(self, items: Ints) -> Floats:
        return self.columns.similarity_to(self.columns, "whole_cosine")(items)

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        from jester_eval.models.kernels.neighbours import Candidates, weighted_mean

        weights = self.columns.similarity_to(self.columns, "whole_cosine")
        offsets = self.means if self.centered else np.zeros(len(self.means))
        floor = -np.inf if self.negative else 0.0
        sums = Candidates(given.matrix().T).nearest_for_each_cell(
            weights, items, users, self.neighbours, offsets, floor
        )
        return offsets[items] + weighted_mean(sums, self.damping)


class IBCF(ItemNeighbourhood):
    """recommenderlab's IBCF: r(u, i) = mean(u) + the weighted mean of r(u, j) - mean(u).

    j runs over those of i's nearest items that u rated. The weight is (1 + cosine) / 2, with the cosine taken
    over the users who rated both items, after centring each user.
    """

    neighbours: PositiveInt = 30

    def fit(self, train: Ratings) -> Self:
        from jester_eval.models.kernels.neighbours import Candidates

        train = self.sampled(train).compact()
        self.columns = Candidates(train.matrix(without_noise(train.user_centred(), train)).T)
        return self

    def similarities(self, items: Ints) -> Floats:
        return self.columns.similarity_to(self.columns, "cosine")(items)

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        from jester_eval.models.kernels.neighbours import Candidates, weighted_mean

        cosines = self.columns.similarity_to(self.columns, "cosine")
        weights = with_own_weight(recommenderlab_weights(cosines), np.arange(given.n_items), np.nan)
        deviations = Candidates(given.matrix(given.user_centred()).T)
        sums = deviations.nearest_for_each_row(weights, items, users, self.neighbours)
        return given.user_means()[users] + weighted_mean(sums)
