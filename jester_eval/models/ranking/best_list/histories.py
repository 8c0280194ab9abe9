"""Users' events in order, which is the form in which `best_list` reads all data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.data.events import gather_rows


class Layout(Settings):
    """What the training data offer, which decides the features. Validation cuts keep the layout of the whole."""

    has_order: bool
    span: float
    """Seconds from the first event to the last, or 0 where there is no clock."""
    half_life: float
    """The half-life that `trending` chose, in seconds, or 0 where there is no clock."""
    own_moments: bool
    """True if each user asks at a moment of their own inside the span, as under `split=last`."""
    repeats: bool
    liked_from: float | None
    """The lowest rating that counts as liked, or None where every event does."""


@dataclass(frozen=True)
class Histories:
    """Each user's events, oldest first. A user's events at one time form a basket, which has no order inside."""

    starts: Ints
    """The events of user u lie at `starts[u]:starts[u + 1]` of the other arrays."""
    items: Ints
    values: Floats
    is_liked: Bools
    times: Floats
    n_items: int

    @classmethod
    def of(cls, ratings: Ratings, layout: Layout) -> Histories:
        """Read the ratings' events. Where the layout has no order, they all get the same time."""
        if layout.has_order and ratings.times is not None:
            events = ratings.history
            starts, items, values, times = events.starts, events.items, events.values, np.asarray(events.times)
        else:
            flat = ratings.events
            starts, items, values, times = flat.starts, flat.items, flat.values, np.zeros(len(flat))
        is_liked = np.ones(len(items), dtype=bool) if layout.liked_from is None else values >= layout.liked_from
        return cls(starts, items, values, is_liked, times, ratings.n_items)

    @property
    def n_users(self) -> int:
        """The number of histories, including empty ones."""
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Ints:
        """The number of each user's events."""
        return np.diff(self.starts)

    @cached_property
    def users(self) -> Ints:
        """The user of each event."""
        return np.repeat(np.arange(self.n_users), self.counts)

    @cached_property
    def is_first(self) -> Bools:
        """For each event, whether it is the first of its user with its item."""
        is_first = np.zeros(len(self.items), dtype=bool)
        is_first[np.unique(self.users * self.n_items + self.items, return_index=True)[1]] = True
        return is_first

    @cached_property
    def basket_sizes(self) -> Ints:
        """For each event, the number of events in its basket."""
        sizes = np.diff(self._basket_starts)
        return np.repeat(sizes, sizes)

    @cached_property
    def positions(self) -> Floats:
        """Each event's position in the arrays, except that all events of a basket get the position of its middle."""
        starts = self._basket_starts
        return np.repeat((starts[:-1] + starts[1:] - 1) / 2, np.diff(starts))

    @cached_property
    def _basket_starts(self) -> Ints:
        is_start = np.ones(len(self.times) + 1, dtype=bool)
        is_start[1:-1] = self.times[1:] != self.times[:-1]
        is_start[self.starts] = True
        return np.flatnonzero(is_start)

    def user_means(self, per_event: Floats) -> Floats:
        """Return each user's mean, damped towards 0 by one more event."""
        return np.bincount(self.users, per_event, self.n_users) / (self.counts + 1)

    def take(self, starts: Ints, events: Ints) -> Histories:
        """Return new histories, made of the events at those positions."""
        columns = self.items[events], self.values[events], self.is_liked[events], self.times[events]
        return Histories(starts, *columns, self.n_items)

    def rows(self, users: Ints) -> Histories:
        """Return those users' histories, numbered from 0."""
        return self.take(*gather_rows(self.starts, users))

    def slices(self, firsts: Ints, counts: Ints) -> Histories:
        """Return one history for each entry of `firsts`, made of that many events from that position on."""
        return self.take(np.append(0, np.cumsum(counts)), ranges(firsts, counts))

    def shuffled_within_baskets(self, rng: np.random.Generator) -> Histories:
        """Put each basket in a random order. It comes sorted by item number, which must not act as a signal."""
        return self.take(self.starts, np.argsort(self.positions + rng.random(len(self.items)) / 2, kind="stable"))

    def sums(self, per_event: Floats | Bools) -> scipy.sparse.csr_array:
        """Return users by items, holding the sum over each pair's events. Sums of 0 are left out."""
        parts = per_event.astype(np.float32), self.items.astype(np.int32), self.starts.astype(np.int32)
        matrix = scipy.sparse.csr_array(parts, (self.n_users, self.n_items))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def indicator(self, marked: Bools | None = None) -> scipy.sparse.csr_array:
        """Return users by items, holding 1 where the pair has an event, or one of the marked events."""
        matrix = self.sums(np.ones(len(self.items)) if marked is None else marked)
        matrix.data[:] = 1
        return matrix


def ranges(firsts: Ints, counts: Ints) -> Ints:
    """Return the `counts[n]` numbers from each `firsts[n]` on, joined into one array."""
    return np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
