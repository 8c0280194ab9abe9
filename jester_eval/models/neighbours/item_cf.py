"""Item-based collaborative filtering."""

from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import ClassVar, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks, in_threads
from jester_eval.models.kernels.neighbour_types import Averaging, Weights
from jester_eval.models.kernels.products import column_cosines, with_data
from jester_eval.models.neighbours.base import Neighbourhood, without_rounding_error
from jester_eval.models.pictures import HeatMap, Picture
from jester_eval.models.scorers import Scorer
from jester_eval.models.variants import SearchSpace

_MOST_KEPT_SIMILARITIES = 125_000_000
"""This many similarities take 1 GB. With more, lists are made cell by cell instead."""


class ItemNeighbourhood(Neighbourhood):
    """A neighbourhood model whose similarity is the cosine of two items' centred ratings."""

    def fit_cosines(self, train: Ratings, deviations: Floats, whole: bool) -> Self:
        """Set up the cosines of the items' `deviations`, over all users if `whole` and otherwise over co-raters.

        For a small, dense catalogue they are all computed now. Otherwise each is computed when it is needed.
        """
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        matrix = train.matrix(without_rounding_error(deviations, train))
        self.columns, self.whole = NeighbourIndex(matrix.T), whole
        at_once = self.columns.is_dense and train.n_items**2 <= BLOCK_CELLS
        self.cosines = column_cosines(matrix, whole) if at_once else None
        return self

    def similarities(self, items: Ints) -> Floats:
        """Return the similarity of each of those items to every item."""
        return self.weights().dense(items)

    def weights(self) -> Weights:
        """Return the items' similarities in the form that the neighbour search takes."""
        if self.cosines is not None:
            return Weights(self.cosines.__getitem__)
        return self.columns.similarity_to(self.columns, "whole_cosine" if self.whole else "cosine")

    def pictures(self, train: Ratings) -> list[Picture]:
        shown = np.sort(np.argsort(-train.item_counts, kind="stable")[:100])
        panel = self.similarities(shown)[:, shown]
        panel[np.diag_indices_from(panel)] = np.nan
        limits = (float(np.nanmin(panel, initial=1)), float(np.nanmax(panel, initial=0)))
        label = f"the {len(shown)} most rated items"
        ids, caption = train.item_ids[shown].tolist(), "Brighter pairs are more alike. The diagonal is left blank."
        return [HeatMap("Item similarity", {"": panel}, label, label, limits, ids, ids, caption)]

    def similar_items(self) -> Scorer:
        return self.weights().dense


class ItemCF(ItemNeighbourhood):
    """Predicts a rating from the user's own ratings of similar items.

    r(u, i) = sum of s(i, j) r(u, j) / (sum of s(i, j) + damping), over the nearest items j that u rated.

    s is the cosine of two whole item-centred columns, in which a missing cell counts 0.
    """

    search_space: ClassVar[SearchSpace] = {"neighbours": [5, 10, 20, 40, None], "damping": [0, 0.1, 0.3, 1]}

    neighbours: PositiveInt | None = None
    """Null takes every item that the user rated."""
    negative: bool = False
    """Keep negative similarities too. Signed weights can sum to nearly 0."""
    centered: bool = False
    """Average the residuals from the item means, not the raw ratings."""
    damping: NonNegativeFloat = 0.0

    def fit(self, train: Ratings) -> Self:
        train = self.sampled(train).compact()
        means = np.nan_to_num(train.item_means())
        self.offsets = means if self.centered else np.zeros(len(means))
        return self.fit_cosines(train, train.values - means.take(train.items), whole=True)

    def averaging(self) -> Averaging:
        return Averaging(self.neighbours, self.damping)

    def predict_each(self, averagings: list[Averaging], given: Ratings, users: Ints, items: Ints) -> Iterator[Floats]:
        from jester_eval.models.kernels.neighbours import NeighbourIndex

        floor = -np.inf if self.negative else 0.0
        rated = NeighbourIndex(given.matrix().T)
        averages = rated.average_for_each_cell(self.weights(), items, users, averagings, self.offsets, floor)
        offsets = self.offsets[items]
        return (offsets + means for means in averages.means)

    def list_scorer(self, given: Ratings) -> Scorer | None:
        """Score whole rows by two matrix products, which is possible when every rated item is a neighbour."""
        sources = np.flatnonzero(given.item_counts)
        if self.neighbours or self.negative or len(sources) * given.n_items > _MOST_KEPT_SIMILARITIES:
            return None
        deviations = given.matrix(given.values - self.offsets[given.items])[:, sources]
        rated, lock = with_data(deviations, np.ones(len(given))), Lock()

        @cache
        def positive_similarities() -> Floats:
            weights, table = self.weights(), np.empty((len(sources), given.n_items))
            parts = blocks(len(sources), given.n_items)
            for part, block in zip(parts, in_threads(weights.dense, [sources[part] for part in parts]), strict=True):
                np.fmax(block, 0, out=table[part])
            return table

        def scores(users: Ints) -> Floats:
            with lock:
                table = positive_similarities()
            totals, weights = deviations[users] @ table, rated[users] @ table
            weights[weights <= max(0, 1e-12 - self.damping)] = np.nan
            return self.offsets + totals / (weights + self.damping)

        return scores
