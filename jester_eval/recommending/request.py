"""What a caller asks about, and what they tell of their users, in the numbering of the ratings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.data.reading.columns import cell_text

_MOST_IDS_COMPARED = 20_000


@dataclass(frozen=True)
class Request:
    """An entry for each row."""

    names: Ids
    users: Ints
    """New users are numbered on after the known ones."""
    items: Ints
    """-1 in a row that names only a user."""
    ratings: Floats
    """NaN in a row that asks, as opposed to one that tells."""

    @classmethod
    def read(cls, rows: pd.DataFrame, known: Ratings, user_index: pd.Index, item_index: pd.Index) -> Self:
        if "user" not in getattr(rows, "columns", ()):
            raise UserError("The request needs a DataFrame with a column named user.")
        names = as_ids(rows["user"])
        item_names = as_ids(rows["item"]) if "item" in rows else np.full(len(rows), "", dtype=object)
        try:
            ratings = rows.reindex(columns=["rating"])["rating"].to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise UserError(f"A rating is no number ({error}). Give a number, or leave it out.") from None
        users, items = user_index.get_indexer(names), item_index.get_indexer(item_names)
        unknown = (items < 0) & ((item_names != "") | ~np.isnan(ratings))
        suspect = unknown | (ratings < known.scale[0]) | (ratings > known.scale[1])
        check_request(known, None, dict(zip(item_names[suspect], ratings[suspect], strict=True)))
        users[users < 0] = known.n_users + pd.factorize(names[users < 0])[0]
        return cls(names, users, items, ratings)

    @property
    def told(self) -> Bools:
        return ~np.isnan(self.ratings)

    def take(self, rows: Bools) -> Self:
        return type(self)(self.names[rows], self.users[rows], self.items[rows], self.ratings[rows])

    def added_to(self, known: Ratings) -> Ratings:
        """With the told ratings, which replace earlier ones and count as the latest, and a row for each new user."""
        n_new, told = max(self.users.max(initial=0) + 1 - known.n_users, 0), self.take(self.told)
        if not (n_new or len(told.users)):
            return known
        if n_new:
            known = known.rows(np.append(np.arange(known.n_users), np.full(n_new, -1)))
        cells = known.cell_numbers(np.append(known.users, told.users), np.append(known.items, told.items))
        cells, from_end = np.unique(cells[::-1], return_index=True)
        now = np.full(len(told.users), 0 if known.times is None else known.times.max(initial=0))
        return replace(
            known,
            starts=np.searchsorted(cells // known.n_items, np.arange(known.n_users + 1)).astype(np.int32),
            items=(cells % known.n_items).astype(np.int32),
            values=np.append(known.values, told.ratings)[::-1][from_end],
            times=None if known.times is None else np.append(known.times, now)[::-1][from_end],
            in_test_file=None,
            log=None,
        )


def check_request(ratings: Ratings, user: str | None, told: Mapping[str, float]) -> None:
    if user is not None and user not in ratings.user_ids:
        hint = _nearest(user, ratings.user_ids)
        raise UserError(f"There is no user {user!r}; {hint}. For a new user, give their ratings instead.")
    low, high = ratings.scale
    for item, value in told.items():
        if item not in ratings.item_ids:
            raise UserError(f"There is no item {item!r}; {_nearest(item, ratings.item_ids)}. Correct it.")
        if ratings.implicit and not value > 0:
            raise UserError(f"The count {value:g} for {item!r} is no interaction. Give 1 or more, or leave it out.")
        if not (ratings.implicit or low <= value <= high):
            raise UserError(f"The rating {value:g} for {item!r} is off the scale. Use {low:g} to {high:g}.")


def as_ids(column: pd.Series) -> Ids:
    """Spelt as loading spells them: the number 7.0 is the id 7."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return np.array([cell_text(value) for value in distinct], dtype=object)[codes]


def _nearest(name: str, ids: Ids) -> str:
    containing = (known for known in ids if name.casefold() in known.casefold())
    close = [*islice(containing, 1)] or get_close_matches(name, ids[:_MOST_IDS_COMPARED].tolist(), n=1)
    return f"the nearest is {close[0]!r}" if close else f"the ids look like {ids[0]!r}"
