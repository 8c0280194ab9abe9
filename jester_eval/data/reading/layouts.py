"""Telling a table's layout from its first rows. Where two readings are plausible, the user is asked."""

from functools import cached_property
from string import digits

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.tables import Table, extent

JESTER_MISSING = 99
TIMESTAMP = 1e7
"""A number this large is not taken for a rating."""
NAME_THE_COLUMNS = "set data.user_column, data.item_column and data.rating_column to names or positions"
_MANY_ROWS = 50_000
_NARROW = 6
"""A table with more columns than this, and without the usual names, is not taken for a long one."""


class Head:
    """The first rows of a table of ratings, from row `top` on, which is below any titles."""

    def __init__(self, table: Table, options: TableOptions) -> None:
        self.table, self.options = table, options
        self.chosen = {"user": options.user_column, "item": options.item_column, "rating": options.rating_column}
        self.needed = {"user", "item"} if options.implicit else {"user", "item", "rating"}
        self.top = self._top()
        self.first, self.known = table.head[self.top], self._roles_in(table.head[self.top])
        self.cells = np.array([cells for row, cells in table.head.items() if row >= self.top], dtype=object)
        self.values = text_numbers(self.cells.ravel(), options.markers).reshape(self.cells.shape)
        self.is_word = np.isinf(self.values)
        filled = (self.cells != "").any(axis=0)
        self.used = [c for c in range(len(filled)) if filled[c] or (table.ids(c, self.top + 1) != "").any()]

    def layout(self) -> str:
        options, known, used = self.options, self.known, self.used
        may_be_wide = options.layout not in ("auto", "long") or (options.layout == "auto" and known == {"user"})
        if len(used) < (2 if may_be_wide else len(self.needed)):
            raise self.too_narrow()
        if options.layout != "auto":
            return options.layout
        if options.item_column or options.rating_column or known >= self.needed:
            return "long"
        if options.user_column == "0":
            return "wide"
        if len(used) == len(self.needed) == 2:
            return "long"
        count, *others = used[self.has_row_numbers() :]
        may_count = not (options.user_column or "user" in known or is_unnamed(self.first[count]))
        if may_count and self.counts_ratings(count, others):
            return "jester"
        # A wide table may well have an item called "Score", but then it is not narrow and its users do not repeat.
        starts_with_item = headers.find([self.first[used[0]]], "item")
        if known - {"user"} and (len(used) <= _NARROW or starts_with_item or len(known - {"user"}) > 1 or self.repeats):
            return "long"
        return self._layout_by_shape()

    def _layout_by_shape(self) -> str:
        """A wide table has a header of items and each user once. A long one without names has users that repeat."""
        cause = f"It starts with: {shown(self.first)}"
        if "user" in self.known or self._has_header_of_items():
            if not self.repeats:
                return "wide"
            cause += f", and {self.repeats}"
        elif self._could_be_long():
            if self.repeats or self.options.user_column or len(self.cells) == 1:
                return "long"
            cause += ", and its first column never repeats or never changes, so it may hold row numbers"
        raise UserError(
            f"Cannot tell the layout of {self.table.name}. {cause}. For a rating a row, {NAME_THE_COLUMNS}. For a user "
            "a row, set data.layout=wide, with data.header=false if no row names the items, data.user_column=0 if "
            "no column names the users, and data.user_column=2 if the second does."
        )

    @cached_property
    def repeats(self) -> str:
        """Where the column of users first names one again, in words. Empty if it never does, or never changes."""
        columns = headers.find(self.first, "user", self.options.user_column) or self.used
        start = self.top + self.has_header(bool(self.known))
        for length in (_MANY_ROWS, None):  # The start of a large table usually settles it.
            ids = pd.Series(self.table.ids(columns[0], start, length))
            ids = ids[ids != ""]
            if ids.nunique() > (not self.known) and len(again := ids[ids.duplicated()]):
                return f"{again.iloc[0]!r} has a second row on {self.table.place(start + again.index[0])}"
        return ""

    def too_narrow(self) -> UserError:
        remedy = "Check the file, or set data.delimiter."
        if len(self.used) == 2 and not self.options.implicit:
            remedy = "If its rows are clicks, purchases or plays, set data.feedback=implicit. Otherwise check the file."
        found = f"{len(self.used)} of the 3 columns user, item and rating"
        return UserError(f"{self.table.name} has {found}: {shown(self.first)}. {remedy}")

    def has_header(self, guess: bool | np.bool_) -> bool:
        return bool(self.table.names or (guess if self.options.header is None else self.options.header))

    def has_generated_names(self, columns: list[int]) -> bool:
        """0, 1, 2 from pandas, or V1, V2, V3 from R."""
        styles = (("", 0), ("V", 1), ("X", 1))
        return any(all(self.first[c] == f"{text}{n}" for n, c in enumerate(columns, start)) for text, start in styles)

    def has_row_numbers(self) -> bool:
        """A first column with no name that counts the rows, as pandas and R write."""
        steps = self.values[1:, self.used[0]] - np.arange(len(self.values) - 1)
        return is_unnamed(self.first[self.used[0]]) and set(steps) in ({0}, {1})

    def counts_ratings(self, column: int, others: list[int], fewest_rows: int = 1) -> bool:
        """Whether the column says how many of the others a row has rated. Full rows may agree by chance."""
        if self.has_header(True) and headers.find([self.first[column]], "number rated"):
            return True
        is_generated = self.has_generated_names([column, *others])
        values = self.values[1:] if is_generated or self.is_word[0, column] else self.values
        if len(self.values) < fewest_rows and not is_generated:
            return False
        rated = (np.isfinite(values[:, others]) & (values[:, others] != JESTER_MISSING)).sum(axis=1)
        agrees = values[:, column] == rated
        telling = agrees[(rated < len(others)) | (len(others) >= _NARROW)]
        return len(telling) > (not agrees.all()) and min(agrees.mean(), telling.mean()) >= 0.8

    def _roles_in(self, cells: list[str]) -> set[str]:
        named = {role: name for role, name in self.chosen.items() if not (name or "").isdecimal()}
        return {role for role, name in named.items() if self.has_header(True) and headers.find(cells, role, name)}

    def _top(self) -> int:
        """The row that names the columns, or else the first that is no title."""
        rows = self.table.head
        for row, cells in headers.candidates(self.table):
            if self.table.names or self._roles_in(cells) >= self.needed:
                return row
        margin = min(len(cells) - extent(cells[::-1]) for cells in rows.values())
        widths = [extent(cells) for cells in list(rows.values())[-5:]]
        # Spaces or commas may cut a title into cells, though not into as many as the table has.
        narrowest = max(min(margin + 3, max(widths)), min(widths) - 1)
        bare = self.options.layout.startswith("wide") and self.options.header is False
        for row, cells in rows.items():
            is_number = np.isfinite(text_numbers([*filter(None, cells)]))
            has_ratings = is_number.any() if bare else is_number[2:3].any() or is_number.sum() == len(is_number) > 1
            is_header = extent(cells) > margin + 2 and (not cells[0] or headers.find(cells[:2], "user"))
            if cells[0].split(" ")[0] != "#" and (extent(cells) >= narrowest or has_ratings or is_header):
                return row
        return min(rows)

    def _has_header_of_items(self) -> bool:
        key, *others = self.used
        corner, names, values = self.first[key], self.values[0, others], self.values[1:, others]
        if not self.has_header(True) or not self._could_be_ids([key]):
            return False
        if is_unnamed(corner) or plain(corner) in ("id", "index", "name"):
            return not self._could_follow_row_numbers()
        # A corner like j1, beside j2, is an item: there is no column of users.
        if corner.rstrip(digits) == self.first[others[0]].rstrip(digits) or np.isinf(values).sum() > values.size / 10:
            return False
        # Numbers are item ids only if they are distinct and go beyond the ratings.
        are_ids = len(set(names)) == len(names) >= _NARROW and (values[np.isfinite(values)] < names.max()).all()
        return self.has_header(np.isinf(names).all() or (are_ids and self.is_word[0, key]))

    def _could_follow_row_numbers(self) -> bool:
        """Whether the second column could hold the users, alone or with their items in the third."""
        is_narrow = len(self.needed) < len(self.used) <= _NARROW
        columns = self.used[1:3] if is_narrow else self.used[1:2]
        rows = self.cells[1:, columns]
        if self.is_word[1:, self.used[0]].any() or np.isnan(self.values[1:, columns]).any():
            return False
        distinct = len({*map(tuple, rows)}) > 0.9 * len(rows) or (is_narrow and self.options.implicit)
        return distinct and self._could_be_ids(columns) and (is_narrow or (self.has_row_numbers() and len(rows) > 10))

    def _could_be_long(self) -> bool:
        """No header, two columns of ids, and after the third at most one more that could hold ratings."""
        further = (np.nan_to_num(self.values[:, self.used[3:]]) < TIMESTAMP).mean(axis=0) > 0.5
        has_header = self.has_header(self.is_word[0, self.used[2]] and not self.options.implicit)
        return not has_header and self._could_be_ids(self.used[:2]) and further.sum() < 2

    def _could_be_ids(self, columns: list[int]) -> bool:
        """Mostly filled, and with no fractions."""
        values, empty = self.values[:, columns], self.cells[1:, columns] == ""
        return not (values > np.floor(values)).any() and (2 * empty.sum(axis=0) <= len(empty)).all()
