"""A grid of cells, whatever it came from. Its first rows show the layout; whole columns are read on demand."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory
from jester_eval.data.reading import limits
from jester_eval.data.reading.columns import Labels, cell_text, encoded, is_plain_number, labels

HEAD_ROWS = 200


@dataclass(frozen=True)
class Row:
    number: int
    """From 0. Empty rows count."""
    cells: list[str]


class Table:
    name: str
    head: list[Row]
    """The first rows that are not empty, trimmed, and padded to one width."""
    has_names = False
    """The format stores column names, which are row 0."""
    delimiter: str | None = None
    notes: tuple[str, ...] = ()
    texts: dict[str, str] | None = None
    """By item, where the file holds them beside the ratings."""

    @property
    def width(self) -> int:
        return len(self.head[0].cells)

    def read(self, columns: Sequence[int], start: int, needed: int = 0) -> list[pa.ChunkedArray]:
        """Whole columns from row `start` on. A line of text with fewer than `needed` cells is refused."""
        raise NotImplementedError

    def place(self, row: int) -> str:
        return f"row {row + (not self.has_names)}"

    def ids(self, column: pa.ChunkedArray) -> Labels:
        codes, distinct = encoded(column)
        return labels(self.as_typed(distinct.to_pylist()), codes)

    def as_typed(self, cells: list[Any]) -> list[str]:
        return [cell_text(cell) for cell in cells]

    def _set_head(self, rows: list[Row]) -> None:
        if not rows:
            raise UserError(f"There is nothing in {self.name}. Check that it is the right file.")
        width = max(len(row.cells) for row in rows)
        self.head = [Row(row.number, row.cells + [""] * (width - len(row.cells))) for row in rows]


class Grid(Table):
    """Rows of Python values, as a workbook gives them."""

    def __init__(self, name: str, rows: list[list[Any]]) -> None:
        self.name, self.rows = name, rows
        head = []
        for number, row in enumerate(rows):
            if any(cells := self.as_typed(row)):
                head.append(Row(number, cells))
            if len(head) == HEAD_ROWS:
                break
        self._set_head(head)

    def read(self, columns: Sequence[int], start: int, needed: int = 0) -> list[pa.ChunkedArray]:
        rows = self.rows[start:]
        return [_decoded(_column([row[column] for row in rows])) for column in columns]


class Columnar(Table):
    has_names = True

    def __init__(self, name: str, names: list[str], columns: list[pa.ChunkedArray]) -> None:
        self.name, self._columns = name, columns
        self._show(names, [column[:HEAD_ROWS].to_pylist() for column in columns])

    def _show(self, names: list[str], columns: list[list[Any]]) -> None:
        rows = [names, *map(list, zip(*columns, strict=True))]
        self._set_head([Row(number, self.as_typed(row)) for number, row in enumerate(rows)])

    def read(self, columns: Sequence[int], start: int, needed: int = 0) -> list[pa.ChunkedArray]:
        return [_decoded(column[start - 1 :]) for column in self._whole(columns)]

    def _whole(self, columns: Sequence[int]) -> list[pa.ChunkedArray]:
        return [self._columns[column] for column in columns]


class Parquet(Columnar):
    """pandas stores a frame's index last, or as a bare range. Here it comes first, as in a CSV."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self._path = name, path
        with pq.ParquetFile(path) as file:
            self._length, schema = file.metadata.num_rows, file.schema_arrow
            limits.require_within(self._length, limits.MAX_ROWS, "rows", name)
            first = next(file.iter_batches(HEAD_ROWS), schema.empty_table())
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._fields = index + [field for field in schema.names if field not in index]
        names = [field["name"] if isinstance(field, dict) else field for field in self._fields]
        self._show(names, [self._field(first, field).to_pylist() for field in self._fields])

    def _whole(self, columns: Sequence[int]) -> list[pa.ChunkedArray]:
        fields = [self._fields[column] for column in columns]
        require_memory(12 * self._length * len(fields), f"Reading {self.name}", "Use a part of it.")
        with pq.ParquetFile(self._path) as file:
            table = file.read([field for field in fields if isinstance(field, str)])
        return [self._field(table, field) for field in fields]

    @staticmethod
    def _field(table: pa.Table, field: str | dict[str, Any]) -> pa.ChunkedArray:
        if isinstance(field, str):
            return table[field]
        return pa.chunked_array([field["start"] + field["step"] * np.arange(table.num_rows)])


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """The index levels come first, as in a CSV."""
    limits.require_within(len(frame), limits.MAX_ROWS, "rows", name)
    if frame.columns.nlevels > 1:
        if frame.columns.droplevel(-1).nunique() > 1:
            raise UserError(f"The columns of {name} have several levels. Select the ratings, as in frame['rating'].")
        frame = frame.set_axis(frame.columns.get_level_values(-1), axis="columns")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [*levels, *(series for _, series in frame.items())]
    return Columnar(name, [*frame.index.names, *frame.columns], [_column(column) for column in columns])


def _column(cells: Any) -> pa.ChunkedArray:
    if isinstance(getattr(cells, "dtype", None), pd.SparseDtype):
        cells = np.asarray(cells)
    # Among Python objects, Arrow would read True as 1 beside a number.
    mixed = getattr(cells, "dtype", object) == object and pd.api.types.infer_dtype(cells).startswith("mixed")  # noqa: E721
    try:
        column = None if mixed else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        column = None
    if column is None:
        column = pa.array([cell_text(cell) for cell in cells], pa.string())
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers or plain strings."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if is_plain_number(column.type) or pa.types.is_floating(column.type):
        return column
    try:
        return column.cast(pa.string())
    except pa.ArrowException:
        return pa.chunked_array([[cell_text(cell) for cell in column.to_pylist()]], pa.string())
