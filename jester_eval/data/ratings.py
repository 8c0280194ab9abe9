"""The one in-memory form of a data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.data.events import History, Log, MergeRule, entries_at, gather_rows
from jester_eval.data.features import Features
from jester_eval.data.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """A sparse matrix of users by items, sorted by user and then by item. A cell that is absent is not a zero.

    Where a user has had an item several times, the cell merges those events. `events` and `history` keep them apart.

    Users and items are numbered in the natural order of their ids, so nothing depends on the order of a
    file's rows. A subset keeps the numbering: a user who has no rating in it is an empty row.
    """

    starts: Ints
    """User u's ratings lie at `starts[u]:starts[u + 1]` of `items` and `values`."""
    items: Ints
    values: Floats
    user_ids: Ids
    item_ids: Ids
    scale: tuple[float, float]
    times: Floats | None = None
    """When each rating was made, in seconds since 1970."""
    has_clock: bool = True
    """False where `times` only give the order of each user's events, and are no moments on a calendar."""
    why_undated: str = ""
    """If a column of times could not be read, the cause and the remedy. Shown only when times are needed."""
    in_test_file: Bools | None = None
    """For a train and test pair, whether each rating came from the test file."""
    user_features: Features = field(default_factory=Features)
    item_features: Features = field(default_factory=Features)
    name: str = ""
    good_rating: float | None = None
    """The lowest rating that counts as liked."""
    implicit: bool = False
    """The values count clicks, purchases or plays, so there is no rating to predict."""
    notes: tuple[str, ...] = ()
    """What loading inferred or dropped, as sentences for the user."""
    scale_is_inferred: bool = False
    """Whether the scale was read off the values. Each fold then infers it again, from what that fold may know."""
    log: Log | None = None
    """The events behind the cells, if any cell has more than one."""
    merge_rule: MergeRule | None = None
    """Set only on `events`, where a cell may come several times. It says how `merged` joins them."""
    task: Task | None = None
    """What a model that is fitted on these ratings will be asked. None stands for `usual_task`."""
    unfiltered: Ratings | None = None
    """The data before `minimums` removed users and items."""
    minimums: tuple[int, int] = (1, 1)
    """The fewest ratings that a user, and an item, needed to be kept."""

    @classmethod
    def from_codes(
        cls,
        users: Ints,
        items: Ints,
        values: Floats,
        user_ids: Sequence[str] | Ids,
        item_ids: Sequence[str] | Ids,
        scale: tuple[float, float],
        times: Floats | None = None,
        in_test_file: Bools | None = None,
    ) -> Ratings:
        """Build from cells in any order. `users` and `items` are positions in the id lists."""
        sorted_users, user_numbers = _natural_order(user_ids)
        sorted_items, item_numbers = _natural_order(item_ids)
        item_bits = len(sorted_items).bit_length()
        cells = (user_numbers.astype(np.int64) << item_bits)[users]
        cells |= item_numbers[items]
        order = _sort(cells)
        starts = np.searchsorted(cells, np.arange(len(sorted_users) + 1) << item_bits)
        cells &= (1 << item_bits) - 1
        rated, values = np.flatnonzero(np.diff(starts)), np.asarray(values, dtype=np.float64).take(order)
        values += 0.0  # -0.0 would change the fingerprint.
        return cls(
            starts=np.append(starts[rated], starts[-1]).astype(np.int32),
            items=cells.astype(np.int32),
            values=values,
            user_ids=sorted_users[rated],
            item_ids=sorted_items,
            scale=(float(scale[0]), float(scale[1])),
            times=entries_at(times, order),
            in_test_file=entries_at(in_test_file, order),
        )

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        kind = "interactions" if self.implicit else "ratings from {:g} to {:g}".format(*self.scale)
        extras = {"times": self.times is not None, "user features": self.user_features}
        extras |= {"item features": self.item_features}
        known = "".join(f", with {name}" for name, present in extras.items() if present)
        return (
            f"<{self.name or 'Ratings'}: {len(self):,} {kind}, {self.n_users:,} users, {self.n_items:,} items{known}>"
        )

    @property
    def noun(self) -> str:
        """What messages call the entries: "ratings" or "interactions"."""
        return "interactions" if self.implicit else "ratings"

    @property
    def n_users(self) -> int:
        """The number of users, including any who have no rating in this subset."""
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        """The number of items, including any that have no rating in this subset."""
        return len(self.item_ids)

    @cached_property
    def user_counts(self) -> Ints:
        """The number of ratings of each user."""
        return np.diff(self.starts)

    @cached_property
    def item_counts(self) -> Ints:
        """The number of ratings of each item."""
        # In parts, since bincount first copies its whole input to 64 bits.
        parts = np.array_split(self.items, 1 + len(self) // max(1 << 20, self.n_items))
        return np.sum([np.bincount(part, minlength=self.n_items) for part in parts], axis=0)

    @cached_property
    def users(self) -> Ints:
        """The user of each rating."""
        return self.per_rating(np.arange(self.n_users, dtype=np.int32))

    @property
    def texts(self) -> tuple[str, ...] | None:
        """Each item's text, which is empty where it has none. None if the data has no texts."""
        return self.item_features.joined_texts

    @property
    def liked_from(self) -> float:
        """The lowest value that counts as liked: `good_rating`, or the mean rating if that is not set.

        Every interaction counts as liked. A model should take this once, from its training set.
        """
        if self.implicit:
            return 0.0
        return float(self.values.mean()) if self.good_rating is None else self.good_rating

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids, the ratings and the scale."""
        return digest(
            [self.user_ids.tolist(), self.item_ids.tolist(), self.scale], self.starts, self.items, self.values
        )

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A digest of each part that a model can read: the ratings, texts, features, times and events."""
        features = [self.user_features.as_plain(), self.item_features.as_plain()]
        parts = {"texts": self.texts, "features": features, "times": self.times}
        found = {"data": self.fingerprint} | {name: digest(part) for name, part in parts.items()}
        if self.log:
            found["events"] = digest(self.log.starts.astype(np.int64), self.log.values, self.log.times)
        return found

    @cached_property
    def has_order(self) -> bool:
        """Whether the times tell which events came first."""
        times = self.events.times
        return times is not None and len(times) > 0 and bool(times.min() < times.max())

    @property
    def is_dated(self) -> bool:
        """Whether the times are moments on one clock, so that different users' events can be compared."""
        return self.has_clock and self.has_order

    @cached_property
    def latest_time(self) -> float | None:
        """The time of the latest event, if there is a clock."""
        times = self.events.times
        return float(times.max()) if times is not None and len(times) and self.has_clock else None

    @property
    def usual_task(self) -> Task:
        """The task that was set, or else the one that suits the data: the future if it is dated, or the next item."""
        return self.task or Task("time" if self.is_dated else "last" if self.has_order else None)

    @property
    def events(self) -> Ratings:
        """The same data with an entry for each event, so that a cell comes once for each of its repeats."""
        return self if self.log is None else self._unmerged

    @cached_property
    def _unmerged(self) -> Ratings:
        log = self.log
        assert log is not None
        return replace(
            self,
            starts=log.starts[self.starts].astype(np.int32),
            items=np.repeat(self.items, log.sizes),
            values=log.values,
            times=log.times,
            in_test_file=log.in_test_file,
            log=None,
            merge_rule=log.rule,
        )

    def merged(self) -> Ratings:
        """Join the events of each cell into one entry. This undoes `events`."""
        if self.merge_rule is None:
            return self
        firsts = self.cell_starts()
        if len(firsts) == len(self):
            return replace(self, merge_rule=None)
        log = Log(self.merge_rule, np.append(firsts, len(self)), self.values, self.times, self.in_test_file)
        values = log.cell_values()
        values.flags.writeable = False
        return replace(
            self,
            starts=np.searchsorted(firsts, self.starts).astype(np.int32),
            items=self.items[firsts],
            values=values,
            times=log.cell_times(),
            in_test_file=entries_at(self.in_test_file, firsts),
            log=log,
            merge_rule=None,
        )

    def cell_starts(self) -> Ints:
        """Return the position of the first entry of each cell. Only in `events` can a cell have several."""
        return np.flatnonzero(np.diff(self.cell_numbers(self.users, self.items), prepend=-1))

    def per_event(self, per_cell: np.ndarray) -> np.ndarray:
        """Repeat each cell's entry for each of its events, along the last axis."""
        return per_cell if self.log is None else np.repeat(per_cell, self.log.sizes, axis=-1)

    def earliest_events(self) -> Ints:
        """Return the position in `events` of each cell's earliest event."""
        return np.arange(len(self)) if self.log is None else self.log.earliest_events()

    @cached_property
    def history(self) -> History:
        """Each user's events, oldest first."""
        events = self.events
        order = np.arange(len(events)) if events.times is None else np.lexsort((events.times, events.users))
        times = entries_at(events.times, order)
        return History(events.starts, events.users, events.items[order], events.values[order], times)

    def latest_times(self) -> Floats:
        """Return the time of each user's latest event, or minus infinity for a user who has none."""
        events, latest = self.events, np.full(self.n_users, -np.inf)
        if events.times is not None and len(events):
            active = events.user_counts > 0
            latest[active] = np.maximum.reduceat(events.times, events.starts[:-1][active])
        return latest

    def at_one_time(self, moment: float) -> Ratings:
        """Give every event the same time, so that the times tell a model nothing."""
        if self.times is None or np.all(self.events.times == moment):
            return self
        log = self.log and replace(self.log, times=np.full(len(self.log.values), moment))
        return replace(self, times=np.full(len(self), moment), log=log)

    def require_order(self, purpose: str) -> Floats:
        """Return the times, which may only give an order. If there are none, raise an error that says why."""
        if self.times is None:
            remedy = (
                "This data has none. Name their column with data.time_column, "
                "or set data.time_column=0 if the rows are in order, oldest first."
            )
            raise UserError(f"{purpose} needs the times of the events, or their order. {self.why_undated or remedy}")
        return self.times

    def require_times(self, purpose: str) -> Floats:
        """Return the times on a clock. If there are none, raise an error that says why."""
        if self.times is None:
            remedy = "This data has none. Name their column with data.time_column."
            raise UserError(f"{purpose} needs the times of the events. {self.why_undated or remedy}")
        if not self.has_clock:
            raise UserError(
                f"{purpose} needs times on a clock, and this data only has an order. "
                "Name a column of dates with data.time_column, or use split=last and a model that needs no times."
            )
        return self.times

    def with_texts(self, texts: Sequence[str]) -> Ratings:
        """Return the same ratings with a text for each item."""
        return replace(self, item_features=self.item_features | Features(texts={"text": tuple(texts)}))

    def cell_numbers(self, users: Ints, items: Ints) -> Ints:
        """Return one number for each pair. The numbers sort by user and then by item, as the ratings do."""
        return users.astype(np.int64) * self.n_items + items

    def per_rating(self, per_user: np.ndarray) -> np.ndarray:
        """Repeat each user's entry for each of their ratings."""
        return np.repeat(per_user, self.user_counts)

    def subset(self, keep: Bools) -> Ratings:
        """Return the marked ratings, with the users and items numbered as before."""
        kept = np.flatnonzero(keep)
        return self._take(kept, np.searchsorted(kept, self.starts))

    def _take(self, positions: Ints, starts: Ints) -> Ratings:
        """Return the ratings at those positions. Every field that has an entry for each rating must be listed here."""
        values = self.values[positions]
        values.flags.writeable = False  # Several models read one fold, and none may change it for the others.
        return replace(
            self,
            starts=starts.astype(np.int32),
            items=self.items[positions],
            values=values,
            times=entries_at(self.times, positions),
            in_test_file=entries_at(self.in_test_file, positions),
            log=self.log and self.log.take(positions),
            unfiltered=None,
        )

    def rows(self, users: Ints) -> Ratings:
        """Return only those users, renumbered in that order. A user may come twice, and -1 gives an empty row."""
        starts, positions = gather_rows(self.starts, users)
        user_ids = np.where(users < 0, "", self.user_ids[users])
        return replace(self._take(positions, starts), user_ids=user_ids, user_features=self.user_features.take(users))

    def with_catalogue(self, items: Ints) -> Ratings:
        """Number the items by their places in `items`, which is sorted but for a last entry of -1.

        That entry is a nameless item, which stands for all the items that are not listed.
        """
        numbers = np.full(self.n_items + 1, len(items) - 1, dtype=np.int32)
        numbers[items] = np.arange(len(items))
        item_ids = np.where(items < 0, "", self.item_ids[items])
        return replace(self, items=numbers[self.items], item_ids=item_ids, item_features=self.item_features.take(items))

    def of_users(self, users: Ints) -> Ratings:
        """Return the ratings of those users, with everyone numbered as before."""
        chosen = np.zeros(self.n_users, dtype=bool)
        chosen[users] = True
        return self.subset(self.per_rating(chosen))

    def compact(self) -> Ratings:
        """Return the same ratings without the users who have none. This renumbers the users."""
        rated = np.flatnonzero(self.user_counts)
        starts = np.append(self.starts[rated], self.starts[-1])
        return replace(self, starts=starts, user_ids=self.user_ids[rated], user_features=self.user_features.take(rated))

    def matrix(self, values: Floats | None = None) -> scipy.sparse.csr_array:
        """Return a sparse matrix of users by items that holds the ratings, or else `values`. Zeros stay stored."""
        data = self.values if values is None else values
        return scipy.sparse.csr_array((data, self.items, self.starts), shape=(self.n_users, self.n_items))

    def user_means(self, values: Floats | None = None, damping: float = 0) -> Floats:
        """Return each user's mean of the ratings, or of `values`, as sum / (count + damping). 0 / 0 is NaN."""
        return _ratio(self.matrix(values) @ np.ones(self.n_items), self.user_counts + damping)

    def item_means(self, values: Floats | None = None, damping: float = 0) -> Floats:
        """Return each item's mean of the ratings, or of `values`, as sum / (count + damping). 0 / 0 is NaN."""
        return _ratio(self.matrix(values).T @ np.ones(self.n_users), self.item_counts + damping)

    def user_centred(self) -> Floats:
        """Return each rating less its user's mean."""
        means = self.per_rating(self.user_means())
        return np.subtract(self.values, means, out=means)


def _sort(keys: Ints) -> Ints:
    """Sort the keys in place, and return the position that each had before.

    The positions are packed into the keys' low bits, since one plain sort is far quicker than an argsort.
    """
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys, kind="stable")
        keys.sort()
        return order
    order = np.arange(len(keys))
    keys <<= bits
    keys |= order
    keys.sort()
    np.bitwise_and(keys, (1 << bits) - 1, out=order)
    keys >>= bits
    return order


def inferred_scale(values: Floats, implicit: bool) -> tuple[float, float]:
    """Return the values' range, widened to whole numbers if that adds under 5%: -9.95 to 9.9 becomes -10 to 10."""
    low, high = float(values.min()), float(values.max())
    if implicit:
        return 0.0, high
    if np.ceil(high) - np.floor(low) < 1.05 * (high - low):
        low, high = float(np.floor(low)), float(np.ceil(high))
    return low + 0.0, high + 0.0  # -0.0 would change the fingerprint.


def _ratio(sums: Floats, counts: np.ndarray) -> Floats:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)


def _natural_order(ids: Sequence[str] | Ids) -> tuple[Ids, Ints]:
    """Return the ids sorted so that u2 comes before u10, and each id's position in that order."""
    keys = [(name.rstrip("0123456789"), len(name), name) for name in ids]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    positions = np.empty(len(keys), dtype=np.int32)
    positions[order] = np.arange(len(keys))
    return np.array(ids, dtype=object)[order], positions
