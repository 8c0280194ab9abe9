"""The first rows of a table, and what they show about its header and its columns."""

from functools import cached_property

import numpy as np
import pandas as pd

from jester_eval.data.options import TableOptions
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.tables import Table, extent

JESTER_MISSING = 99
NARROW = 6
"""A table with more columns than this, and without the usual names, is not taken for a long one."""
_MOST_ROWS = 0.8
_MANY_ROWS = 10_000


class Head:
    """The first rows of a table, from which its layout is told.

    Attributes:
        top: The number of the first row below any titles. That row, `first`, may be a header.
        cells: The text of each cell, from that row on.
        values: The same cells as numbers. `is_word` marks those that hold something else.
        used: The columns that are not empty throughout the table.
        needed: The roles that a long table must have a column for.
        chosen: The user's name or position for the column of each role, or None.
        named_roles: The roles for which `first` holds a usual name, or the chosen one.
    """

    def __init__(self, table: Table, options: TableOptions) -> None:
        self.table, self.options = table, options
        self.chosen = {"user": options.user_column, "item": options.item_column, "rating": options.rating_column}
        self.needed = {"user", "item"} if options.implicit else {"user", "item", "rating"}
        self.top = self._top()
        self.first, self.named_roles = table.head[self.top], self._roles_in(table.head[self.top])
        self.cells = np.array([cells for row, cells in table.head.items() if row >= self.top], dtype=object)
        self.values = text_numbers(self.cells.ravel(), options.markers, yes_and_no=options.implicit).reshape(
            self.cells.shape
        )
        self.is_word = np.isinf(self.values)
        filled = (self.cells != "").any(axis=0)
        self.used = [c for c in range(len(filled)) if filled[c] or (table.ids(c, self.top + 1) != "").any()]

    def has_header(self, guess: object) -> bool:
        """Whether the top row is a header. The file's format and the user's setting come before the `guess`."""
        return bool(self.table.names or (guess if self.options.header is None else self.options.header))

    def names_and_start(self, guess: object) -> tuple[list[str], int]:
        """Return the header, or else an empty name for each column, and the number of the first row of data."""
        return (self.first, self.top + 1) if self.has_header(guess) else ([""] * len(self.first), self.top)

    def has_generated_names(self, columns: list[int]) -> bool:
        """Whether the columns have the names that pandas or R make up: 0, 1, 2 or V1, V2, V3."""
        styles = (("", 0), ("V", 1), ("X", 1))
        return any(all(self.first[c] == f"{text}{n}" for n, c in enumerate(columns, start)) for text, start in styles)

    def has_row_numbers(self) -> bool:
        """Whether the first column has no name and counts the rows from 0 or 1, as pandas and R write it."""
        offsets = self.values[1:, self.used[0]] - np.arange(len(self.values) - 1)
        return headers.is_unnamed(self.first[self.used[0]]) and set(offsets) in ({0}, {1})

    def has_numbers(self, column: int) -> bool:
        """Whether the column's first cells, below the top row, are not all words."""
        return bool(np.isfinite(self.values[1:, column]).any() or not self.is_word[1:, column].any())

    def could_be_ids(self, columns: list[int]) -> bool:
        """Whether the columns are mostly filled and hold no fractions."""
        values, empty = self.values[:, columns], self.cells[1:, columns] == ""
        return not (values > np.floor(values)).any() and (empty.sum(axis=0) <= len(empty) / 2).all()

    def counts_ratings(self, column: int, others: list[int], fewest_rows: int = 1) -> bool:
        """Whether the column says how many of the `others` each row has filled, as Jester's first column does."""
        if self.has_header(True) and headers.find([self.first[column]], "number rated"):
            return True
        is_generated = self.has_generated_names([column, *others])
        values = self.values[1:] if is_generated or self.is_word[0, column] else self.values
        rated = (np.isfinite(values[:, others]) & (values[:, others] != JESTER_MISSING)).sum(axis=1)
        agrees = values[:, column] == rated
        # In a narrow table, a full row agrees by chance too easily.
        telling = agrees if len(others) >= NARROW else agrees[rated < len(others)]
        is_enough = len(telling) >= (1 if agrees.all() else 2) and (is_generated or len(values) >= fewest_rows)
        return is_enough and min(agrees.mean(), telling.mean()) >= _MOST_ROWS

    @cached_property
    def repeated_user(self) -> str:
        """A phrase that says where a user first has a second row. It is empty if no user has."""
        column, *_ = headers.find(self.first, "user", self.options.user_column) or self.used
        start = self.top + self.has_header(self.named_roles)
        for length in (_MANY_ROWS, None):  # The start of a large table usually settles it.
            ids = pd.Series(self.table.ids(column, start, length))
            again = ids[ids.duplicated() & (ids != "")]
            is_constant = ids[ids != ""].nunique() == 1 and not self.named_roles  # Then it holds no users.
            if len(again) and not is_constant:
                return f"{again.iloc[0]!r} has a second row on {self.table.place(start + again.index[0])}"
        return ""

    def _roles_in(self, cells: list[str]) -> set[str]:
        """Return the roles for which these cells hold a usual name, or the chosen one."""
        named = {role: name for role, name in self.chosen.items() if not (name or "").isdecimal()}
        return {role for role, name in named.items() if self.has_header(True) and headers.find(cells, role, name)}

    def _top(self) -> int:
        """Return the number of the row that names the columns, or else of the first row that is no title."""
        for row, cells in headers.candidates(self.table):
            if self.table.names or self._roles_in(cells) >= self.needed:
                return row
        rows = self.table.head
        margin = min(len(cells) - extent(cells[::-1]) for cells in rows.values())
        widths = [extent(cells) for cells in list(rows.values())[-5:]]
        # Spaces or commas may cut a title into cells, though not into as many as the table has.
        narrowest = max(min(margin + 3, max(widths)), min(widths) - 1)
        is_bare_matrix = self.options.layout.startswith("wide") and self.options.header is False
        for row, cells in rows.items():
            is_number = np.isfinite(text_numbers([*filter(None, cells)]))
            has_ratings = is_number[2:3].any() or is_number.sum() == len(is_number) > 1
            has_ratings = has_ratings or (is_bare_matrix and is_number.any())
            is_header = extent(cells) >= margin + 3 and (not cells[0] or headers.find(cells[:2], "user"))
            is_comment = cells[0].split(" ")[0] == "#"
            if not is_comment and (extent(cells) >= narrowest or has_ratings or is_header):
                return row
        return min(rows)
