"""What a caller asks about, and the events that they add to their users' histories."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.data import Ratings
from jester_eval.recommending.catalogue import Catalogue, as_ids, some_of

_STEP_SECONDS = 0.001
"""The events of a request come this far apart, just after the latest known one, so that they keep their order."""


@dataclass(frozen=True)
class Request:
    """The rows of a request, in the numbering of the ratings. Each array has an entry for each row."""

    user_names: Ids
    item_names: Ids
    users: Ints
    """New users are numbered on after the known ones."""
    items: Ints
    """-1 in a row that names no item, or an unknown one."""
    ratings: Floats
    """NaN in a row that only asks."""

    @classmethod
    def of(cls, catalogue: Catalogue, user_names: Ids, item_names: Ids, ratings: Floats) -> Self:
        """Look the ids up, and refuse a rating that the data cannot have."""
        known = catalogue.ratings
        users, items = catalogue.users.positions(user_names), catalogue.items.positions(item_names)
        if (is_new := users < 0).any():
            users[is_new] = known.n_users + pd.factorize(user_names[is_new])[0]
        request = cls(user_names, item_names, users, items, ratings)
        if request.is_event.any():
            request._check_events(known)
        return request

    @classmethod
    def read(cls, rows: pd.DataFrame, catalogue: Catalogue, for_lists: bool) -> Self:
        """Read the columns user, item and rating. In a request for lists of clicks, an item needs no rating."""
        if "user" not in getattr(rows, "columns", ()):
            raise UserError("The request needs a DataFrame with a column named user.")
        item_names = as_ids(rows["item"]) if "item" in rows else np.full(len(rows), "", dtype=object)
        ratings = as_ratings(rows["rating"]) if "rating" in rows else np.full(len(rows), np.nan)
        if for_lists and (unrated := np.isnan(ratings) & (item_names != "")).any():
            if catalogue.ratings.implicit:
                ratings[unrated] = 1
            else:
                notice(f"Ignored {unrated.sum():,} rows with an item but no rating. On ratings, a history needs them.")
        return cls.of(catalogue, as_ids(rows["user"]), item_names, ratings)

    @property
    def is_event(self) -> Bools:
        """Mark the rows that tell of something that a user did."""
        return ~np.isnan(self.ratings)

    @property
    def is_skipped(self) -> Bools:
        """Mark the events of items that the model does not know."""
        return self.is_event & (self.items < 0)

    def take(self, rows: Bools) -> Self:
        """Return the marked rows."""
        return type(self)(*(column[rows] for column in vars(self).values()))

    def added_to(self, known: Ratings, now: float | None) -> Ratings:
        """Return `known` with this request's events as the latest of their users. Both must number users alike.

        A rating replaces the user's earlier one of that item, and a click adds to their earlier ones.
        """
        if known.log and known.log.rule == "mean":
            known = replace(known, log=None)
        added = self.take(self.is_event & ~self.is_skipped)
        if not len(added.users):
            return known
        events = known.events
        users, items = np.append(events.users, added.users), np.append(events.items, added.items)
        order = np.argsort(known.cell_numbers(users, items), kind="stable")
        return replace(
            events,
            starts=np.searchsorted(users[order], np.arange(known.n_users + 1)).astype(np.int32),
            items=items[order].astype(np.int32),
            values=np.append(events.values, added.ratings)[order],
            times=None if events.times is None else np.append(events.times, added._times(known, now))[order],
            in_test_file=None,
            merge_rule="sum" if known.implicit else "last",
        ).merged()

    def _times(self, known: Ratings, now: float | None) -> Floats:
        """Give each row a time just after all known events, keeping the order of its user's rows."""
        order, places = np.argsort(self.users, kind="stable"), np.empty(len(self.users))
        places[order] = 1 + np.arange(len(order)) - np.searchsorted(self.users[order], self.users[order])
        if known.task and known.task.cut is None and known.implicit:  # The model was judged without any order.
            return np.full(len(places), now or 0.0)
        if now is None:
            return np.maximum(known.latest_times(), 0)[self.users] + places
        return now + _STEP_SECONDS * places

    def _check_events(self, known: Ratings) -> None:
        """Refuse an added event that has no item, or whose value the data could not hold."""
        low, high = known.scale
        is_valid = (
            (self.ratings > 0) & np.isfinite(self.ratings)
            if known.implicit
            else (self.ratings >= low) & (self.ratings <= high)
        )
        for row in np.flatnonzero(self.is_event & ~is_valid)[:1]:
            value, item = self.ratings[row], self.item_names[row]
            if known.implicit:
                raise UserError(f"The count {value:g} for {item!r} is no interaction. Give 1 or more, or leave it out.")
            raise UserError(f"The rating {value:g} for {item!r} is off the scale. Use {low:g} to {high:g}.")
        if (self.is_event & (self.item_names == "")).any():
            raise UserError("A row has a rating but no item. Give it one.")
        if skipped := dict.fromkeys(self.item_names[self.is_skipped]):
            notice(
                f"Skipped {len(skipped):,} of the history's items, which the model does not know: {some_of(skipped)}."
            )


def as_ratings(values: object) -> Floats:
    """Read ratings as numbers, with NaN for a missing one."""
    try:
        return pd.Series(values, dtype=object).to_numpy(np.float64, na_value=np.nan, copy=True)
    except (TypeError, ValueError) as error:
        raise UserError(f"A rating is no number ({error}). Give a number, or leave it out.") from None
