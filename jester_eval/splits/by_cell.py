"""Schemes in which the test users also have training ratings."""

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.scheme import FoldCount, Scheme
from jester_eval.splits.split import TEST, TRAIN


class CellFolds(Scheme):
    folds: FoldCount = 4

    def _deal(self, count: int, what: str, seed: int) -> Ints:
        if self.folds > count:
            raise UserError(f"split.folds={self.folds} is more than the {count:,} {what}. Use fewer folds.")
        return np.random.default_rng([seed, 3]).permutation(count) % self.folds

    def _roles_of(self, fold_of_rating: Ints) -> Ints:
        return np.stack([np.where(fold_of_rating == fold, TEST, TRAIN) for fold in range(self.folds)])


class RatingFolds(CellFolds):
    """Ordinary k-fold cross-validation."""

    def roles(self, ratings: Ratings, available: Bools, seed: int) -> Ints:
        return self._roles_of(self._deal(len(ratings), "ratings", seed))

    def describe(self) -> str:
        return f"{self.folds}-fold cross-validation over ratings"


class ItemFolds(CellFolds):
    """All ratings of a fold's items are held out, so only their texts can tell those items apart."""

    def roles(self, ratings: Ratings, available: Bools, seed: int) -> Ints:
        rated = ratings.item_counts > 0
        fold_of_item = np.zeros(ratings.n_items, dtype=np.int32)
        fold_of_item[rated] = self._deal(int(rated.sum()), "rated items", seed)
        return self._roles_of(fold_of_item[ratings.items])

    def describe(self) -> str:
        return f"{self.folds}-fold cross-validation over items, holding out every rating of a test item"
