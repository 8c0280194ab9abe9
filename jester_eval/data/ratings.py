"""The one in-memory form of a data set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.data.features import Features


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Observed ratings only, sorted by user and then by item. A cell that is absent is not a zero.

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
        """Build from distinct cells in any order. `users` and `items` are positions in the id lists."""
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
            times=_entries(times, order),
            in_test_file=_entries(in_test_file, order),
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
    def n_users(self) -> int:
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @cached_property
    def user_counts(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def item_counts(self) -> Ints:
        # In parts, since bincount first copies its whole input to 64 bits.
        parts = np.array_split(self.items, 1 + len(self) // max(1 << 20, self.n_items))
        return np.sum([np.bincount(part, minlength=self.n_items) for part in parts], axis=0)

    @cached_property
    def users(self) -> Ints:
        """The user of each rating."""
        return self.per_rating(np.arange(self.n_users, dtype=np.int32))

    @property
    def texts(self) -> tuple[str, ...] | None:
        """One for each item; empty where an item has none."""
        return self.item_features.joined_texts

    @property
    def liked_from(self) -> float:
        """`good_rating`, or for want of one the mean. A model takes this from its training set, once.

        Every interaction counts as liked.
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
        """Of each part that a model can read."""
        features = [self.user_features.as_plain(), self.item_features.as_plain()]
        parts = {"texts": self.texts, "features": features, "times": self.times}
        return {"data": self.fingerprint} | {name: digest(part) for name, part in parts.items()}

    def require_times(self, purpose: str) -> Floats:
        if self.times is None:
            remedy = "This data has none. Name their column with data.time_column."
            raise UserError(f"{purpose} needs the ratings' times. {self.why_undated or remedy}")
        return self.times

    def with_texts(self, texts: Sequence[str]) -> Ratings:
        return replace(self, item_features=self.item_features | Features(texts={"text": tuple(texts)}))

    def cell_numbers(self, users: Ints, items: Ints) -> Ints:
        """One number for each pair. They sort by user and then by item, as the ratings do."""
        return users.astype(np.int64) * self.n_items + items

    def per_rating(self, per_user: np.ndarray) -> np.ndarray:
        """Repeat each user's entry for each of their ratings."""
        return np.repeat(per_user, self.user_counts)

    def subset(self, keep: Bools) -> Ratings:
        kept = np.flatnonzero(keep)
        return self._take(kept, np.searchsorted(kept, self.starts))

    def _take(self, positions: Ints, starts: Ints) -> Ratings:
        """The one place that knows which fields have an entry for each rating."""
        values = self.values[positions]
        values.flags.writeable = False  # Several models read one fold, and none may change it for the others.
        return replace(
            self,
            starts=starts.astype(np.int32),
            items=self.items[positions],
            values=values,
            times=_entries(self.times, positions),
            in_test_file=_entries(self.in_test_file, positions),
        )

    def rows(self, users: Ints) -> Ratings:
        """Those users alone, renumbered in that order. One may come twice, and -1 is a nameless, empty row."""
        counts = np.append(self.user_counts, 0)[users]
        starts = np.append(0, np.cumsum(counts))
        positions = np.repeat(self.starts[users] - starts[:-1], counts) + np.arange(starts[-1])
        user_ids = np.where(users < 0, "", self.user_ids[users])
        return replace(self._take(positions, starts), user_ids=user_ids, user_features=self.user_features.take(users))

    def of_users(self, users: Ints) -> Ratings:
        chosen = np.zeros(self.n_users, dtype=bool)
        chosen[users] = True
        return self.subset(self.per_rating(chosen))

    def compact(self) -> Ratings:
        """The same ratings without the empty rows. This renumbers the users."""
        rated = np.flatnonzero(self.user_counts)
        starts = np.append(self.starts[rated], self.starts[-1])
        return replace(self, starts=starts, user_ids=self.user_ids[rated], user_features=self.user_features.take(rated))

    def matrix(self, values: Floats | None = None) -> scipy.sparse.csr_array:
        """Users by items, holding the ratings or other values in their cells. Zeros stay stored."""
        data = self.values if values is None else values
        return scipy.sparse.csr_array((data, self.items, self.starts), shape=(self.n_users, self.n_items))

    def user_means(self, values: Floats | None = None, damping: float = 0) -> Floats:
        """Each user's sum / (count + damping) of the ratings or of other values; NaN for 0 / 0."""
        return _ratio(self.matrix(values) @ np.ones(self.n_items), self.user_counts + damping)

    def item_means(self, values: Floats | None = None, damping: float = 0) -> Floats:
        """The same for each item."""
        return _ratio(self.matrix(values).T @ np.ones(self.n_users), self.item_counts + damping)

    def user_centred(self) -> Floats:
        means = self.per_rating(self.user_means())
        return np.subtract(self.values, means, out=means)


def _sort(keys: Ints) -> Ints:
    """Sort in place, and return where each key was. Appending that to the keys is far quicker than an argsort."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = np.argsort(keys)
        keys.sort()
        return order
    order = np.arange(len(keys))
    keys <<= bits
    keys |= order
    keys.sort()
    np.bitwise_and(keys, (1 << bits) - 1, out=order)
    keys >>= bits
    return order


def _entries(column: np.ndarray | None, positions: Ints) -> np.ndarray | None:
    return None if column is None else column[positions]


def _ratio(sums: Floats, counts: np.ndarray) -> Floats:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)


def _natural_order(ids: Sequence[str] | Ids) -> tuple[Ids, Ints]:
    """The ids sorted so that u2 comes before u10, and each id's position in that order."""
    keys = [(name.rstrip("0123456789"), len(name), name) for name in ids]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    positions = np.empty(len(keys), dtype=np.int32)
    positions[order] = np.arange(len(keys))
    return np.array(ids, dtype=object)[order], positions
