"""The steps from tables to Ratings, in order."""

import pyarrow as pa

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.cells import Cells, paired
from jester_eval.data.reading.checks import checked_ratings
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.layouts import Head
from jester_eval.data.reading.long import long_cells
from jester_eval.data.reading.tables import Table
from jester_eval.data.reading.texts import with_texts
from jester_eval.data.reading.wide import wide_cells


def table_ratings(options: TableOptions, table: Table, test: Table | None = None) -> Ratings:
    """This empties the tables, to free their memory."""
    cells = _cells(table, options)
    ratings = checked_ratings(cells if test is None else paired(cells, _cells(test, options)), options)
    return with_texts(ratings, table.texts, table.name) if table.texts else ratings


def _cells(table: Table, options: TableOptions) -> Cells:
    head = Head(table, options)
    layout = head.layout()
    cells = long_cells(head) if layout == "long" else wide_cells(head, layout)
    for name in (*cells.users.names, *cells.items.names) if table.lines is not None else ():
        if "\n" in name and str(table.delimiter) in name:
            raise UserError(f"In {table.name}, the id {name[:40]!r} spans rows. Look for a stray quote there.")
    cells.notes[:0] = table.notes
    if titles := [row for row in table.head if row.number < head.top]:
        cells.notes.insert(
            0, f"Skipped {len(titles)} rows above the table, from: {shown([*filter(None, titles[0].cells)])}"
        )
    table.columns.clear()
    pa.default_memory_pool().release_unused()
    return cells
