"""The steps from tables to Ratings, in order."""

import pyarrow as pa

from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.checks import check_table, checked_ratings
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.layouts import layout_of
from jester_eval.data.reading.long import long_cells
from jester_eval.data.reading.tables import Table
from jester_eval.data.reading.texts import with_texts
from jester_eval.data.reading.wide import wide_cells


def table_ratings(options: TableOptions, table: Table, test: Table | None = None) -> Ratings:
    """This empties the tables, to free their memory."""
    cells = _cells(table, options)
    if test is not None:
        cells.add_test(_cells(test, options))
    ratings = checked_ratings(cells, options)
    return with_texts(ratings, table.texts, table.name) if table.texts else ratings


def _cells(table: Table, options: TableOptions) -> Cells:
    head = Head(table, options)
    layout = layout_of(head)
    cells = long_cells(head) if layout == "long" else wide_cells(head, layout)
    cells.notes[:0] = table.notes
    if titles := [[*filter(None, texts)] for row, texts in table.head.items() if row < head.top]:
        cells.notes.insert(0, f"Skipped {len(titles)} rows above the table, from: {shown(titles[0])}")
    check_table(cells, options)
    table.columns.clear()
    pa.default_memory_pool().release_unused()
    return cells
