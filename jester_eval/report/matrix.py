"""Writing a completed rating matrix, a user a row, with the ids as text."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import xlsxwriter

from jester_eval.common.arrays import Floats, Ids
from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.data import Ratings

Blocks = Iterable[tuple[Ids, Floats]]
MOST_CELLS = 500_000_000
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384


def check_target(path: Path, ratings: Ratings) -> None:
    suffix, shape = path.suffix.lower(), f"{ratings.n_users:,} users x {ratings.n_items:,} items"
    if suffix not in _WRITERS:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .xlsx or .parquet.")
    if ratings.n_users * ratings.n_items > MOST_CELLS:
        raise UserError(f"{shape} is more than the limit of {MOST_CELLS:,} cells. Use 'jester-eval recommend'.")
    if suffix == ".xlsx" and (ratings.n_users >= _EXCEL_ROWS or ratings.n_items >= _EXCEL_COLUMNS):
        raise UserError(f"{shape} does not fit on an Excel sheet. Write .csv or .parquet.")


def write_matrix(path: Path, item_ids: Ids, blocks: Blocks) -> None:
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](scratch, ["user", *item_ids], blocks)


def _write_csv(path: Path, header: list[str], blocks: Blocks) -> None:
    with path.open("w", newline="", encoding="utf-8") as text:
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(map(escape_formula, header))
    with path.open("ab") as file:
        for users, matrix in blocks:
            table = _table(header, [escape_formula(user) for user in users], matrix)
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))


def _write_parquet(path: Path, header: list[str], blocks: Blocks) -> None:
    schema = pa.schema([(header[0], pa.string()), *((item, pa.float64()) for item in header[1:])])
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for users, matrix in blocks:
            writer.write_table(_table(header, list(users), matrix))


def _write_xlsx(path: Path, header: list[str], blocks: Blocks) -> None:
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "use_zip64": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet("ratings")
        sheet.freeze_panes(1, 1)
        rows = ((user, values) for users, matrix in blocks for user, values in zip(users, matrix, strict=True))
        for column, name in enumerate(header):
            sheet.write_string(0, column, name)
        for row, (user, values) in enumerate(rows, start=1):
            sheet.write_string(row, 0, user)
            for column, value in enumerate(values.tolist(), start=1):
                sheet.write_number(row, column, value)


def _table(header: list[str], users: list[str], matrix: Floats) -> pa.Table:
    return pa.Table.from_arrays([pa.array(users, pa.string()), *matrix.T.copy()], names=header)


_WRITERS: dict[str, Callable[[Path, list[str], Blocks], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
