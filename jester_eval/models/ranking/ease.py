"""EASE: Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019."""

from importlib import import_module
from typing import ClassVar, Self

import numpy as np
import scipy
from pydantic import PositiveFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import blocks
from jester_eval.models.kernels.inverse import ridge_inverse
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.scorers import Scorer
from jester_eval.models.variants import SearchSpace

_CELL_COST = 50
"""How many cells of a whole row cost as much as one cell alone."""
_BYTES_PER_PAIR = 9
"""A float32 weight, and the most that the inverse needs beside it."""


class EASE(Ranker):
    """Predicts each item's likes from those of all other items, by a ridge regression.

    score(u, i) = the sum of B(j, i) over the items j that u liked. A user who liked none gets the most liked items.
    B minimises |X - X B|^2 + penalty |B|^2 with a diagonal of 0, where X is 1 in the liked training cells.
    """

    search_space: ClassVar[SearchSpace] = {"penalty": [30, 100, 300, 1000, 3000]}

    penalty: PositiveFloat = 500.0

    def prepare(self, ratings: Ratings) -> None:
        import_module("scipy.linalg")
        self.replace()._choose_items(ratings)

    def fit(self, train: Ratings) -> Self:
        self._choose_items(train)
        self.weights = ease_weights(indicator(self.liked(train).compact())[:, self.items], self.penalty)
        self.columns = np.full(train.n_items, -1, dtype=np.int32)
        self.columns[self.items] = np.arange(len(self.items))
        self.of_unliked = np.where(self.rated, 0, np.nan)
        # These lie below any positive sum of weights, so that losing one's last like never raises an item.
        self.without_history = np.where(self.rated, self.popularity() - 1, np.nan)
        return self

    def _choose_items(self, train: Ratings) -> None:
        """Choose the items that get weights, which are those with a like, and refuse too many for the memory."""
        super().fit(train)
        self.items = np.flatnonzero(self.likes)
        remedy = "Use model=best_list or model=implicit_als, or drop rare items with data.min_item_ratings."
        require_memory(_BYTES_PER_PAIR * len(self.items) ** 2, f"{self.label} on {len(self.items):,} items", remedy)

    def list_scorer(self, given: Ratings) -> Scorer:
        liked = self._likes_of(given)
        return lambda users: self._scores(liked if len(users) == given.n_users else liked[users])

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Score some cells. A few are summed one by one, so that the size of the catalogue does not matter."""
        if len(users) * _CELL_COST > np.count_nonzero(np.diff(users, prepend=-1)) * len(self.items):
            return super().predict(given, users, items)
        liked, scores = self._likes_of(given), self.without_history[items]
        has_likes = np.diff(liked.indptr)[users] > 0
        scores[has_likes] = self.of_unliked[items[has_likes]]
        cells = np.flatnonzero((self.columns[items] >= 0) & has_likes)
        for part in blocks(len(cells), np.diff(liked.indptr).max(initial=0)):
            rows = liked[users[cells[part]]]
            rows.data = self.weights[rows.indices, np.repeat(self.columns[items[cells[part]]], np.diff(rows.indptr))]
            scores[cells[part]] = rows @ np.ones(len(self.items), np.float32)
        return scores

    def similar_items(self) -> Scorer:
        """Compare items by their weights, which say how much liking one item raises the score of each other."""

        def rows(items: Ints) -> Floats:
            block = np.full((len(items), len(self.columns)), np.nan, dtype=np.float32)
            is_liked = self.columns[items] >= 0
            block[np.flatnonzero(is_liked)[:, None], self.items] = self.weights[self.columns[items[is_liked]]]
            return block

        return rows

    def _likes_of(self, given: Ratings) -> scipy.sparse.csr_array:
        """Return users x the items that have weights, with 1 for each like."""
        columns = self.columns[given.items]
        kept = np.flatnonzero(self.is_liked(given) & (columns >= 0))
        parts = np.ones(len(kept), np.float32), columns[kept], np.searchsorted(kept, given.starts).astype(np.int32)
        return scipy.sparse.csr_array(parts, (given.n_users, len(self.items)))

    def _scores(self, liked: scipy.sparse.csr_array) -> Floats:
        """Score all items for some users, from the matrix of their likes."""
        block = liked @ self.weights if len(self.items) else np.zeros((liked.shape[0], 1))
        if len(unliked := np.flatnonzero(self.columns < 0)):
            block = block.take(self.columns, axis=1)
            block[:, unliked] = self.of_unliked[unliked]
        block[np.diff(liked.indptr) == 0] = self.without_history
        return block


def indicator(ratings: Ratings) -> scipy.sparse.csr_array:
    """Return a sparse matrix of users by items with a 1 for each rating."""
    return ratings.matrix(np.ones(len(ratings), np.float32))


def ease_weights(matrix: scipy.sparse.csr_array, penalty: float) -> Floats:
    """Return EASE's weights, in which column i regresses the matrix's column i on all its other columns."""
    try:
        weights = ridge_inverse(matrix, penalty)
    except np.linalg.LinAlgError:
        raise UserError(f"model.penalty={penalty:g} is too small to solve for on this data. Raise it.") from None
    weights *= -1 / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights
