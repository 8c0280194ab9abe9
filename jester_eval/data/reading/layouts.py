"""Telling a table's layout from its first rows. Where two readings are plausible, the user is asked."""

from string import digits

import numpy as np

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
        if (
            options.item_column
            or options.rating_column
            or known >= self.needed
            or (options.implicit and len(used) == 2)
        ):
            return "long"
        if options.user_column == "0":
            return "wide"
        if not options.user_column and "user" not in known and self._starts_with_counts():
            return "jester"
        # A wide table may well have an item called "Score", but then it is not narrow and its users do not repeat.
        if known - {"user"} and (len(used) <= _NARROW or known == {"item", "rating"} or self.users_repeat()):
            return "long"
        if "user" in known or self._has_header_of_items():
            return "wide"
        further = (np.nan_to_num(self.values[:, used[3:]]) < TIMESTAMP).mean(axis=0) > 0.5  # These could be ratings.
        starts_with_words = self.is_word[0, used[2]] and not options.implicit
        if further.sum() < 2 and self._could_be_ids(used[:2]) and not self.has_header(starts_with_words):
            return "long"
        raise UserError(
            f"Cannot tell the layout of {self.table.name}, which starts with: {shown(self.first)}. "
            f"For a rating a row, {NAME_THE_COLUMNS}. For a user a row, set data.layout=wide, with data.header=false "
            "if no row names the items and data.user_column=0 if no column names the users."
        )

    def too_narrow(self) -> UserError:
        remedy = "Check the file, or set data.delimiter."
        if len(self.used) == 2 and not self.options.implicit:
            remedy = "If its rows are clicks, purchases or plays, set data.feedback=implicit. Otherwise check the file."
        found = f"{len(self.used)} of the 3 columns user, item and rating"
        return UserError(f"{self.table.name} has {found}: {shown(self.first)}. {remedy}")

    def has_header(self, guess: bool) -> bool:
        return bool(self.table.names or (guess if self.options.header is None else self.options.header))

    def has_generated_names(self, columns: list[int]) -> bool:
        """0, 1, 2 from pandas, or V1, V2, V3 from R."""
        styles = (("", 0), ("V", 1), ("X", 1))
        return any(all(self.first[c] == f"{text}{n}" for n, c in enumerate(columns, start)) for text, start in styles)

    def has_row_numbers(self) -> bool:
        """A first column with no name that counts the rows, as pandas and R write."""
        steps = self.values[1:, self.used[0]] - np.arange(len(self.values) - 1)
        return is_unnamed(self.first[self.used[0]]) and set(steps) in ({0}, {1})

    def users_repeat(self) -> bool:
        columns = headers.find(self.first, "user", self.options.user_column) or self.used
        ids = [*filter(None, self.cells[1:, columns[0]])]
        return len(set(ids)) < 0.9 * len(ids)

    def counts_ratings(self, column: int, others: list[int]) -> bool:
        """Whether the column says how many of the others a row has rated. Full rows may agree by chance."""
        values = self.values[int(self.is_word[0, column] or self.has_generated_names([column, *others])) :]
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
        bare = self.options.layout.startswith("wide") and self.options.header is False
        for row, cells in rows.items():
            is_number = np.isfinite(text_numbers([*filter(None, cells)]))
            # Spaces or commas may cut a title into cells, though not into as many as the table has.
            is_short = extent(cells) < min(margin + 3, max(widths))
            is_prose = extent(cells) < min(widths) - 1 and cells[0] and not is_number[2:3].any()
            holds_ratings = is_number.any() if bare else len(is_number) > 1 and is_number.all()
            is_title = is_short or (is_prose and not headers.find(cells[:2], "user"))
            if cells[0].split(" ")[0] != "#" and (holds_ratings or not is_title):
                return row
        return min(rows)

    def _starts_with_counts(self) -> bool:
        count, *others = self.used[self.has_row_numbers() :]
        return not is_unnamed(self.first[count]) and self.counts_ratings(count, others)

    def _has_header_of_items(self) -> bool:
        key, *others = self.used
        corner, ids = self.first[key], self.cells[1:, key]
        if not self.has_header(True):
            return False
        if headers.find([corner], "item"):
            raise UserError(
                f"Each row of {self.table.name} seems to be an item ({corner}). Set data.layout=wide_items."
            )
        if is_unnamed(corner) or plain(corner) in ("id", "index", "name"):
            return self._could_be_ids([key]) and not self._could_be_long_after_row_numbers()
        # A corner like j1, beside j2, is an item: there is no column of users.
        is_item = corner.rstrip(digits) == self.first[others[0]].rstrip(digits)
        if is_item or len(set(ids)) < len(ids) or not self._could_be_ids([key]):
            return False
        # Numbers are item ids only if they are distinct and go beyond the ratings.
        names, values = self.values[0, others], self.values[1:, others]
        numbered = self.is_word[0, key] and len(set(names)) == len(names) >= _NARROW
        numbered = numbered and (values[np.isfinite(values)] < names.max()).all()
        return np.isinf(values).sum() <= 0.1 * values.size and self.has_header(np.isinf(names).all() or numbered)

    def _could_be_long_after_row_numbers(self) -> bool:
        if not len(self.needed) < len(self.used) <= _NARROW or self.is_word[1:, self.used[0]].any():
            return False
        pairs = self.cells[1:, self.used[1:3]]
        distinct = self.options.implicit or len({*map(tuple, pairs)}) > 0.9 * len(pairs)
        return distinct and self._could_be_ids(self.used[1:3]) and not np.isnan(self.values[1:, self.used[1:3]]).any()

    def _could_be_ids(self, columns: list[int]) -> bool:
        """Mostly filled, and with no fractions."""
        values, empty = self.values[:, columns], self.cells[1:, columns] == ""
        return not (values > np.floor(values)).any() and (2 * empty.sum(axis=0) <= len(empty)).all()
