"""Splits that come with the data: a split file, or a train and test pair."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from jester_eval.common.arrays import Bools
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Task
from jester_eval.splits.by_cell import ItemFolds, RatingFolds
from jester_eval.splits.by_order import Last
from jester_eval.splits.by_time import Time
from jester_eval.splits.by_user import Given
from jester_eval.splits.file import read_split
from jester_eval.splits.fold import without_repeats_tested
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Fold, Split


class ReadyMade(Scheme):
    """Folds that were made elsewhere. They are validated, and tested for differences, like the scheme they resemble."""

    def read(self, ratings: Ratings) -> Split:
        """Return the folds that were made for these ratings."""
        raise NotImplementedError

    def cuts_at_one_moment(self, ratings: Ratings) -> bool:
        return _task_of(self.read(ratings)).cut == "time"

    def divide_events(self, ratings: Ratings, reserved: Bools, seed: int, repeats: bool) -> Split:
        split = self.read(ratings)
        self.check_repeats(split, repeats)
        split = replace(split, task=_task_of(split))
        return replace(split, unit="items") if all(map(_tests_new_items, split)) else split

    def check_repeats(self, split: Split, repeats: bool) -> None:
        """Override to refuse a split that was made for the other setting of `repeats`."""

    def inner_scheme(self, fold: Fold) -> Scheme:
        task = fold.task
        if task.cut:
            return Time.like(task) if task.cut == "time" else Last(held_out=task.held_out)
        if task.given is not None:
            return Given(given=task.given)
        return ItemFolds() if _tests_new_items(fold) else RatingFolds()


class SplitFile(ReadyMade):
    """Reads the folds from a file. The events that a fold does not list are its training set."""

    path: str | Path | None = None
    sheet: str | None = None

    def validate(self) -> None:
        super().validate()
        if not self.path:
            raise UserError("split=file needs a file with the columns fold,user,item,role. Add split.path=FILE.")
        self.path = str(self.path)

    def read(self, ratings: Ratings) -> Split:
        split, lists_events = read_split(str(self.path), self.sheet, ratings)
        return split if lists_events or ratings.log is None else _without_later_repeats(split)

    def check_repeats(self, split: Split, repeats: bool) -> None:
        events = split.ratings.events
        if not repeats and any((without_repeats_tested(events, roles) != roles).any() for roles in split.roles):
            raise UserError(f"{self.path} holds out items that their users have had before. Add repeats=true.")

    def describe(self) -> str:
        return f"the folds listed in {Path(str(self.path)).name}"


class Fixed(ReadyMade):
    """Trains on `data.path`, and tests on `data.test`."""

    def check_pair(self, ratings: Ratings) -> None:
        if ratings.in_test_file is None:
            raise UserError("split=fixed needs a train and test pair. Add data=file data.path=TRAIN data.test=TEST.")

    def read(self, ratings: Ratings) -> Split:
        return Split(ratings, np.where(np.asarray(ratings.events.in_test_file), TEST, TRAIN)[None])

    def describe(self) -> str:
        return "the training and test sets that came with the data"


def _task_of(split: Split) -> Task:
    """Tell from its folds what kind of test a split is."""
    cuts = {_cut_of(fold) for fold in split}
    fold = next(iter(split))
    train, test = fold.train, fold.test
    tested = test.user_counts > 0
    if not (len(train) and len(test)):
        return Task()
    if cuts == {"time"}:  # The usual share, since the size of the test is a fact of the future.
        return Task("time", test_share=Time.test_share / len(split), period=split.task.period)
    if None not in cuts:
        return Task("last", held_out=int(np.median(test.user_counts[tested])))
    if train.user_counts[tested].any():
        return Task(test_share=float(np.clip(round(len(test) / (len(train) + len(test)), 2), 0.01, 0.5)))
    return Task(test_share=0.25, given=int(np.median(fold.given.user_counts[tested])))


def _cut_of(fold: Fold) -> str | None:
    """Return `time` if the test follows all that is known, `last` if it does so for each user, and otherwise None."""
    known, test = fold.train_and_given, fold.test.events
    if test.times is None or not (known.has_order and len(test)):
        return None
    if known.latest_time is not None and known.latest_time <= test.times.min():
        return "time"
    follows_own = (known.latest_times()[test.users] <= test.times).all()
    return "last" if follows_own and known.user_counts[test.users].any() else None


def _without_later_repeats(split: Split) -> Split:
    """Give roles to the repeats of a file that lists only pairs. If it goes by time, no repeat may pass its cut."""
    ratings, roles = split.ratings, split.roles.copy()
    firsts, times = ratings.earliest_events(), ratings.events.times
    if times is None:
        return split
    of_firsts = replace(ratings, times=times[firsts], log=None)
    for fold_roles, fold in zip(roles, Split(of_firsts, split.roles[:, firsts]), strict=True):
        if cut := _cut_of(fold):
            starts = np.full(ratings.n_users, np.inf)
            np.minimum.at(starts, fold.test.users, np.asarray(fold.test.times))
            is_later = times >= starts.min() if cut == "time" else times > ratings.events.per_rating(starts)
            is_later[firsts] = False
            fold_roles[is_later & (fold_roles <= GIVEN)] = UNUSED
    return replace(split, roles=roles)


def _tests_new_items(fold: Fold) -> bool:
    return not fold.train.item_counts[fold.test.item_counts > 0].any()
