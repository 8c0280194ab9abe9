"""Finding a fitted model's users and items by the ids that a caller gives."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.data.ids import IdIndex
from jester_eval.data.reading.columns import cell_text

_MOST_IDS_COMPARED = 20_000
_TITLE_COLUMNS = ("title", "name")


class Catalogue:
    """Turns the ids that a caller gives into the numbers of a data set's users and items."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings = ratings
        self.users, self.items = IdIndex(ratings.user_ids), IdIndex(ratings.item_ids)

    def known_users(self, names: Ids) -> Ints:
        """Return the numbers of those users, and refuse one who is not in the data."""
        numbers = self.users.positions(names)
        for name in names[numbers < 0][:1]:
            remedy = "give their history" if self.ratings.implicit else "give their ratings"
            raise UserError(
                f"There is no user {name!r}; {_nearest(name, self.ratings.user_ids)}. For a new user, {remedy} instead."
            )
        return numbers

    def known_items(self, names: Ids) -> Ints:
        """Return the numbers of those items, and refuse one that is not in the data."""
        numbers = self.items.positions(names)
        for name in names[numbers < 0][:1]:
            raise UserError(f"There is no item {name!r}; {_nearest(name, self.ratings.item_ids)}. Correct it.")
        return numbers

    @cached_property
    def titles(self) -> Ids | None:
        """Each item's title, or else all its texts. None if the items have no texts."""
        texts = self.ratings.item_features.texts
        named = [column for name, column in texts.items() if name.lower().endswith(_TITLE_COLUMNS)]
        titles = named[0] if named else self.ratings.texts
        return None if titles is None else np.array(titles, dtype=object)


def as_ids(values: Iterable[Any]) -> Ids:
    """Spell values as loading spells ids: the number 7.0 is the id 7, and a missing value is empty."""
    if isinstance(values, pd.Series) and len(values) > 100:  # Spelling each distinct value once is quicker.
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return as_ids(distinct.tolist())[codes]
    return np.array([cell_text(value) for value in values], dtype=object)


def some_of(names: Iterable[str]) -> str:
    """Quote the first few names, for a message."""
    first = list(islice(names, 6))
    return ", ".join([*(repr(name[:40]) for name in first[:5]), *["..." for _ in first[5:]]])


def _nearest(name: str, ids: Ids) -> str:
    """Return a phrase that offers the most similar id, or else shows what the ids look like."""
    containing = (known for known in ids if name.casefold() in known.casefold())
    close = [*islice(containing, 1)] or get_close_matches(name, ids[:_MOST_IDS_COMPARED].tolist(), n=1)
    return f"the nearest is {close[0]!r}" if close else f"the ids look like {ids[0]!r}"
