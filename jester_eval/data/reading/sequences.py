"""The sequences layout, in which a line holds a user and then their items, oldest first."""

import csv
import re
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading import headers, limits
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import cell_text
from jester_eval.data.reading.delimited import UNUSED_DELIMITER
from jester_eval.data.reading.skipping import skip_unusable
from jester_eval.data.reading.tables import HEAD_ROWS, Table

_SEPARATORS = ("\t", "::", ";", ",", "|", " ")
_TITLE_ROWS = 10


def sequence_cells(table: Table, options: TableOptions) -> Cells:
    """Read each item of a line as one interaction, whose time is its position among that user's items.

    A text file comes as one column of whole lines, since its lines may differ far too much in length for a grid.
    """
    rows, ignored = _user_and_item_cells(_rows(table), table, options)
    lists = _item_lists([cells[1:] for cells in rows.values()])
    lengths = [len(items) for items in lists]
    if not any(lengths):
        raise UserError(f"No line of {table.name} has a user and then an item. Check the file, or set data.delimiter.")
    limits.require_size(sum(lengths), 100, table.name)
    columns = ([cells[0] for cells in rows.values()], list(chain.from_iterable(lists)))
    ids = Table(table.name, [pa.chunked_array([cells], pa.string()) for cells in columns], delimiter=table.delimiter)
    users, items = ids.ids(0, 0).repeat(lengths), ids.ids(1, 0)
    frame = pd.DataFrame({"user": users, "item": items, "rating": 1.0, "row": np.repeat(list(rows), lengths)})
    cells = Cells([table], frame, lambda cell: "1", "sequences")
    cells.notes.append(f"The lines were read as {cells.described('user')} with their {cells.described('item')}.")
    if empty := lengths.count(0):
        cells.notes.append(f"Skipped {empty:,} lines that have no item.")
    if ignored:
        cells.notes.append(f"Ignored: {', '.join(ignored)}.")
    skip_unusable(cells, options)
    positions = cells.frame.groupby("user", observed=True).cumcount().to_numpy()
    cells.set_order(positions, "The order within a line was taken for the order in time.")
    return cells


def _rows(table: Table) -> dict[int, list[str]]:
    """Return the cells of each row that is not blank, by the row's number."""
    start = 1 if table.names else 0
    columns = [[cell_text(cell) for cell in column.to_pylist()] for column in table.columns]
    cells = _split(columns[0], table.delimiter) if table.delimiter else map(list, zip(*columns, strict=True))
    rows = {0: table.head[0]} if table.names else {}
    return rows | {number: row for number, row in enumerate(cells, start) if any(row) and row[0] != "#"}


def _user_and_item_cells(
    rows: dict[int, list[str]], table: Table, options: TableOptions
) -> tuple[dict[int, list[str]], list[str]]:
    """Return the rows below any header, each as its user and then its items, and the names of the other columns."""
    first_rows = list(rows)[: 1 if table.names else _TITLE_ROWS]
    top = next((row for row in first_rows if _is_header(rows[row], options)), None)
    if top is None and (table.names or options.header):
        top = min(rows, default=None)
    if top is None or (options.header is False and not table.names):
        return rows, []
    names = [name.strip() for name in rows[top]]
    user = headers.column_of(table, names, "user", options.user_column) or 0
    items = headers.column_of(table, names, "sequence", options.item_column)
    if items is None:
        columns, unused = slice(user + 1, None), range(user)
    else:  # The items of the last column may run on past the header's end.
        columns = slice(items, None if items == len(names) - 1 else items + 1)
        unused = range(len(names))
    body = {row: [*(cells[user : user + 1] or [""]), *cells[columns]] for row, cells in rows.items() if row > top}
    return body, [names[column] for column in unused if column not in (user, items) and names[column]]


def _is_header(cells: list[str], options: TableOptions) -> bool:
    """Whether a cell is a usual name for the users. In a line of ids, it takes a name for the items as well."""
    has_user = not (options.user_column or "").isdecimal() and headers.find(cells, "user", options.user_column)
    has_items = headers.find(cells, "sequence") or headers.find([re.sub(r"\d", "", cells[-1])], "sequence")
    return bool(has_user and (has_items or len(cells) <= 2))


def _item_lists(rows: list[list[str]]) -> list[list[str]]:
    """Return each row's items. They fill a cell each, or are listed in one cell, as in `[3, 1, 2]` or `3 1 2`."""
    rows = [[cell for cell in cells if cell.strip()] for cells in rows]
    if all(len(cells) <= 1 for cells in rows):
        rows = _split([cells[0].strip(" []") if cells else "" for cells in rows], None)
        return [[cell.strip(" '") for cell in cells if cell.strip()] for cells in rows]
    return rows


def _split(lines: list[str], delimiter: str | None) -> list[list[str]]:
    """Cut each line into cells, by default at the first of the usual separators that most lines hold."""
    sample = [line for line in lines[:HEAD_ROWS] if line]
    if delimiter in (None, UNUSED_DELIMITER):
        counts = {separator: sum(separator in line for line in sample) for separator in _SEPARATORS}
        delimiter = next(separator for separator, count in counts.items() if 2 * count >= max(counts.values()))
        delimiter = delimiter if counts[delimiter] else " "
    if delimiter == " ":
        return [line.split() for line in lines]
    return [
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if '"' in line and len(delimiter) == 1
        else line.split(delimiter)
        for line in lines
    ]
