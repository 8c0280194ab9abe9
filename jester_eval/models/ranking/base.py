"""The base class of the models that rank items, and the simplest such model."""

from typing import ClassVar, Self

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.query import Candidates, Query
from jester_eval.models.scorers import Scorer, SparseScores, score_cells


class Ranker(Model):
    """A model that orders each user's items, and predicts no ratings.

    A subclass starts its `fit` with `super().fit(train)`, which settles what counts as liked. It then writes
    `query_scorer`, or `list_scorer` if it needs neither the moment of asking nor the candidates.
    """

    predicts_ratings: ClassVar[bool] = False
    goes_by_history: ClassVar[bool] = True

    def fit(self, train: Ratings) -> Self:
        self.liked_from = None if train.implicit else train.liked_from
        self.likes = np.bincount(train.items[self.is_liked(train)], minlength=train.n_items)
        self.rated = train.item_counts > 0
        return self

    def is_liked(self, ratings: Ratings) -> Bools:
        """Mark the ratings that count as liked. Every interaction does."""
        return np.ones(len(ratings), dtype=bool) if self.liked_from is None else ratings.values >= self.liked_from

    def liked(self, ratings: Ratings) -> Ratings:
        """Return the ratings that count as liked."""
        return ratings if self.liked_from is None else ratings.subset(self.is_liked(ratings))

    def popularity(self) -> Floats:
        """Return each item's likes divided by the most that any item has, for users of whom nothing is known."""
        return self.likes / self.likes.max(initial=1)

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return score_cells_as_listed(self, given, users, items)


def score_cells_as_listed(model: Model, given: Ratings, users: Ints, items: Ints) -> Floats:
    """Score some cells as a list would, at a moment after all the training events."""
    moments = np.full(given.n_users, np.inf) if given.times is not None and given.has_clock else None
    scorer = model.query_scorer(Query(given, np.unique(users), moments, Candidates(repeats=True)))
    if scorer is None:
        raise UserError(f"{model.label} gives no scores. Write its query_scorer or its list_scorer.")
    return score_cells(scorer, given.n_items, users, items)


class MostPopular(Ranker):
    """Scores an item by the number of training users who liked it."""

    def list_scorer(self, given: Ratings) -> Scorer:
        return SparseScores.for_everyone(self.likes.astype(float))
