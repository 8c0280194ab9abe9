"""Writing lists or a completed rating matrix as CSV, Parquet or Excel, with the ids as text."""

import csv
import io
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from jester_eval.common.arrays import Floats, Ids
from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.recommending.catalogue import Catalogue

MOST_CELLS = 500_000_000
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384
_NUMBERS = {"rank": pa.int64(), "score": pa.float64()}


def check_target(path: Path, rows: int, columns: int) -> None:
    """Refuse, before any work, a file name of no known format or a table that is too large for it."""
    suffix, shape = path.suffix.lower(), f"A table of {rows:,} rows and {columns:,} columns"
    if suffix not in _WRITERS:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .xlsx or .parquet.")
    if rows * columns > MOST_CELLS:
        raise UserError(f"{shape} is past the limit of {MOST_CELLS:,} cells. Use 'jester-eval recommend out=F n=10'.")
    if suffix == ".xlsx" and (rows >= _EXCEL_ROWS or columns > _EXCEL_COLUMNS):
        raise UserError(f"{shape} does not fit on an Excel sheet. Write .csv or .parquet.")


def with_titles(lists: pd.DataFrame, column: str, catalogue: Catalogue) -> pd.DataFrame:
    """Add the column `title` for the items in that column, if the items have titles."""
    if catalogue.titles is None:
        return lists
    codes, names = pd.factorize(lists[column])
    return lists.assign(title=catalogue.titles[catalogue.items.positions(names)][codes])


def write_lists(path: Path, lists: pd.DataFrame) -> None:
    """Write the lists of users, or of similar items. Every column but rank and score is text."""
    schema = pa.schema({name: _NUMBERS.get(name, pa.string()) for name in lists.columns})
    _write(path, "lists", schema, [pa.Table.from_pandas(lists, schema, preserve_index=False)])


def write_matrix(path: Path, item_ids: Ids, blocks: Iterable[tuple[Ids, Floats]]) -> None:
    """Write a completed rating matrix. `blocks` yields the ids of some users at a time, and their rows."""
    schema = pa.schema([("user", pa.string()), *((item, pa.float64()) for item in item_ids)])
    _write(path, "ratings", schema, (pa.table([users, *rows.T.copy()], schema=schema) for users, rows in blocks))


def _write(path: Path, title: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](scratch, title, schema, tables)


def _write_csv(path: Path, title: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with path.open("w", newline="", encoding="utf-8") as text:
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(map(escape_formula, schema.names))
    with path.open("ab") as file:
        for table in tables:
            columns = [_escaped(column) if column.type == pa.string() else column for column in table.columns]
            pyarrow.csv.write_csv(
                pa.table(columns, schema=schema), file, pyarrow.csv.WriteOptions(include_header=False)
            )


def _escaped(ids: pa.ChunkedArray) -> pa.Array:
    """Escape each text that a spreadsheet would run as a formula."""
    encoded = pc.dictionary_encode(ids.combine_chunks())
    return pa.array(map(escape_formula, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _write_parquet(path: Path, title: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with path.open("wb") as file, pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for table in tables:
            writer.write_table(table.replace_schema_metadata())


def _write_xlsx(path: Path, title: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    import xlsxwriter

    # The workbook is compressed in memory, since XlsxWriter cannot close a file cleanly on a full disk. Until then
    # the rows wait in the scratch folder that `path` lies in.
    workbook = io.BytesIO()
    book = xlsxwriter.Workbook(workbook, {"constant_memory": True, "use_zip64": True, "tmpdir": str(path.parent)})
    sheet = book.add_worksheet(title)
    sheet.freeze_panes(1, 1)
    writers = [sheet.write_string if kind == pa.string() else sheet.write_number for kind in schema.types]
    for column, name in enumerate(schema.names):
        sheet.write_string(0, column, name)
    rows = (row for table in tables for row in zip(*(column.to_pylist() for column in table.columns), strict=True))
    for number, row in enumerate(rows, start=1):
        for column, (write, value) in enumerate(zip(writers, row, strict=True)):
            if value is not None:
                write(number, column, value)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        disk_error = error.args[0]
        traceback.clear_frames(disk_error.__traceback__)  # This closes the half-written archive while it still can be.
        raise disk_error from None
    path.write_bytes(workbook.getbuffer())


_WRITERS: dict[str, Callable[[Path, str, pa.Schema, Iterable[pa.Table]], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
