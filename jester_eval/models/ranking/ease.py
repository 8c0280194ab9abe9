"""EASE: Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", 2019."""

from __future__ import annotations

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
    """score(u, i) = the sum of B(j, i) over the items j that u liked. A user without one gets the most liked.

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
        return self

    def _choose_items(self, train: Ratings) -> None:
        super().fit(train)
        self.items = np.flatnonzero(self.likes)
        remedy = "Use model=best_list or model=implicit_als, or drop rare items with data.min_item_ratings."
        require_memory(_BYTES_PER_PAIR * len(self.items) ** 2, f"{self.label} on {len(self.items):,} items", remedy)

    def list_scorer(self, given: Ratings) -> Scorer:
        liked, popularity = indicator(self.liked(given))[:, self.items], self.popularity()
        # An item that nobody liked has no column of weights, and takes the first for the moment.
        columns, unliked = np.maximum(np.cumsum(self.likes > 0) - 1, 0), np.flatnonzero(self.likes == 0)

        def scores(users: Ints) -> Floats:
            rows = liked[users]
            block = rows @ self.weights if len(self.items) else np.zeros((len(users), 1))
            block = block.take(columns, axis=1) if len(unliked) else block
            block[np.diff(rows.indptr) == 0] = popularity
            block[:, unliked] = np.where(self.rated[unliked], 0, np.nan)
            return block

        return scores

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Few cells are summed one by one, which costs a user's likes for each, whatever the catalogue's size."""
        if len(users) * _CELL_COST > np.count_nonzero(np.diff(users, prepend=-1)) * len(self.items):
            return super().predict(given, users, items)
        liked, columns = indicator(self.liked(given))[:, self.items], np.searchsorted(self.items, items)
        scores = np.where(self.rated[items], self.popularity()[items], np.nan)
        cells = np.flatnonzero((self.likes[items] > 0) & (np.diff(liked.indptr)[users] > 0))
        for part in blocks(len(cells), np.diff(liked.indptr).max(initial=0)):
            rows = liked[users[cells[part]]]
            rows.data = self.weights[rows.indices, np.repeat(columns[cells[part]], np.diff(rows.indptr))]
            scores[cells[part]] = rows @ np.ones(len(self.items), np.float32)
        return scores


def indicator(ratings: Ratings) -> scipy.sparse.csr_array:
    """1 in each of the cells."""
    return ratings.matrix(np.ones(len(ratings), np.float32))


def ease_weights(matrix: scipy.sparse.csr_array, penalty: float) -> Floats:
    """Column i regresses the matrix's column i on all its others."""
    try:
        weights = ridge_inverse(matrix, penalty)
    except np.linalg.LinAlgError:
        raise UserError(f"model.penalty={penalty:g} is too small to solve for on this data. Raise it.") from None
    weights *= -1 / weights.diagonal()
    np.fill_diagonal(weights, 0)
    return weights
