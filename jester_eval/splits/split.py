"""A split gives every rating a role in each fold."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.data import Ratings

TRAIN, GIVEN, TEST, UNUSED = (np.int8(role) for role in range(4))


@dataclass(frozen=True)
class Fold:
    ratings: Ratings
    roles: Ints

    @cached_property
    def test(self) -> Ratings:
        return self.ratings.subset(self.roles == TEST)

    @cached_property
    def train(self) -> Ratings:
        return self.ratings.subset(self.roles == TRAIN)

    @cached_property
    def given(self) -> Ratings:
        """All that is known of the test users: their given ratings, and their training ratings if any."""
        return self.ratings.subset(self._visible & self.ratings.per_rating(self.test.user_counts > 0))

    @cached_property
    def train_and_given(self) -> Ratings:
        return self.ratings.subset(self._visible)

    @property
    def _visible(self) -> Bools:
        return self.roles <= GIVEN


@dataclass(frozen=True)
class Split:
    ratings: Ratings
    roles: Ints
    """Folds x ratings."""
    fold_numbers: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.roles)

    def __iter__(self) -> Iterator[Fold]:
        return (Fold(self.ratings, roles) for roles in self.roles)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for equal folds of equal data, however they were made."""
        digest = hashlib.sha256(self.ratings.fingerprint.encode())
        digest.update(np.ascontiguousarray(self.roles).data)
        return digest.hexdigest()[:16]

    @cached_property
    def user_tally(self) -> dict[str, int]:
        """How many users are tested, only train, or take no part."""
        tested, used = (
            np.count_nonzero(self.ratings.subset(mask.any(axis=0)).user_counts)
            for mask in (self.roles == TEST, self.roles != UNUSED)
        )
        return {
            "test_users": int(tested),
            "train_only_users": int(used - tested),
            "reserved_users": int(self.ratings.n_users - used),
        }
