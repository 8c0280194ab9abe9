"""Ranking models that hold a sparse table of items by items, and so fit large catalogues."""

from importlib import import_module
from typing import Annotated, ClassVar, Self

import numpy as np
import scipy
from pydantic import Field, NonNegativeFloat, PositiveInt

from jester_eval.data import Ratings
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.ranking.item_tables import cosine_table, rp3beta_table
from jester_eval.models.scorers import SparseScores
from jester_eval.models.variants import SearchSpace

_SLIM_SHRINKAGE = 20.0
"""For the cosine that chooses the items that may get a weight. Without it, many rare items would be chosen."""


class ItemTableRanker(Ranker):
    """Scores item i for a user by the sum of `table[j, i]` over the items j that they liked.

    The items that none of those lead to follow in order of popularity, so a user with no history gets the most liked.
    """

    def item_table(self, likes: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        """Return the table for a matrix of users by items that holds 1 for each like."""
        raise NotImplementedError

    def prepare(self, ratings: Ratings) -> None:
        import_module("jester_eval.models.kernels.top_k")

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        self.table = self.item_table(self._like_matrix(train))
        below_any_entry = float(self.table.data.min(initial=1)) / 2
        self.background = np.where(self.rated, below_any_entry * self.popularity(), np.nan)
        return self

    def list_scorer(self, given: Ratings) -> SparseScores:
        likes = self._like_matrix(given)
        return SparseScores(lambda users: likes[users] @ self.table, self.background)

    def similar_items(self) -> SparseScores:
        """Compare two items by the larger of the table's entries between them."""
        both_ways = self.table.maximum(self.table.T).tocsr()
        return SparseScores(lambda items: both_ways[items], np.full(len(self.likes), np.nan))

    def _like_matrix(self, ratings: Ratings) -> scipy.sparse.csr_array:
        likes = self.liked(ratings)
        return likes.matrix(np.ones(len(likes), np.float32))


class ItemKNN(ItemTableRanker):
    """Recommends the items that are most similar to those that the user liked (Deshpande and Karypis, 2004).

    The similarity of two items is the number of users who liked both, divided by `sqrt(likes(i) * likes(j))`.
    """

    search_space: ClassVar[SearchSpace] = {"neighbours": "log(10,1000)", "shrinkage": [0, 3, 10, 30, 100, 300]}

    neighbours: PositiveInt = 100
    """An item is scored from only this many of the items most similar to it."""
    shrinkage: NonNegativeFloat = 10.0
    """Added to the similarity's denominator, which lowers the similarities that rest on few users."""

    def item_table(self, likes: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        return cosine_table(likes, self.neighbours, self.shrinkage).T.tocsr()


class RP3beta(ItemTableRanker):
    """Recommends by a random walk from the user to an item, to another user, and to an item (Paudel and others, 2016).

    `rp3beta_table` has the formula.
    """

    search_space: ClassVar[SearchSpace] = {
        "neighbours": "log(20,1000)",
        "alpha": "interval(0.1,1.1)",
        "beta": "interval(0,0.8)",
    }

    neighbours: PositiveInt = 100
    """An item is scored from only this many of the items that most likely lead to it."""
    alpha: Annotated[float, Field(ge=0, le=3)] = 0.5
    """The power to which the chance of each step is raised. A higher one trusts busy users and popular items less."""
    beta: Annotated[float, Field(ge=0, le=3)] = 0.4
    """An item's score is divided by its likes to this power. With 0 the model is P3alpha."""

    def item_table(self, likes: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        return rp3beta_table(likes, self.neighbours, self.alpha, self.beta, by_column=True)


class SLIM(ItemTableRanker):
    """Predicts each item's likes from those of other items, by a sparse regression (Ning and Karypis, 2011).

    Item i's weights w minimise `|likes(i) - likes @ w|^2 / 2 + l1 |w|_1 + l2 |w|^2 / 2`, and none is negative.
    Only the item's `neighbours` most similar items may get a weight, as in that paper's fsSLIM.
    """

    search_space: ClassVar[SearchSpace] = {"l1": "log(0.03,10)", "l2": "log(5,2000)", "neighbours": [100, 300]}

    l1: NonNegativeFloat = 0.5
    """The penalty on the sum of the weights. A higher one sets more of them to 0."""
    l2: NonNegativeFloat = 50.0
    """The penalty on the sum of their squares."""
    neighbours: Annotated[int, Field(ge=1, le=5000)] = 100
    """How many items may predict each item. The time of a fit grows with its square."""

    def prepare(self, ratings: Ratings) -> None:
        import_module("jester_eval.models.kernels.elastic_net")

    def item_table(self, likes: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        from jester_eval.models.kernels.elastic_net import elastic_net_weights

        predictors = cosine_table(likes, self.neighbours, _SLIM_SHRINKAGE)
        return elastic_net_weights(likes, predictors, self.l1, self.l2).T.tocsr()
