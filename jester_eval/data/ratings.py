"""The one in-memory form of a data set."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ids, Ints


@dataclass(frozen=True, eq=False)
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
    texts: tuple[str, ...] | None = None
    """One for each item; empty where an item has none."""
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
    ) -> Ratings:
        """Build from distinct cells in any order. `users` and `items` are positions in the id lists."""
        sorted_users, user_numbers = _natural_order(user_ids)
        sorted_items, item_numbers = _natural_order(item_ids)
        cells = (user_numbers[users], item_numbers[items])
        shape = (len(sorted_users), len(sorted_items))
        # Adding 0.0 turns -0.0 into 0.0, which would otherwise change the fingerprint.
        matrix = scipy.sparse.csr_array((np.asarray(values, dtype=np.float64) + 0.0, cells), shape=shape)
        rated = np.flatnonzero(np.diff(matrix.indptr))
        starts = np.append(matrix.indptr[rated], matrix.nnz).astype(np.int32)
        bounds = (float(scale[0]), float(scale[1]))
        columns = matrix.indices.astype(np.int32, copy=False)
        return cls(starts, columns, matrix.data, sorted_users[rated], sorted_items, bounds)

    def __len__(self) -> int:
        return len(self.values)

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
        return np.bincount(self.items, minlength=self.n_items)

    @cached_property
    def users(self) -> Ints:
        """The user of each rating."""
        return self.per_rating(np.arange(self.n_users, dtype=np.int32))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the ids, the ratings and the scale."""
        digest = hashlib.sha256(json.dumps([self.user_ids.tolist(), self.item_ids.tolist(), self.scale]).encode())
        for array in (self.starts, self.items, self.values):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]

    def per_rating(self, per_user: np.ndarray) -> np.ndarray:
        """Repeat each user's entry for each of their ratings."""
        return np.repeat(per_user, self.user_counts)

    def subset(self, keep: Bools) -> Ratings:
        kept = np.flatnonzero(keep)
        starts = np.searchsorted(kept, self.starts).astype(np.int32)
        values = self.values[kept]
        values.flags.writeable = False  # Several models read one fold, and none may change it for the others.
        return replace(self, starts=starts, items=self.items[kept], values=values)

    def of_users(self, users: Ints) -> Ratings:
        chosen = np.zeros(self.n_users, dtype=bool)
        chosen[users] = True
        return self.subset(self.per_rating(chosen))

    def compact(self) -> Ratings:
        """The same ratings without the empty rows. This renumbers the users."""
        rated = np.flatnonzero(self.user_counts)
        starts = np.append(self.starts[rated], self.starts[-1])
        return replace(self, starts=starts, user_ids=self.user_ids[rated])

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


def _ratio(sums: Floats, counts: np.ndarray) -> Floats:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)


def _natural_order(ids: Sequence[str] | Ids) -> tuple[Ids, Ints]:
    """The ids sorted so that u2 comes before u10, and each id's position in that order."""
    keys = [(name.rstrip("0123456789"), len(name), name) for name in ids]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    positions = np.empty(len(keys), dtype=np.int32)
    positions[order] = np.arange(len(keys))
    return np.array(ids, dtype=object)[order], positions
