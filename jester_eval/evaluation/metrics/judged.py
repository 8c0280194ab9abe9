"""What a metric's formula is given: a fold's predictions or lists, beside the held-out ratings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings


@dataclass(frozen=True)
class JudgedRatings:
    """One fold's predicted ratings. Each array has an entry for each held-out rating."""

    predicted: Floats
    """With gaps filled, and clipped to the scale."""
    held_out: Ratings
    train: Ratings

    @property
    def actual(self) -> Floats:
        """The rating that the user gave."""
        return self.held_out.values

    @property
    def users(self) -> Ints:
        """The number of each rating's user."""
        return self.held_out.users

    @property
    def items(self) -> Ints:
        """The number of each rating's item."""
        return self.held_out.items

    @cached_property
    def errors(self) -> Floats:
        """The predicted rating minus the actual one."""
        return read_only(self.predicted - self.actual)


@dataclass(frozen=True)
class HeldOutRanks:
    """Where the held-out items stand in the lists. Each array has an entry for each held-out item."""

    rows: Ints
    """The number of the list that is judged by this item. The entries are sorted by it."""
    ranks: Ints
    """1 for the top of the list, and 0 for an item that is not listed."""
    ratings: Floats
    is_liked: Bools
    n_lists: int
    n_places: int

    def subset(self, keep: Bools) -> Self:
        """Return the same lists, judged by only some of the held-out items."""
        kept = {name: getattr(self, name)[keep] for name in ("rows", "ranks", "ratings", "is_liked")}
        return replace(self, **kept)

    @cached_property
    def n_liked(self) -> Ints:
        """How many liked items judge each list."""
        return read_only(np.bincount(self.rows[self.is_liked], minlength=self.n_lists))

    @cached_property
    def hits(self) -> Bools:
        """Whether a liked item stands at each place of each list."""
        return self._by_place(self.rows, self.ranks, self.is_liked)

    @cached_property
    def gains(self) -> Floats:
        """The rating of the held-out item at each place of each list. It is 0 for other items, and never less."""
        return self._by_place(self.rows, self.ranks, np.maximum(self.ratings, 0))

    @cached_property
    def ideal_gains(self) -> Floats:
        """The `gains` of perfect lists, which hold their held-out items from the highest rating down."""
        # Sorting one integer key, made of the row and the rating's level, is far quicker than a sort by two keys.
        levels, level_of_rating = np.unique(-np.maximum(self.ratings, 0), return_inverse=True)
        keys = np.sort(self.rows.astype(np.int64) * len(levels) + level_of_rating)
        counts = np.bincount(self.rows, minlength=self.n_lists)
        ideal_ranks = np.arange(1, len(keys) + 1) - (np.cumsum(counts) - counts)[self.rows]
        return self._by_place(self.rows, ideal_ranks, np.abs(levels)[keys % max(len(levels), 1)])

    def _by_place(self, rows: Ints, ranks: Ints, values: np.ndarray) -> np.ndarray:
        """Spread the values over an array of lists x places, which is 0 elsewhere."""
        table = np.zeros((self.n_lists, self.n_places), dtype=values.dtype)
        listed = np.flatnonzero((ranks > 0) & (ranks <= self.n_places))
        table[rows[listed], ranks[listed] - 1] = values[listed]
        return read_only(table)


@dataclass(frozen=True)
class Hits:
    """Which places of some top-N lists hold a held-out item. An array has a row for each list, best place first."""

    held_out_ranks: HeldOutRanks
    size: int
    """The N of the metric, and so the number of columns."""

    @property
    def hits(self) -> Bools:
        """Whether each place holds a held-out item that the user liked."""
        return self.held_out_ranks.hits[:, : self.size]

    @cached_property
    def n_hits(self) -> Ints:
        """How many hits each list has."""
        return read_only(np.count_nonzero(self.hits, axis=1))

    @property
    def n_liked(self) -> Ints:
        """How many held-out items each user liked, whether or not they could be listed."""
        return self.held_out_ranks.n_liked

    @property
    def gains(self) -> Floats:
        """The held-out rating at each place. It is 0 where there is none, and for a rating below 0."""
        return self.held_out_ranks.gains[:, : self.size]

    @property
    def ideal_gains(self) -> Floats:
        """The gains of the best possible list, which has the user's highest held-out ratings first."""
        return self.held_out_ranks.ideal_gains[:, : self.size]

    @property
    def ranks(self) -> Ints:
        """The rank of each place: 1, 2, 3 and so on."""
        return np.arange(1, self.hits.shape[1] + 1)


@dataclass(frozen=True)
class JudgedLists(Hits):
    """One fold's top-N lists, with their hits and with all that was known when they were made."""

    users: Ints
    """The user of each row."""
    items: Ints
    """The item at each place, and -1 at an empty place."""
    n_negatives: Ints
    """How many of each user's candidates are not among their liked held-out items."""
    held_out: Ratings
    given: Ratings
    """The test users' histories."""
    train: Ratings

    @cached_property
    def is_listed(self) -> Bools:
        """Whether each place holds an item. A list is short when the user's candidates run out."""
        return read_only(self.items >= 0)

    @cached_property
    def n_listed(self) -> Ints:
        """How many items each list has."""
        return read_only(np.count_nonzero(self.is_listed, axis=1))

    def mean_over_items(self, item_values: Floats) -> Floats:
        """Average a value of each item, such as its price, over each list. An empty list gets NaN."""
        return np.where(self.is_listed, np.asarray(item_values)[self.items], 0).sum(axis=1) / self.n_listed


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view that cannot be changed. All metrics read the same arrays, so none may write to them."""
    view = array.view()
    view.flags.writeable = False
    return view
