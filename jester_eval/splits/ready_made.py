"""Splits that come with the data: a split file, or a train and test pair."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from jester_eval.common.arrays import Bools
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.by_cell import ItemFolds, RatingFolds
from jester_eval.splits.by_time import Last, Time
from jester_eval.splits.by_user import Given
from jester_eval.splits.file import read_split
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import TEST, TRAIN, Fold, Split


class ReadyMade(Scheme):
    """Its validation and its statistics are those of the scheme that its folds look like."""

    def read(self, ratings: Ratings) -> Split:
        raise NotImplementedError

    def divide(self, ratings: Ratings, available: Bools, seed: int) -> Split:
        split = self.read(ratings)
        return replace(split, unit="items") if all(map(_tests_new_items, split)) else split

    def inner_scheme(self, fold: Fold) -> Scheme:
        train, test = fold.train, fold.test
        tested = test.user_counts > 0
        if train.times is not None and test.times is not None and np.ptp(train.times):
            if train.times.max() <= test.times.min():
                return Time(test_share=min(len(test) / (len(train) + len(test)), 0.5))
            latest = np.full(train.n_users, -np.inf)
            np.maximum.at(latest, train.users, train.times)
            if train.user_counts[tested].any() and (latest[test.users] <= test.times).all():
                return Last(held_out=int(np.median(test.user_counts[tested])))
        if not train.user_counts[tested].any():
            return Given(given=int(np.median(fold.given.user_counts[tested])))
        return ItemFolds() if _tests_new_items(fold) else RatingFolds()


class SplitFile(ReadyMade):
    """The ratings that a fold does not list are its training set."""

    path: str | Path | None = None
    sheet: str | None = None

    def validate(self) -> None:
        super().validate()
        if not self.path:
            raise UserError("split=file needs a file with the columns fold,user,item,role. Add split.path=FILE.")
        self.path = str(self.path)

    def read(self, ratings: Ratings) -> Split:
        return read_split(str(self.path), self.sheet, ratings)

    def describe(self) -> str:
        return f"the folds listed in {Path(str(self.path)).name}"


class Fixed(ReadyMade):
    """Train on `data.path`, and test on `data.test`."""

    def check_pair(self, ratings: Ratings) -> None:
        if ratings.in_test_file is None:
            raise UserError("split=fixed needs a train and test pair. Add data=file data.path=TRAIN data.test=TEST.")

    def read(self, ratings: Ratings) -> Split:
        return Split(ratings, np.where(np.asarray(ratings.in_test_file), TEST, TRAIN)[None])

    def describe(self) -> str:
        return "the training and test sets that came with the data"


def _tests_new_items(fold: Fold) -> bool:
    return not fold.train.item_counts[fold.test.item_counts > 0].any()
