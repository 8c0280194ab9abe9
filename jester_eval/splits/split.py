"""A split gives every event a role in each fold."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.digests import digest
from jester_eval.data import Ratings, Task
from jester_eval.splits.fold import GIVEN, TEST, TRAIN, UNUSED, Fold

__all__ = ["GIVEN", "TEST", "TRAIN", "UNUSED", "Fold", "Split", "Unit", "without_history"]

Unit = Literal["users", "items"]


@dataclass(frozen=True)
class Split:
    """The folds that a scheme made of one data set."""

    ratings: Ratings
    roles: Ints
    """The role of each event, with a row for each fold."""
    numbers: tuple[int, ...] | None = None
    """The folds' numbers, if they do not count from 0."""
    validation: Bools | None = None
    """A row for each fold, which marks the events of `Fold.validation`."""
    unit: Unit = "users"
    """What the split samples, and so what the statistics resample."""
    task: Task = field(default_factory=Task)
    starts: tuple[float, ...] | None = None
    """Under a cut by time, the moment at which each fold's test period begins."""

    def __len__(self) -> int:
        return len(self.roles)

    def __iter__(self) -> Iterator[Fold]:
        for position, roles in enumerate(self.roles):
            validation = None if self.validation is None else self.validation[position]
            yield Fold(self.ratings, roles, validation, self.task, self.starts[position] if self.starts else None)

    @property
    def fold_numbers(self) -> tuple[int, ...]:
        """The number by which each fold is known in files and tables."""
        return self.numbers or tuple(range(len(self)))

    @cached_property
    def fingerprint(self) -> str:
        """A digest that is equal for splits that hold out the same cells of the same data."""
        if self.task.repeats:
            return digest(self.ratings.fingerprint.encode(), self.roles, "repeats")
        of_cells = self.roles if self.ratings.log is None else self.roles.take(self.ratings.earliest_events(), axis=1)
        return digest(self.ratings.fingerprint.encode(), of_cells)

    @cached_property
    def user_tally(self) -> dict[str, int]:
        """How many users are tested, only train, or take no part."""
        events = self.ratings.events
        rated = events.starts[:-1][events.user_counts > 0]
        tested, used = (
            int(np.count_nonzero(np.logical_or.reduceat(mask.any(axis=0), rated)))
            for mask in (self.roles == TEST, self.roles != UNUSED)
        )
        return {"test_users": tested, "train_only_users": used - tested, "reserved_users": events.n_users - used}


def without_history(by_new_users: float, of_new_items: float, held_out: float) -> str:
    """Put the two counts of `Fold.without_history` into words."""
    return (
        f"{by_new_users:,.0f} ({by_new_users / held_out:.1%}) are by users with no history, "
        f"and {of_new_items:,.0f} ({of_new_items / held_out:.1%}) are of items with none"
    )
