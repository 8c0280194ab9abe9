"""A table that lists items, such as what is in stock, or pairs of a user and an item."""

from contextlib import suppress
from os import PathLike, fspath

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Ids
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.data.ids import IdIndex
from jester_eval.data.reading import headers
from jester_eval.data.reading.formats import read_table
from jester_eval.data.reading.tables import Table, frame_table


def read_item_list(
    source: str | PathLike[str] | pd.DataFrame, setting: str, users: IdIndex, items: IdIndex
) -> tuple[Ids, Ids]:
    """Return each row's user, which is empty if the table has no column of users, and its item."""
    if isinstance(source, pd.DataFrame):
        table = frame_table(source, f"the table of {setting}=", with_index=any(source.index.names))
    else:
        table = read_table(fspath(source), fewest_columns=1)
        if len(table.columns) == 1 and not any(cells[0] in items for cells in table.head.values()):
            with suppress(UserError):  # Each line may hold several cells, with another separator between them.
                table = read_table(fspath(source), fewest_columns=2)
    start, user_column, item_column = _named_columns(table, items) or _columns_by_content(table, setting, users, items)
    item_names = np.asarray(table.ids(item_column, start), dtype=object)
    user_names = np.full(len(item_names), "", dtype=object)
    if user_column is not None:
        user_names = np.asarray(table.ids(user_column, start), dtype=object)
    header = table.head.get(start - 1, [])
    if ignored := [
        name for n, name in enumerate(header) if n not in (user_column, item_column) and not headers.is_unnamed(name)
    ]:
        notice(f"Every row of {table.name} counts for {setting}=, whatever it has in: {headers.shown(ignored)}.")
    return user_names[item_names != ""], item_names[item_names != ""]


def _named_columns(table: Table, items: IdIndex) -> tuple[int, int | None, int] | None:
    """Return the first row of ids, and the columns of the users and the items, if a header names them."""
    for row, names in headers.candidates(table):
        found = [column for column in headers.find(names, "item") if names[column] not in items]
        below = [cells for later, cells in table.head.items() if later > row]
        if found and (not below or any(cells[found[0]] in items for cells in below)):
            return row + 1, next(iter(headers.find(names, "user")), None), found[0]
    return None


def _columns_by_content(table: Table, setting: str, users: IdIndex, items: IdIndex) -> tuple[int, int | None, int]:
    """Do as `_named_columns` does, by which columns hold known ids."""
    rows = list(table.head.items())[bool(table.names) :]
    first = rows[0][0] if rows else 1
    columns = [[cell for cell in column if cell] for column in zip(*(cells for _, cells in rows), strict=True)]
    of_items, of_users = (
        [
            n
            for n, cells in enumerate(columns)
            if 2 * np.count_nonzero(index.positions(cells) >= 0) >= max(len(cells), 1)
        ]
        for index in (items, users)
    )
    filled = [n for n, cells in enumerate(columns) if cells]
    if len(filled) <= 1:
        user_column, item_column = None, filled[0] if filled else 0
    elif len(of_items) == 1 and len(others := [n for n in of_users if n not in of_items]) <= 1:
        user_column, item_column = next(iter(others), None) if setting == "exclude" else None, of_items[0]
    else:
        raise UserError(
            f"Cannot tell which column of {table.name} holds the items. Give it a header that names one column item "
            "and, for pairs, another user. Check too that its ids are those of the data."
        )
    # A header with unusual names is a first row whose item is unknown and has no digit.
    cell = rows[0][1][item_column] if rows and not table.names else "0"
    return first + (cell not in items and not any(map(str.isdigit, cell))), user_column, item_column
