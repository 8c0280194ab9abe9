"""A grid of cells, whatever format it came from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula
from jester_eval.data.reading import limits
from jester_eval.data.reading.columns import Labels, cell_text, encoded, is_plain_number, labels, numbers

HEAD_ROWS = 200


@dataclass(frozen=True)
class Row:
    number: int
    """From 0. Empty rows count."""
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells up to the last that is filled."""
        return max((column + 1 for column, cell in enumerate(self.cells) if cell), default=0)


@dataclass
class Table:
    name: str
    columns: list[pa.ChunkedArray]
    names: list[Any] | None = None
    """Where the format stores column names. They count as row 0."""
    delimiter: str | None = None
    lines: Ints | None = None
    """The line on which each row starts, in a text where some cells span lines."""
    lengths: Ints | None = None
    """The number of cells in each row, in a text where they differ."""
    notes: list[str] = field(default_factory=list)
    texts: dict[str, str] | None = None
    """By item, where the file holds them beside the ratings."""

    @property
    def has_names(self) -> bool:
        return self.names is not None

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def head(self) -> list[Row]:
        """The first rows that are not empty, as text. They show the layout."""
        length = len(self.columns[0]) if self.columns else 0
        limits.require_within(length, limits.MAX_ROWS, "rows", self.name)
        rows = [Row(0, self._typed(self.names))] if self.names else []
        for start in range(0, length, HEAD_ROWS):
            block = zip(*(column[start : start + HEAD_ROWS].to_pylist() for column in self.columns), strict=True)
            found = (Row(number, self._typed(cells)) for number, cells in enumerate(block, start + self.has_names))
            rows += [row for row in found if any(row.cells)]
            if len(rows) >= HEAD_ROWS:
                break
        if not rows:
            raise UserError(f"There is nothing in {self.name}. Check that it is the right file.")
        return rows

    def place(self, row: int) -> str:
        number = row + (not self.has_names) if self.lines is None else self.lines[row]
        return f"{'line' if self.delimiter else 'row'} {number}"

    def cells(self, column: int, start: int) -> pa.ChunkedArray:
        """From row `start` on."""
        return self.columns[column][start - self.has_names :]

    def first_filled(self, column: int, start: int) -> int | None:
        if (cells := self.cells(column, start)).null_count == len(cells):
            return None
        filled = ~self.ids(column, start).is_empty()
        return start + int(filled.argmax()) if filled.any() else None

    def ids(self, column: int, start: int) -> Labels:
        codes, distinct = encoded(_plain(self.cells(column, start)))
        return labels(self.unguarded(self._typed(distinct.to_pylist())), codes)

    def strings(self, column: int, start: int) -> pa.ChunkedArray:
        cells = _plain(self.cells(column, start))
        return (cells.cast(pa.int64(), safe=False) if pa.types.is_floating(cells.type) else cells).cast(pa.string())

    def numbers(self, columns: list[int], start: int, markers: list[str]) -> Floats:
        """The columns one after the other. NaN stands for "not rated", and infinity for a cell that is no number."""
        cells = [self.cells(column, start) for column in columns]
        cells = [column.cast(pa.int8()) if pa.types.is_boolean(column.type) else _plain(column) for column in cells]
        kind = pa.float64() if all(is_plain_number(column.type) for column in cells) else pa.string()
        chunks = [chunk for column in cells for chunk in column.cast(kind, safe=False).chunks]
        return numbers(pa.chunked_array(chunks, kind), markers, decimal_comma=self.delimiter == ";")

    def unguarded(self, texts: list[str]) -> list[str]:
        """Without the apostrophes that guard against formulas, if every id that needs one has one."""
        risky = {text for text in texts if escape_formula(text) != text} if self.delimiter else set()
        guarded = risky and all(text.startswith("'") for text in risky)
        return [text[1:] if text in risky else text for text in texts] if guarded else texts

    def require_even(self, start: int, fewest: int, most: int) -> None:
        """Refuse a line with too few cells or too many, since its cells may have slipped into other columns."""
        if not self.delimiter:
            return
        uneven = [self.first_filled(column, start) for column in range(most, self.width)]
        if self.lengths is not None and len(short := start + np.flatnonzero(self.lengths[start:] < fewest)):
            for column in self.columns[:fewest]:
                filled = pc.match_substring_regex(column.take(short), r"\S").fill_null(False)
                uneven += short[filled.to_numpy()][:1].tolist()
        if rows := [row for row in uneven if row is not None]:
            found = self.width if self.lengths is None else self.lengths[min(rows)]
            raise UserError(
                f"In {self.name}, the number of cells on {self.place(min(rows))} is {found}, where the table has "
                f"{most}. Mend or delete it; a cell that holds the delimiter, such as a decimal comma, needs quotes."
            )

    def _typed(self, cells: Any) -> list[str]:
        """Trimmed text. A parser leaves the quotes on a cell that has padding before them."""
        texts = [cell_text(cell) for cell in cells]
        for position, text in enumerate(texts if self.delimiter else ()):
            if len(text) > 1 and text[0] == text[-1] == '"' and cells[position][0] == " ":
                texts[position] = cell_text(text[1:-1].replace('""', '"'))
        return texts


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    """The index levels come first, as in a CSV."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"{name[0].upper()}{name[1:]} must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.columns.nlevels > 1 and frame.columns.droplevel(-1).nunique() > 1:
        raise UserError(f"The columns of {name} have several levels. Select the ratings, as in frame['rating'].")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    columns = [arrow_column(cells) for cells in (*levels, *(series for _, series in frame.items()))]
    return Table(name, columns, [*frame.index.names, *frame.columns.get_level_values(-1)])


def arrow_column(cells: Any) -> pa.ChunkedArray:
    """Python objects of several types become text: Arrow would read True as 1 beside a number."""
    cells = np.asarray(cells) if isinstance(getattr(cells, "dtype", None), pd.SparseDtype) else cells
    try:
        column = None if pd.api.types.infer_dtype(cells).startswith("mixed") else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        column = None
    column = pa.array(map(cell_text, cells), pa.string()) if column is None else column
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def arrow_file(content: str | bytes) -> pa.BufferReader:
    """A copy that Arrow owns. A thread that frees a Python object while Python exits would crash it."""
    return pa.BufferReader(pa.scalar(content, pa.large_binary()).as_buffer())


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers or strings."""
    column = column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
    try:
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        return column if is_number else column.cast(pa.string())
    except pa.ArrowException:
        return pa.chunked_array([[cell_text(cell) for cell in column.to_pylist()]], pa.string())
