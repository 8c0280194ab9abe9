"""What a model is asked for a list: whose it is, what those users did, when they ask, and which items may be listed."""

from __future__ import annotations  # Otherwise a dataclass would import SciPy's sparse module to read its fields.

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.data.events import History


@dataclass(frozen=True)
class Candidates:
    """The rules for which items may be listed. Evaluation and serving use the same."""

    repeats: bool = False
    """Whether an item that the user has had before may be listed."""
    allowed: Bools | None = None
    """For each item, whether it may be listed to anyone. None allows all."""
    excluded: scipy.sparse.csr_array | None = None
    """Users x items: pairs that must not be listed."""
    among: scipy.sparse.csr_array | None = None
    """Users x items: if set, only these pairs may be listed."""


def with_enough_ratings(train: Ratings, min_ratings: int) -> Bools:
    """Mark the items that have at least `min_ratings` training ratings."""
    if min_ratings > (most := train.item_counts.max()):
        raise UserError(f"No item has min_ratings={min_ratings} training ratings; the most is {most}. Lower it.")
    return train.item_counts >= min_ratings


def pairs_of(ratings: Ratings) -> scipy.sparse.csr_array:
    """Return a matrix of users by items that is true wherever there is a rating."""
    return ratings.matrix(np.ones(len(ratings), dtype=bool))


@dataclass(frozen=True)
class Query:
    """A request for the lists of some users. Every array here numbers users and items as `given` does."""

    given: Ratings
    """All that is known of the users."""
    users: Ints
    """The users who are asked about, sorted."""
    moments: Floats | None = None
    """For each user of `given`, when they ask, in seconds since 1970. None if the data has no clock."""
    candidates: Candidates = field(default_factory=Candidates)
    length: int | None = None
    """How many items each list is to have. None asks for every item's score."""

    @property
    def history(self) -> History:
        """Each user's events, oldest first."""
        return self.given.history

    @cached_property
    def allowed(self) -> Bools:
        """For each item, whether it may be listed to anyone."""
        allowed = self.candidates.allowed
        return np.ones(self.given.n_items, dtype=bool) if allowed is None else allowed

    @cached_property
    def barred(self) -> scipy.sparse.csr_array:
        """A matrix of users by items that is true where the user must not be shown the item."""
        excluded = self.candidates.excluded
        if self.candidates.repeats:
            shape = self.given.n_users, self.given.n_items
            return scipy.sparse.csr_array(shape, dtype=bool) if excluded is None else excluded
        return pairs_of(self.given) if excluded is None else pairs_of(self.given) + excluded

    def is_candidate(self, users: Ints) -> Bools:
        """Return a row for each of those users, which marks the items that may be listed to them."""
        return self.allowed & ~self.barred[users].toarray()
