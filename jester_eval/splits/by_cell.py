"""Schemes in which the test users also have training ratings."""

import numpy as np

from jester_eval.common.arrays import Bools
from jester_eval.data import Ratings, Task
from jester_eval.splits.scheme import FoldCount, Scheme, deal
from jester_eval.splits.split import TEST, TRAIN, Split


class RatingFolds(Scheme):
    """Ordinary k-fold cross-validation: each rating is held out in one fold."""

    folds: FoldCount = 4

    def divide(self, ratings: Ratings, reserved: Bools, seed: int) -> Split:
        held_out = deal(len(ratings), ratings.noun, self.folds, np.random.default_rng([seed, 3]))
        return Split(ratings, np.where(held_out, TEST, TRAIN), task=Task(test_share=1 / self.folds))

    def describe(self) -> str:
        return f"{self.folds}-fold cross-validation over ratings"


class ItemFolds(Scheme):
    """All ratings of a fold's items are held out, so only their texts and features can tell those items apart."""

    folds: FoldCount = 4

    def divide(self, ratings: Ratings, reserved: Bools, seed: int) -> Split:
        rated = ratings.item_counts > 0
        held_out = np.zeros((self.folds, ratings.n_items), dtype=bool)
        held_out[:, rated] = deal(int(rated.sum()), "rated items", self.folds, np.random.default_rng([seed, 3]))
        return Split(ratings, np.where(held_out.take(ratings.items, axis=1), TEST, TRAIN), unit="items")

    def describe(self) -> str:
        return f"{self.folds}-fold cross-validation over items, holding out all the data of a test item"
