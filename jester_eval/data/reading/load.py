"""The steps from a table, or a train and test pair of them, to Ratings."""

import pyarrow as pa

from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.checks import check_table, checked_ratings
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.layouts import layout_of
from jester_eval.data.reading.long import long_cells
from jester_eval.data.reading.sequences import sequence_cells
from jester_eval.data.reading.skipping import require_filters_applied
from jester_eval.data.reading.tables import Table
from jester_eval.data.reading.texts import with_texts
from jester_eval.data.reading.wide import wide_cells


def table_ratings(options: TableOptions, table: Table, test: Table | None = None) -> Ratings:
    """Read the ratings of a table, and of its test table if there is one. This empties both, to free their memory."""
    cells = _cells(table, options, None)
    if test is not None:
        cells.add_test(_cells(test, options, cells))
    require_filters_applied(cells, options)
    ratings = checked_ratings(cells, options)
    return with_texts(ratings, table.texts, table.name) if table.texts else ratings


def _cells(table: Table, options: TableOptions, training: Cells | None) -> Cells:
    """Read one table. A test table takes its layout and its order of day and month from the `training` table."""
    if training and training.day_first is not None:
        options = options.replace(day_first=training.day_first)
    cells = sequence_cells(table, options) if options.layout == "sequences" else _grid_cells(table, options, training)
    cells.notes[:0] = table.notes
    check_table(cells, options)
    table.columns.clear()
    pa.default_memory_pool().release_unused()
    return cells


def _grid_cells(table: Table, options: TableOptions, training: Cells | None) -> Cells:
    head = Head(table, options)
    layout = layout_of(head, training.layout if training else None)
    cells = long_cells(head, training) if layout == "long" else wide_cells(head, layout)
    if titles := [[*filter(None, texts)] for row, texts in table.head.items() if row < head.top]:
        cells.notes.insert(0, f"Skipped {len(titles)} rows above the table, from: {shown(titles[0])}")
    return cells
