"""The sequences layout, in which a line holds a user and then their items, oldest first."""

import csv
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
from jester_eval.data.reading.skipping import skip_unidentified
from jester_eval.data.reading.tables import HEAD_ROWS, Table

_SEPARATORS = ("\t", "::", ";", ",", "|", " ")


def sequence_cells(table: Table, options: TableOptions) -> Cells:
    """Read each item of a line as one interaction, whose time is its position among that user's items.

    A text file comes as one column of whole lines, since its lines may differ far too much in length for a grid.
    """
    rows = _rows(table, options)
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
    skip_unidentified(cells, options)
    positions = cells.frame.groupby("user", observed=True).cumcount().to_numpy()
    cells.set_order(positions, "The order within a line was taken for the order in time.")
    return cells


def _rows(table: Table, options: TableOptions) -> dict[int, list[str]]:
    """Return the cells of each row by its number, without a header or blank rows."""
    start, first = min(table.head), table.head[min(table.head)]
    if table.names:
        start += 1
    columns = [[cell_text(cell) for cell in table.cells(column, start).to_pylist()] for column in range(len(first))]
    if table.names and len(columns) > 2 and headers.is_unnamed(first[0]) and headers.find([first[1]], "user"):
        del columns[0]  # These are a DataFrame's row numbers.
    cells = (
        _split(columns[0], table.delimiter) if len(columns) == 1 else [list(row) for row in zip(*columns, strict=True)]
    )
    rows = {number: row for number, row in enumerate(cells, start) if any(row)}
    if rows and not table.names:
        is_named = bool(headers.find(rows[min(rows)][:1], "user", options.user_column))
        if is_named if options.header is None else options.header:
            del rows[min(rows)]
    return rows


def _item_lists(rows: list[list[str]]) -> list[list[str]]:
    """Return each row's items. They fill a cell each, or are listed in one cell, as in `[3, 1, 2]` or `3 1 2`."""
    rows = [[cell for cell in cells if cell.strip()] for cells in rows]
    if all(len(cells) <= 1 for cells in rows):
        rows = _split([cells[0].strip(" []") if cells else "" for cells in rows], None)
        return [[cell.strip(" '") for cell in cells if cell.strip()] for cells in rows]
    return rows


def _split(lines: list[str], delimiter: str | None) -> list[list[str]]:
    """Cut each line into cells, by default at the first of the usual separators that the first lines hold."""
    sample = "\n".join(lines[:HEAD_ROWS])
    if delimiter in (None, UNUSED_DELIMITER):
        delimiter = next((separator for separator in _SEPARATORS if separator in sample), " ")
    if delimiter == " ":
        return [line.split() for line in lines]
    return [
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if '"' in line and len(delimiter) == 1
        else line.split(delimiter)
        for line in lines
    ]
