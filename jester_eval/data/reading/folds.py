"""The rows of a split file, matched to the ratings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jester_eval.common.arrays import Bools, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import Labels, cell_number
from jester_eval.data.reading.formats import open_table
from jester_eval.data.reading.tables import Table

_COLUMNS = ("fold", "user", "item", "role")
_OTHER_DATA = "Use the data that the split was made for."


@dataclass(frozen=True)
class Listed:
    """For each row, a position in `fold_numbers`, in the ratings and in the role names."""

    fold_numbers: tuple[int, ...]
    folds: Ints
    ratings: Ints
    roles: Ints


def read_folds(path: str, sheet: str | None, ratings: Ratings, role_names: list[str]) -> Listed:
    with open_table(path, fewest_columns=4, sheet=sheet, sheet_setting="split.sheet") as table:
        start, positions = _header(table)
        columns = [table.ids(column) for column in table.read(positions, start, needed=max(positions) + 1)]
    filled = ~np.logical_and.reduce([column.among("") for column in columns])
    if not filled.any():
        raise UserError(f"{path} lists no ratings. Give it a row for each given and each test rating.")
    folds, users, items, roles = (column.take(filled).compact() for column in columns)

    def refuse(flagged: Bools, problem: str, remedy: str) -> None:
        if flagged.any():
            first, count = int(flagged.argmax()), np.count_nonzero(flagged)
            cells = headers.shown([column[first] for column in (folds, users, items, roles)])
            raise UserError(
                f"In {path}, {count:,} {'row has' if count == 1 else 'rows have'} {problem}; "
                f"the first is {table.place(start + np.flatnonzero(filled)[first])} ({cells}). {remedy}"
            )

    numbers = [_fold_number(name) for name in folds.names]
    refuse((np.array(numbers) < 0)[folds.codes], "a fold that is no whole number", "Number the folds from 0 or 1.")
    fold_numbers, fold_positions = np.unique(numbers, return_inverse=True)
    fold_of = fold_positions[folds.codes]
    role_of = _positions(Labels(roles.codes, [name.lower() for name in roles.names]), role_names)
    refuse(role_of < 0, "an unknown role", "Use given, test or unused, and leave training ratings out.")
    user_of, item_of = _positions(users, ratings.user_ids), _positions(items, ratings.item_ids)
    refuse(user_of < 0, "a user who is not in the data", _OTHER_DATA)
    refuse(item_of < 0, "an item that is not in the data", _OTHER_DATA)
    rated = ratings.users.astype(np.int64) * ratings.n_items + ratings.items
    wanted = user_of.astype(np.int64) * ratings.n_items + item_of
    rating_of = np.searchsorted(rated, wanted).clip(max=len(rated) - 1)
    refuse(rated[rating_of] != wanted, "an item that the user did not rate", _OTHER_DATA)
    repeated = np.ones(len(rating_of), dtype=bool)
    repeated[np.unique(fold_of * len(rated) + rating_of, return_index=True)[1]] = False
    refuse(repeated, "a rating that its fold lists already", "List each rating once in a fold.")
    return Listed(tuple(fold_numbers.tolist()), fold_of, rating_of, role_of)


def _header(table: Table) -> tuple[int, list[int]]:
    """The first row of folds, and the position of each column."""
    for row in headers.candidates(table):
        found = [headers.matching(row.cells, role) for role in _COLUMNS]
        if all(len(columns) == 1 for columns in found):
            return row.number + 1, [columns[0] for columns in found]
    raise UserError(
        f"{table.name} starts with: {headers.shown(table.head[0].cells)}. "
        f"Give it a header that names each of {','.join(_COLUMNS)} once."
    )


def _fold_number(text: str) -> int:
    """-1 for what is none."""
    number = cell_number(text)
    return int(number) if number is not None and number.is_integer() and 0 <= number < 2**31 else -1


def _positions(column: Labels, known: Sequence[str] | Ids) -> Ints:
    """-1 for a name that is not known."""
    numbers = {name: number for number, name in enumerate(known)}
    return np.array([numbers.get(name, -1) for name in column.names], dtype=np.int32)[column.codes]
