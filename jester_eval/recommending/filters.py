"""`only` and `exclude`: which items a list may hold, as a shop's stock or its rules decide."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy

from jester_eval.common.arrays import Bools, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.recommending.catalogue import Catalogue, as_ids, some_of

type Items = str | PathLike[str] | pd.DataFrame | Iterable[Any]
"""A file's path, a DataFrame, or a list of ids. For `exclude`, each may hold pairs of a user and an item instead."""


@dataclass(frozen=True)
class Filters:
    """The items that may be listed to anyone, and the pairs that must not be listed."""

    allowed: Bools | None = None
    pair_users: Ids = field(default_factory=lambda: np.empty(0, dtype=object))
    """By name, since an excluded pair may be of a user who is new."""
    pair_items: Ints = field(default_factory=lambda: np.empty(0, dtype=np.intp))

    @classmethod
    def read(cls, catalogue: Catalogue, only: Items | None, exclude: Items | None) -> Self:
        """Look the ids up. An item that the model does not know cannot be listed anyway, and is passed over."""
        allowed, n_items = None, catalogue.ratings.n_items
        if only is not None:
            users, items = _read(only, "only", catalogue)
            if (users != "").any():
                raise UserError("only= takes items, and these are pairs of a user and an item. Give a column of items.")
            allowed = np.bincount(items[items >= 0], minlength=n_items) > 0
        if exclude is None:
            return cls(allowed)
        users, items = _read(exclude, "exclude", catalogue)
        for_all, for_one = (items >= 0) & (users == ""), (items >= 0) & (users != "")
        if for_all.any():
            allowed = np.ones(n_items, dtype=bool) if allowed is None else allowed
            allowed[items[for_all]] = False
        return cls(allowed, users[for_one], items[for_one])

    def excluded_pairs(self, numbers: Ints, shape: tuple[int, int]) -> scipy.sparse.csr_array:
        """Return the pairs as users x items. `numbers` has the row of each pair's user, or -1 if they are not asked."""
        cells = numbers[numbers >= 0], self.pair_items[numbers >= 0]
        return scipy.sparse.csr_array((np.ones(len(cells[0]), dtype=bool), cells), shape)


def _read(source: Items, setting: str, catalogue: Catalogue) -> tuple[Ids, Ints]:
    """Return each entry's user, which is empty where it holds for everyone, and its item's number."""
    if isinstance(source, str) and source in catalogue.items:
        source = [source]
    if isinstance(source, str | PathLike | pd.DataFrame):
        from jester_eval.data.reading.item_lists import read_item_list

        users, names = read_item_list(source, setting, catalogue.users, catalogue.items)
    elif isinstance(source, Iterable):
        entries = [entry if isinstance(entry, tuple | list) else ("", entry) for entry in source]
        if any(len(entry) != 2 for entry in entries):
            raise UserError(f"An entry of {setting}= is neither an item nor a pair of a user and an item. Correct it.")
        users, names = (as_ids(entry[side] for entry in entries) for side in (0, 1))
    else:
        users, names = as_ids([""]), as_ids([source])
    items = catalogue.items.positions(names)
    if setting == "only" and not (items >= 0).any():
        found = f"It has {some_of(names)}, and the" if len(names) else "It is empty. The"
        raise UserError(
            f"only= names no item that the model knows, so every list would be empty. {found} model's ids look like "
            f"{catalogue.ratings.item_ids[0]!r}. Give some of those, or leave only= out."
        )
    if unknown := dict.fromkeys(names[items < 0]):
        notice(f"The model does not know {len(unknown):,} of the items in {setting}=: {some_of(unknown)}.")
    return users, items
