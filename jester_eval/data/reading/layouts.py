"""Telling a table's layout from its first rows. Where two readings are plausible, the user is asked."""

from itertools import dropwhile
from string import digits

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import NOT_RATED, cell_number
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.tables import Row, Table

JESTER_MISSING = 99
TIMESTAMP = 1e7
"""A number this large is not taken for a rating."""
NAME_THE_COLUMNS = "set data.user_column, data.item_column and data.rating_column to names or positions"
COUNT_NAMES = {"count", "nratings", "numratings", "numberofratings", "ratingcount", "nrated", "numrated", "jokesrated"}
# A table with more columns than this, and without the usual names, is not taken for a long one.
_NARROW = 6


class Head:
    """The first rows of a table of ratings, below any titles."""

    def __init__(self, table: Table, options: TableOptions) -> None:
        self.table, self.options = table, options
        self.chosen = {"user": options.user_column, "item": options.item_column, "rating": options.rating_column}
        self.needed = {"user", "item"} if options.implicit else {"user", "item", "rating"}
        self.blanks = {*NOT_RATED, *(marker.lower() for marker in options.markers)}
        self.rows = self._without_titles()
        self.first, self.top = self.rows[0].cells, self.rows[0].number
        self.known = self._roles_in(self.first)
        self.used = [
            column
            for column in range(table.width)
            if any(self.cells(column, skip=0)) or table.first_filled(column, self.top + 1) is not None
        ]

    def layout(self) -> str:
        options, known = self.options, self.known
        may_be_wide = options.layout not in ("auto", "long") or (options.layout == "auto" and known == {"user"})
        if len(self.used) < (2 if may_be_wide else len(self.needed)):
            raise self.too_narrow()
        if options.layout != "auto":
            return options.layout
        if options.item_column or options.rating_column:
            return "long"
        if options.user_column == "0":
            return "wide"
        if known >= self.needed or (options.implicit and len(self.used) == 2):
            return "long"
        if options.user_column is None and self._starts_with_counts():
            return "jester"
        # A wide table may well have an item called "Score", but then it is not narrow and its users do not repeat.
        if known - {"user"} and (len(self.used) <= _NARROW or known == {"item", "rating"} or self.users_repeat()):
            return "long"
        if self._has_wide_header():
            return "wide"
        if self._is_long_without_header():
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
        return UserError(
            f"{self.table.name} has {len(self.used)} of the 3 columns user, item and rating: {shown(self.first)}. "
            + remedy
        )

    def cells(self, column: int, skip: int = 1) -> list[str]:
        return [row.cells[column] for row in self.rows[skip:]]

    def is_value(self, cell: str) -> bool:
        return cell.lower() in self.blanks or cell_number(cell) is not None

    def has_header(self, guess: bool) -> bool:
        return self.table.has_names or (guess if self.options.header is None else self.options.header)

    def has_generated_names(self, columns: list[int]) -> bool:
        """0, 1, 2 from pandas, or V1, V2, V3 from R."""
        styles = (("", 0), ("V", 1), ("X", 1))
        return any(all(self.first[c] == f"{text}{n}" for n, c in enumerate(columns, start)) for text, start in styles)

    def has_jester_header(self) -> bool:
        return self.has_header(not self.is_value(self.first[self.used[0]]) or self.has_generated_names(self.used))

    def users_repeat(self) -> bool:
        columns = headers.find(self.first, "user", self.options.user_column) or self.used
        ids = [*filter(None, self.cells(columns[0]))]
        return len(set(ids)) < 0.9 * len(ids)

    def counts_ratings(self, column: int, others: list[int], skip: int) -> bool:
        """Whether the column says how many of the others each row has rated, in the rows with gaps too."""
        hits, hits_with_gaps = [], []
        for row in self.rows[skip:]:
            cells = [row.cells[other] for other in others]
            unrated = sum(cell.lower() in self.blanks or cell_number(cell) == JESTER_MISSING for cell in cells)
            hits.append(cell_number(row.cells[column]) == len(cells) - unrated)
            hits_with_gaps += [hits[-1]] * (unrated > 0)
        if not hits or any(sum(found) < 0.8 * len(found) for found in (hits, hits_with_gaps)):
            return False
        return len(others) >= _NARROW or len(hits_with_gaps) >= (1 if all(hits) else 2)

    def _roles_in(self, cells: list[str]) -> set[str]:
        if self.options.header is False and not self.table.has_names:
            return set()
        named = {role: name for role, name in self.chosen.items() if not (name or "").isdecimal()}
        return {role for role, name in named.items() if headers.find(cells, role, name)}

    def _without_titles(self) -> list[Row]:
        """From the header on, or else from the first row that is long enough to hold ratings."""
        head = self.table.head
        for index, row in enumerate(headers.candidates(self.table)):
            if self.table.has_names or self._roles_in(row.cells) >= self.needed:
                return head[index:]
        margin = min(next(column for column, cell in enumerate(row.cells) if cell) for row in head)
        enough = min(margin + 3, max(row.extent for row in head[-5:]))
        widths = {row.extent for row in head[-5:]}
        bare = self.options.layout.startswith("wide") and self.options.header is False

        def is_title(row: Row) -> bool:
            cells, numbers = row.cells, [cell_number(cell) is not None for cell in row.cells if cell]
            if cells[0].split(" ")[0] == "#":
                return True
            if (bare and any(numbers)) or (len(numbers) > 1 and all(numbers)):
                return False
            # Spaces or commas may cut a title into cells, though not into as many as the table has.
            wordy = sum(cell.rstrip(":.,").replace(" ", "").isalpha() for cell in cells) >= 2
            in_table = not cells[0] or headers.matching(cells[:2], "user") or any(map(cell_number, cells[2:3]))
            return row.extent < enough or (wordy and not in_table and len(widths) == 1 and row.extent < min(widths) - 1)

        return list(dropwhile(is_title, head)) or head

    def _starts_with_counts(self) -> bool:
        corner = self.first[self.used[0]]
        if headers.matching([corner], "user") or is_unnamed(corner):
            return False
        return plain(corner) in COUNT_NAMES or self.counts_ratings(
            self.used[0], self.used[1:], self.has_jester_header()
        )

    def _has_wide_header(self) -> bool:
        corner, ids = self.first[self.used[0]], self.cells(self.used[0])
        if not self.has_header(True) or "user" in self.known:
            return "user" in self.known
        if headers.matching([corner], "item"):
            raise UserError(
                f"Each row of {self.table.name} seems to be an item ({corner}). Set data.layout=wide_items."
            )
        if not _could_be_ids(ids):
            return False
        if is_unnamed(corner) or plain(corner) in ("id", "index", "name"):
            return not (all(map(str.isdecimal, ids)) and self._could_be_long_after_row_numbers())
        names = [self.first[column] for column in self.used[1:]]
        values = [cell for column in self.used[1:] for cell in self.cells(column)]
        # A corner like j1, beside j2, is an item: there is no column of users.
        is_item = corner.rstrip(digits) == names[0].rstrip(digits)
        if is_item or len(set(ids)) < len(ids) or sum(map(self.is_value, values)) < 0.9 * len(values):
            return False
        # Numbers are item ids only if they are distinct and go beyond the ratings.
        numbered = all(map(str.isdecimal, names)) and len(set(names)) == len(names) >= _NARROW
        numbered = numbered and max(map(int, names)) > max((cell_number(cell) or 0 for cell in values), default=0)
        return self.has_header(not any(map(self.is_value, names)) or (numbered and not self.is_value(corner)))

    def _could_be_long_after_row_numbers(self) -> bool:
        if not len(self.needed) < len(self.used) <= _NARROW:
            return False
        users, items = (self.cells(column) for column in self.used[1:3])
        distinct = self.options.implicit or len(set(zip(users, items, strict=True))) > 0.9 * len(users)
        return distinct and _could_be_ids(users + items) and self.blanks.isdisjoint(map(str.lower, users + items))

    def _is_long_without_header(self) -> bool:
        def could_be_ratings(cells: list[str]) -> bool:
            return sum(self.is_value(cell) and (cell_number(cell) or 0) < TIMESTAMP for cell in cells) > len(cells) / 2

        columns = [self.cells(column, skip=0) for column in self.used]
        if sum(map(could_be_ratings, columns[3:])) > 1 or not all(map(_could_be_ids, columns[:2])):
            return False
        return not self.has_header(not self.is_value(columns[2][0]) and not self.options.implicit)


def _could_be_ids(cells: list[str]) -> bool:
    whole = ((cell_number(cell) or 0.0).is_integer() or not set(cell) & set(".,") for cell in cells)
    return all(whole) and cells.count("") <= len(cells) / 2
