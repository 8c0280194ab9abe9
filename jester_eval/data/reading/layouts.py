"""From a table in any layout to one list of cells."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading.columns import Labels, cell_number, cell_text, is_plain_number, labels, numbers
from jester_eval.data.reading.detect import JESTER_MISSING, NAME_THE_COLUMNS, SUMMARY_NAMES, Long, Wide, detect
from jester_eval.data.reading.headers import plain, shown
from jester_eval.data.reading.tables import Table


@dataclass
class Cells:
    """What a table offers as ratings, before any check."""

    table: Table
    rows: Ints
    users: Labels
    items: Labels
    values: Floats
    """NaN where there is no number."""
    non_numbers: Bools
    first_non_number: str
    wide: bool
    notes: list[str]
    left_out: list[str]
    """The rows and columns that turned out to be no user or item."""

    def first(self, flagged: Bools) -> int:
        """The flagged cell that comes first in the table."""
        return _first(self.rows, flagged)

    def place(self, cell: int) -> str:
        where = self.table.place(self.rows[cell])
        return f"{where} (user {self.users[cell][:40]!r}, item {self.items[cell][:40]!r})"


def table_cells(table: Table, options: TableOptions) -> Cells:
    layout = detect(table, options)
    cells = _long(table, layout, options) if isinstance(layout, Long) else _wide(table, layout, options)
    cells.notes[:0] = [*table.notes, *filter(None, [layout.note])]
    if titles := [row for row in table.head if row.number < layout.first_row]:
        cells.notes.insert(
            0, f"Skipped {len(titles)} rows above the table, from: {shown([*filter(None, titles[0].cells)])}"
        )
    return cells


def _first(rows: Ints, flagged: Bools) -> int:
    found = np.flatnonzero(flagged)
    return int(found[rows[found].argmin()])


def _cells(
    table: Table, rows: Ints, users: Labels, items: Labels, column: pa.ChunkedArray, markers: list[str], wide: bool
) -> Cells:
    values, bad = numbers(column, markers, decimal_comma=table.delimiter == ";")
    notes, remarks = [], _remark_columns(items, values, bad) if wide else []
    if remarks:
        bad &= ~items.among(*remarks)
        notes.append(f"Left out the columns that hold only text: {shown(remarks)}.")
    example = cell_text(column[_first(rows, bad)].as_py()) if bad.any() else ""
    return Cells(table, rows, users, items, values, bad, example, wide, notes, remarks)


def _remark_columns(items: Labels, values: Floats, bad: Bools) -> list[str]:
    """Columns with several texts and not one number, in a table that is mostly numbers."""
    if not bad.any():
        return []
    rated, texts = (np.bincount(items.codes[cells], minlength=len(items.names)) for cells in (~np.isnan(values), bad))
    remarks = np.flatnonzero((rated == 0) & (texts > 2))
    return [items.names[item] for item in remarks] if 2 * len(remarks) <= np.count_nonzero(rated) else []


def _long(table: Table, layout: Long, options: TableOptions) -> Cells:
    columns = table.read(layout.columns, layout.start, needed=max(layout.columns) + 1)
    # Each column of text is freed as soon as it is encoded.
    users, items = table.ids(columns.pop(0)), table.ids(columns.pop(0))
    rows = np.arange(layout.start, layout.start + len(users.codes), dtype=np.int32)
    cells = _cells(table, rows, users, items, columns.pop(), options.markers, wide=False)
    named = ~users.among("")
    if layout.guessed and named.sum() > 1 and len(set(users.names) - {""}) in (1, named.sum()):
        raise UserError(
            f"{table.name} has no header, and its first column never repeats or never changes, so it may hold a user "
            f"a row or start with row numbers. Set data.layout=wide, or {NAME_THE_COLUMNS}."
        )
    if unrated := np.count_nonzero(np.isnan(cells.values) & ~cells.non_numbers & named):
        cells.notes.append(f"Skipped {unrated:,} rows that hold no rating.")
    return cells


def _wide(table: Table, layout: Wide, options: TableOptions) -> Cells:
    key = layout.count_column if layout.user_column is None else layout.user_column
    if not layout.items:
        raise UserError(f"{table.name} has no column of ratings. Check the file, or set data.delimiter.")
    columns = table.read([*layout.items, *([] if key is None else [key])], layout.start)
    keys = None if key is None else table.ids(columns.pop())
    rows, positions, column = _filled_cells(columns)
    if keys is None or layout.user_column is None:
        present = np.zeros(len(columns[0]), dtype=bool) if keys is None else ~keys.among("")
        if keys is None:
            present[rows] = True
        names = [f"u{number}" if there else "" for number, there in zip(present.cumsum(), present, strict=True)]
        users = labels(names)
    else:
        users = keys
        _check_rows_are_users(table, layout, users, options)
    del columns
    markers = options.markers + ([] if layout.count_column is None else [str(JESTER_MISSING)])
    items = labels(list(layout.items.values()), positions)
    cells = _cells(table, rows + layout.start, users.take(rows), items, column, markers, wide=True)
    if keys is not None and layout.user_column is None:
        _compare_counts(cells, keys, layout.start)
    return cells


def _compare_counts(cells: Cells, counts: Labels, start: int) -> None:
    stated = np.array([cell_number(name) or 0 for name in counts.names])[counts.codes]
    found = np.bincount(cells.rows[~np.isnan(cells.values) | cells.non_numbers] - start, minlength=len(stated))
    if len(wrong := np.flatnonzero(stated != found)):
        cells.notes.append(
            f"In {len(wrong):,} rows the count differs from the ratings found; the first is "
            f"{cells.table.place(start + wrong[0])}, with {found[wrong[0]]} and not {stated[wrong[0]]:g}."
        )


def _filled_cells(columns: list[pa.ChunkedArray]) -> tuple[Ints, Ints, pa.ChunkedArray]:
    """The row, the column and the content of each cell that is not null."""
    kind = pa.float64() if all(is_plain_number(column.type) for column in columns) else pa.string()
    rows = [pc.indices_nonzero(column.is_valid().combine_chunks()).to_numpy().astype(np.int32) for column in columns]
    contents = [chunk for column in columns for chunk in column.drop_null().cast(kind, safe=False).chunks]
    positions = np.repeat(np.arange(len(columns), dtype=np.int32), [len(found) for found in rows])
    return np.concatenate(rows), positions, pa.chunked_array(contents, kind)


def _check_rows_are_users(table: Table, layout: Wide, users: Labels, options: TableOptions) -> None:
    if options.layout != "auto":
        return
    named = np.flatnonzero(~users.among(""))
    repeats = np.bincount(users.codes[named], minlength=len(users.names)) > 1
    if repeats.any():
        row = np.flatnonzero(users.codes == repeats.argmax())[1]
        raise UserError(
            f"{table.name} seems to hold a user a row, but {repeats.sum():,} users have several; the first is "
            f"{users[row]!r}, again on {table.place(layout.start + row)}. For a rating a row, {NAME_THE_COLUMNS}. "
            "If they are different people, rename one. To merge them, set data.layout=wide and data.duplicates=mean."
        )
    last_item = next((name for name in reversed(layout.items.values()) if name), "")
    for name, what in ((users[named[-1]] if len(named) else "", "row"), (last_item, "column")):
        if plain(name) in SUMMARY_NAMES:
            raise UserError(
                f"The last {what} of {table.name} is called {name!r}, so it may be a summary. "
                "Delete it, or set data.layout=wide to read it as ratings."
            )
