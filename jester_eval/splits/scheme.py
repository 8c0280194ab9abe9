"""The base class of the `split=` configs, each of which is a rule for turning ratings into folds."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.data.cores import within_minimums
from jester_eval.splits.fold import without_repeats_tested
from jester_eval.splits.split import TEST, TRAIN, UNUSED, Fold, Split

FoldCount = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Scheme(Settings):
    """A rule for making folds. A subclass writes `describe`, and `divide` or, if it reads times, `divide_events`."""

    group: ClassVar[str] = "split"
    rival_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that leave the held-out ratings as they are, and whose values compete on one leaderboard."""

    name: str = ""
    reserve: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of users that is set aside: they neither train nor are tested."""
    reserve_seed: NonNegativeInt = 0
    """Picks the reserved users. It is apart from `seed`, so that a sweep over seeds sets the same users aside."""
    score_reserved: bool = False
    """Test the reserved users, and only them."""

    def validate(self) -> None:
        if self.score_reserved and not self.reserve:
            raise UserError("split.score_reserved needs reserved users. Set split.reserve, such as 0.2.")

    def fitted_to(self, ratings: Ratings, judges_lists: bool) -> Scheme:
        """Return the scheme that this one stands for on that data. Only the default split stands for another."""
        return self

    def split(self, ratings: Ratings, seed: int = 0, repeats: bool = False) -> Split:
        """Make the folds. With `repeats`, an event can be held out although its user has had that item before."""
        self.check_pair(ratings)
        minimums = None
        if ratings.unfiltered and self.cuts_at_one_moment(ratings.unfiltered):
            ratings, minimums = replace(ratings.unfiltered, good_rating=ratings.good_rating), ratings.minimums
        reserved = self.reserved_users(ratings)
        split = self.divide_events(ratings, reserved, seed, repeats)
        events = ratings.events
        for number, roles in zip(split.fold_numbers, split.roles, strict=True):
            if not repeats:
                roles[:] = without_repeats_tested(events, roles)
            if self.score_reserved:
                roles[(roles == TEST) & ~events.per_rating(reserved)] = UNUSED
            elif reserved.any():
                roles[events.per_rating(reserved)] = UNUSED
            if minimums:
                roles[_below_minimums(events, roles, *minimums)] = UNUSED
            for role, purpose in ((TEST, "test"), (TRAIN, "train on")):
                if not (roles == role).any():
                    remedy = "lower data.min_user_ratings and data.min_item_ratings" if minimums else "more data"
                    raise UserError(
                        f"Fold {number} of the split has no {ratings.noun} to {purpose}. "
                        f"Use fewer folds, a smaller split.reserve or {remedy}."
                    )
        return replace(split, task=replace(split.task, repeats=repeats))

    def divide_events(self, ratings: Ratings, reserved: Bools, seed: int, repeats: bool) -> Split:
        """Give each event its roles. Without `repeats`, all the events of one cell get the same."""
        split = self.divide(ratings.events if repeats else ratings, reserved, seed)
        return replace(split, ratings=ratings, roles=split.roles if repeats else ratings.per_event(split.roles))

    def divide(self, ratings: Ratings, reserved: Bools, seed: int) -> Split:
        """Give each entry of `ratings` its roles. `split` then takes the `reserved` users out."""
        raise NotImplementedError

    def describe(self) -> str:
        """Return the protocol, as a phrase for a methods section."""
        raise NotImplementedError

    def cuts_at_one_moment(self, ratings: Ratings) -> bool:
        """Whether each fold tests only what came after all its training events."""
        return False

    def check_pair(self, ratings: Ratings) -> None:
        """Refuse a train and test pair, which only `split=fixed` keeps apart."""
        if ratings.in_test_file is not None and ratings.in_test_file.any():
            raise UserError(
                f"split={self.name or type(self).__name__} would mix data.test into the training data. "
                "Add split=fixed, or leave data.test out."
            )

    def validation_fold(self, fold: Fold, seed: int) -> Fold:
        """Return a fold like this one, made of its training events alone."""
        try:
            if fold.validation is None:
                return next(iter(self.inner_scheme(fold).split(fold.train.compact(), seed, fold.task.repeats)))
            roles = np.where(fold.validation[fold.roles == TRAIN], TEST, TRAIN)
            if not fold.task.repeats:
                roles = without_repeats_tested(fold.train.events, roles)
            if not ((roles == TEST).any() and (roles == TRAIN).any()):
                raise UserError("They have no earlier and later part. Use more data, or hold less out.")
            return Fold(fold.train, roles, task=fold.task)
        except UserError as error:
            raise UserError(
                f"A fold's training data are too few to spare some for tune or intervals: {error}"
            ) from None

    def inner_scheme(self, fold: Fold) -> Scheme:
        """Return the scheme that draws a validation fold from that fold's training ratings."""
        return self.replace(reserve=0, score_reserved=False)

    def warning(self, split: Split) -> str | None:
        """Return a warning about the split, such as that few users can be tested, or None."""
        return None

    def reserved_users(self, ratings: Ratings) -> Bools:
        """Mark the users who are set aside."""
        order = np.random.default_rng([self.reserve_seed, 0]).permutation(ratings.n_users)
        return order < round(self.reserve * ratings.n_users)


def _below_minimums(events: Ratings, roles: Ints, min_user_ratings: int, min_item_ratings: int) -> Bools:
    """Mark the events of the users and items that have too few ratings in the fold's training set."""
    kept = within_minimums(events.subset(roles == TRAIN).merged(), min_user_ratings, min_item_ratings)
    rare_users = (kept.user_counts == 0) & (min_user_ratings > 1)
    rare_items = (kept.item_counts == 0) & (min_item_ratings > 1)
    return events.per_rating(rare_users) | rare_items[events.items]


def deal(count: int, what: str, folds: int, rng: np.random.Generator) -> Bools:
    """Deal `count` things into folds at random, and return a row for each fold that marks its things."""
    if folds > count:
        raise UserError(f"split.folds={folds} is more than the {count:,} {what}. Use fewer folds.")
    return rng.permutation(count) % folds == np.arange(folds)[:, None]
