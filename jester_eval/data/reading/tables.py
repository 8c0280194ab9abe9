"""A grid of cells, whatever format it came from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError, suggest
from jester_eval.common.files import escape_formula
from jester_eval.data.reading import limits
from jester_eval.data.reading.columns import arrow_column, cell_text, encoded, labels, numbers

HEAD_ROWS = 200


@dataclass
class Table:
    """A grid of cells, stored by column. Rows and columns count from 0, and `start` is the first row to read."""

    name: str
    columns: list[pa.ChunkedArray]
    names: list[Any] | None = None
    """The columns' names, if the format stores them apart from the cells. They count as row 0."""
    delimiter: str | None = None
    lines: Ints | None = None
    """The line on which each row starts, in a text where some cells span lines."""
    lengths: Ints | None = None
    """The number of cells in each row, in a text where they differ."""
    notes: list[str] = field(default_factory=list)
    texts: dict[str, str] | None = None
    """The text of each item, if the file holds texts beside the ratings."""

    @cached_property
    def head(self) -> dict[int, list[str]]:
        """The first rows that are not empty, as text, by their number."""
        length = max(map(len, self.columns), default=0)
        limits.require_within(length, limits.MAX_ROWS, "rows", self.name)
        rows = {0: [*map(cell_text, self.names)]} if self.names else {}
        for start in range(0, length, HEAD_ROWS):
            block = zip(*(column[start : start + HEAD_ROWS].to_pylist() for column in self.columns), strict=True)
            texts = (["" if cell is None else cell_text(cell) for cell in cells] for cells in block)
            rows |= {row: cells for row, cells in enumerate(texts, start + bool(self.names)) if any(cells)}
            if len(rows) >= HEAD_ROWS:
                break
        if not rows:
            raise UserError(f"There is nothing in {self.name}. Check that it is the right file.")
        return rows

    @property
    def n_rows(self) -> int:
        """The number of rows, with the names if the format stores them."""
        return len(self.columns[0]) + bool(self.names)

    def place(self, row: int) -> str:
        """Name a row as the user would count it, such as `line 7`."""
        number = row + (not self.names) if self.lines is None else self.lines[row]
        return f"{'line' if self.delimiter else 'row'} {number}"

    def cells(self, column: int, start: int) -> pa.ChunkedArray:
        """Return a column as it is stored."""
        return self.columns[column][start - bool(self.names) :]

    def text(self, column: int, row: int) -> str:
        """Return one cell as text."""
        return cell_text(self.cells(column, row)[0].as_py())

    def ids(self, column: int, start: int, length: int | None = None) -> pd.Categorical:
        """Return a column, or `length` cells of it, as text."""
        codes, distinct = encoded(self.cells(column, start)[:length])
        return labels(self.unguarded([*map(cell_text, distinct.to_pylist())]), codes)

    def numbers(self, columns: list[int], start: int, markers: list[str], yes_and_no: bool = False) -> Floats:
        """Return those columns, one after the other, as `columns.numbers` reads them."""
        return numbers([self.cells(column, start) for column in columns], markers, self.delimiter == ";", yes_and_no)

    def unguarded(self, texts: list[str]) -> list[str]:
        """Remove the apostrophes that keep a spreadsheet from running ids such as `=x`, if all such ids have one."""
        if not self.delimiter or not any(text.startswith("'") for text in texts):
            return texts
        risky = {text for text in texts if escape_formula(text) != text}
        guarded = all(text.startswith("'") for text in risky)
        return [text[1:] if text in risky else text for text in texts] if guarded else texts

    def width(self, row: int) -> int:
        """Return the number of cells in a row, whether they are filled or not."""
        return len(self.columns) if self.lengths is None else int(self.lengths[row])

    def require_even(self, start: int, fewest: int, most: int) -> None:
        """Refuse a line with too few cells or too many, since its cells may have slipped into other columns."""
        slipped = np.zeros(len(self.cells(0, start)), dtype=bool)
        for column in range(most, len(self.columns)) if self.delimiter else ():
            slipped |= self.ids(column, start) != ""
        if self.lengths is not None and (short := self.lengths[start:] < fewest).any():
            slipped |= short & np.any([self.ids(column, start) != "" for column in range(fewest)], axis=0)
        if slipped.any():
            row = start + int(slipped.argmax())
            raise UserError(
                f"In {self.name}, {self.place(row)} should have {most} cells, but has {self.width(row)}. "
                "Mend or delete it; a cell that holds the delimiter, such as a decimal comma, needs quotes."
            )


def extent(cells: list[str]) -> int:
    """Count the cells up to the last one that is filled."""
    return next((len(cells) - empty for empty, cell in enumerate(reversed(cells)) if cell), 0)


def frame_table(frame: pd.DataFrame, name: str, with_index: bool = True) -> Table:
    """Return a DataFrame as a table. The levels of its index come first, as they do in a CSV file."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"{name[0].upper()}{name[1:]} must be a pandas DataFrame, not a {type(frame).__name__}.")
    if frame.columns.nlevels > 1 and frame.columns.droplevel(-1).nunique() > 1:
        raise UserError(f"The columns of {name} have several levels. Select the ratings, as in frame['rating'].")
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)] if with_index else []
    columns = [arrow_column(cells) for cells in (*levels, *(series for _, series in frame.items()))]
    return Table(name, columns, [*(level.name for level in levels), *frame.columns.get_level_values(-1)])


def one_table(name: str, titles: list[str], likely: list[str], chosen: str | None, setting: str) -> str:
    """Pick one of a file's sheets or objects: the `chosen` one, or else the only likely one."""
    if chosen is not None and chosen not in titles:
        raise UserError(f"{name} holds no table named '{chosen}'. {suggest(chosen, titles)}")
    if chosen is None and len(likely) > 1:
        raise UserError(f"{name} holds several tables ({', '.join(likely)}). Name one with {setting}=NAME.")
    return (likely or titles)[0] if chosen is None else chosen


def arrow_file(content: str | bytes) -> pa.BufferReader:
    """Copy the content into memory that Arrow owns. Its threads crash if they free a Python object at exit."""
    return pa.BufferReader(pa.scalar(content, pa.large_binary()).as_buffer())
