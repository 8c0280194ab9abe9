"""The steps from files to Ratings, in order."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from jester_eval.common.progress import progress
from jester_eval.data.file import File
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.checks import checked_ratings
from jester_eval.data.reading.formats import open_table
from jester_eval.data.reading.layouts import table_cells
from jester_eval.data.reading.tables import Grid
from jester_eval.data.reading.texts import read_texts, with_texts


def load_file(file: File) -> Ratings:
    with open_table(str(file.path), sheet=file.sheet, delimiter=file.delimiter, encoding=file.encoding) as table:
        cells = table_cells(table, file)
        pa.default_memory_pool().release_unused()
        ratings = checked_ratings(cells, file)
    if file.texts:
        return read_texts(file.texts, ratings, file.texts_sheet, file.encoding, file.item_column)
    return with_texts(ratings, table.texts, table.name) if table.texts else ratings


def load_sheets(paths: Sequence[Path], texts: Path, options: TableOptions) -> Ratings:
    """Workbooks without headers, as one table."""
    rows = []
    for path in progress(paths, "Reading sheets"):
        with open_table(path) as table:
            assert isinstance(table, Grid)
            rows += table.rows
    table = Grid(", ".join(path.name for path in paths), rows)
    return read_texts(texts, checked_ratings(table_cells(table, options), options))
