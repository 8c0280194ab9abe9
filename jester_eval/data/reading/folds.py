"""The rows of a split file, matched to the ratings."""

from dataclasses import dataclass

import numpy as np

from jester_eval.common.arrays import Ints
from jester_eval.common.errors import UserError
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.named_columns import read_named_columns

_MOST_DAYS = 36_600
_OTHER_DATA = "Use the data that the split was made for."


@dataclass(frozen=True)
class Listed:
    """The rows of a split file, as arrays of positions.

    Each row has a position in `fold_numbers`, one in the ratings or their events, and one in the names of the roles.
    """

    fold_numbers: tuple[int, ...]
    folds: Ints
    positions: Ints
    roles: Ints
    by_event: bool
    """Whether the positions are those of events, and not of cells."""
    period: float | None
    """The length of a test period in seconds, if the file gives it."""


def read_folds(path: str, sheet: str | None, ratings: Ratings, role_names: list[str]) -> Listed:
    """Read a split file, and refuse the rows that name nothing in the ratings."""
    optional = ["event", "period"]
    rows = read_named_columns(path, sheet, "split.sheet", ["fold", "user", "item", "role"], optional, optional)
    if not len(rows):
        raise UserError(f"{path} lists no ratings. Give it a row for each given and each test rating.")
    fold_numbers, folds = np.unique(rows.fold_numbers(), return_inverse=True)
    roles = rows.positions("role", role_names)
    rows.refuse(roles < 0, "an unknown role", f"The roles are {', '.join(role_names)}.")
    users, items = rows.positions("user", ratings.user_ids), rows.positions("item", ratings.item_ids)
    rows.refuse(users < 0, "a user who is not in the data", _OTHER_DATA)
    rows.refuse(items < 0, "an item that is not in the data", _OTHER_DATA)
    rated = ratings.cell_numbers(ratings.users, ratings.items)
    wanted = ratings.cell_numbers(users, items)
    positions = np.searchsorted(rated, wanted).clip(max=len(rated) - 1)
    rows.refuse(rated[positions] != wanted, "an item that the user did not rate", _OTHER_DATA)
    by_event = False
    if "event" in rows and ratings.log:
        by_event, starts = True, ratings.log.starts
        numbers, sizes = rows.numbers("event"), ratings.log.sizes[positions]
        exists = (numbers >= 1) & (numbers <= sizes) & (numbers == np.floor(numbers))
        rows.refuse(~exists, "an event that this user and item do not have", _OTHER_DATA)
        positions = starts[positions] + numbers.astype(np.int64) - 1
    repeated = np.ones(len(positions), dtype=bool)
    repeated[np.unique(folds * len(ratings.events) + positions, return_index=True)[1]] = False
    rows.refuse(repeated, "a rating that its fold lists already", "List each rating once in a fold.")
    period = None
    if "period" in rows:
        days = rows.numbers("period")
        is_valid = (days == days[0]) & (days >= 1e-5) & (days <= _MOST_DAYS)
        rows.refuse(~is_valid, "another period_days, or no length of time", "Give one length, or delete the column.")
        period = round(float(days[0]) * 86_400, 3)
    return Listed(tuple(fold_numbers.tolist()), folds, positions, roles, by_event, period)
