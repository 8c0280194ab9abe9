"""What the ranking models share, and the simplest of them."""

from typing import ClassVar, Self

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.scorers import Factors, Scorer, score_cells


class Ranker(Model):
    """A subclass writes `list_scorer`, and its `fit` starts with this one, which fixes what counts as liked."""

    predicts_ratings: ClassVar[bool] = False

    def fit(self, train: Ratings) -> Self:
        self.liked_from = None if train.implicit else train.liked_from
        self.likes = np.bincount(train.items[self.is_liked(train)], minlength=train.n_items)
        self.rated = train.item_counts > 0
        return self

    def is_liked(self, ratings: Ratings) -> Bools:
        return np.ones(len(ratings), dtype=bool) if self.liked_from is None else ratings.values >= self.liked_from

    def liked(self, ratings: Ratings) -> Ratings:
        return ratings.subset(self.is_liked(ratings))

    def popularity(self) -> Floats:
        """Each item's likes over the most that any has. It serves for a user of whom nothing is known."""
        return self.likes / max(self.likes.max(), 1)

    def list_scorer(self, given: Ratings) -> Scorer:
        raise NotImplementedError

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return score_cells(self.list_scorer(given), given.n_items, users, items)


class MostPopular(Ranker):
    """score(u, i) = the number of training users who liked i."""

    def list_scorer(self, given: Ratings) -> Factors:
        return Factors.of_biases(np.zeros(given.n_users), self.likes.astype(float))
