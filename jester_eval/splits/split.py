"""A split gives every rating a role in each fold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.digests import digest
from jester_eval.data import Ratings

TRAIN, GIVEN, TEST, UNUSED = (np.int8(role) for role in range(4))
Unit = Literal["users", "items"]


@dataclass(frozen=True)
class Fold:
    ratings: Ratings
    roles: Ints
    validation: Bools | None = None
    """The training ratings that tuning and intervals hold out, where the scheme fixes them in advance."""

    @cached_property
    def test(self) -> Ratings:
        return self.ratings.subset(self.roles == TEST)

    @cached_property
    def train(self) -> Ratings:
        return self.ratings.subset(self.roles == TRAIN)

    @cached_property
    def given(self) -> Ratings:
        """All that is known of the test users: their given ratings, and their training ratings if any."""
        return self.ratings.subset((self.roles <= GIVEN) & self.ratings.per_rating(self.test.user_counts > 0))

    @cached_property
    def train_and_given(self) -> Ratings:
        return self.ratings.subset(self.roles <= GIVEN)

    @cached_property
    def unused(self) -> Ratings:
        return self.ratings.subset(self.roles == UNUSED)

    @property
    def without_history(self) -> tuple[int, int]:
        """How many held-out ratings are by a user, and how many of an item, of which no rating is known."""
        by_new_users = self.test.user_counts[self.given.user_counts == 0].sum()
        return int(by_new_users), int(self.test.item_counts[self.train.item_counts == 0].sum())


@dataclass(frozen=True)
class Split:
    ratings: Ratings
    roles: Ints
    """Folds x ratings."""
    numbers: tuple[int, ...] | None = None
    """The folds' numbers, if they do not count from 0."""
    validation: Bools | None = None
    """Folds x ratings; see `Fold`."""
    unit: Unit = "users"
    """What the split samples, and so what the statistics resample."""

    def __len__(self) -> int:
        return len(self.roles)

    def __iter__(self) -> Iterator[Fold]:
        ratings = self.ratings
        if ratings.implicit and self.validation is not None:  # In a split by time, a count may include later repeats.
            ratings = replace(ratings, values=np.ones(len(ratings)))
        for position, roles in enumerate(self.roles):
            yield Fold(ratings, roles, None if self.validation is None else self.validation[position])

    @property
    def fold_numbers(self) -> tuple[int, ...]:
        return self.numbers or tuple(range(len(self)))

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal folds of equal data, however they were made."""
        return digest(self.ratings.fingerprint.encode(), self.roles)

    @cached_property
    def user_tally(self) -> dict[str, int]:
        """How many users are tested, only train, or take no part."""
        rated = self.ratings.starts[:-1][self.ratings.user_counts > 0]
        tested, used = (
            int(np.count_nonzero(np.logical_or.reduceat(mask.any(axis=0), rated)))
            for mask in (self.roles == TEST, self.roles != UNUSED)
        )
        return {"test_users": tested, "train_only_users": used - tested, "reserved_users": self.ratings.n_users - used}


def without_history(by_new_users: float, of_new_items: float, held_out: float) -> str:
    """`Fold.without_history`, in words."""
    return (
        f"{by_new_users:,.0f} ({by_new_users / held_out:.1%}) are by users with no history, "
        f"and {of_new_items:,.0f} ({of_new_items / held_out:.1%}) are of items with none"
    )
