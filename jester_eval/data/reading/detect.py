"""Telling a table's layout from its first rows. Where two readings are plausible, the user is asked."""

from dataclasses import dataclass
from itertools import dropwhile
from string import digits

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import NOT_RATED, cell_number
from jester_eval.data.reading.delimited import uneven_row
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.tables import Row, Table

JESTER_MISSING = 99
TIMESTAMP = 1e7
"""A number this large is not taken for a rating."""
NAME_THE_COLUMNS = "set data.user_column, data.item_column and data.rating_column to names or positions"
_ROLES = ("user", "item", "rating")
_COUNT_NAMES = {"count", "nratings", "numratings", "numberofratings", "ratingcount", "nrated", "numrated", "jokesrated"}
_OTHER_NAMES = {"timestamp", "date", "datetime"}
SUMMARY_NAMES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg"}
# A table with more columns than this, and without the usual names, is not taken for a long one.
_NARROW = 6


@dataclass(frozen=True)
class Layout:
    first_row: int
    has_header: bool
    note: str | None

    @property
    def start(self) -> int:
        """The first row of ratings."""
        return self.first_row + self.has_header


@dataclass(frozen=True)
class Long(Layout):
    columns: list[int]
    """User, item and rating."""
    guessed: bool


@dataclass(frozen=True)
class Wide(Layout):
    user_column: int | None
    """None where users are numbered by their row."""
    count_column: int | None
    items: dict[int, str]
    """By column. A column with no name must be empty."""


def detect(table: Table, options: TableOptions) -> Long | Wide:
    return _Detector(table, options).layout()


class _Detector:
    def __init__(self, table: Table, options: TableOptions) -> None:
        self.table, self.options = table, options
        self.chosen = dict(zip(_ROLES, (options.user_column, options.item_column, options.rating_column), strict=True))
        self.blanks = {*NOT_RATED, *(marker.lower() for marker in options.markers)}
        self.wanted = options.layout
        if self.wanted == "auto" and (options.item_column or options.rating_column):
            self.wanted = "long"
        elif self.wanted == "auto" and options.user_column == "0":
            self.wanted = "wide"
        self.rows = self._without_titles()
        self.first = self.rows[0].cells
        self.used = [column for column in range(table.width) if any(row.cells[column] for row in self.rows)]

    def layout(self) -> Long | Wide:
        known = self._roles_in(self.first) if self.options.header is not False else set()
        may_be_wide = self.wanted in ("wide", "jester") or (self.wanted == "auto" and known == {"user"})
        if len(self.used) < (2 if may_be_wide else 3):
            raise self._too_narrow()
        if self.wanted == "long" or (self.wanted == "auto" and len(known) == 3):
            return self._long()
        if self.wanted == "jester" or (self.options.user_column is None and self._starts_with_counts()):
            return self._wide(self._jester_header(), None, self.used[0])
        if self.wanted == "wide":
            return self._wide_with_ids()
        # A wide table may well have an item called "Score", but a narrow one with such a name is a long one.
        if known - {"user"} and (len(self.used) <= _NARROW or ("user" not in known and len(known) > 1)):
            return self._long()
        if self._has_wide_header(known):
            return self._wide_with_ids()
        if self._is_long_without_header():
            return self._long()
        raise self._unclear()

    def _unclear(self) -> UserError:
        return UserError(
            f"Cannot tell the layout of {self.table.name}, which starts with: {shown(self.first)}. "
            f"For a rating a row, {NAME_THE_COLUMNS}. For a user a row, set data.layout=wide, with data.header=false "
            "if no row names the items and data.user_column=0 if no column names the users."
        )

    def _too_narrow(self) -> UserError:
        return UserError(
            f"{self.table.name} has {len(self.used)} of the 3 columns user, item and rating: {shown(self.first)}. "
            "Check the file, or set data.delimiter."
        )

    def _roles_in(self, cells: list[str]) -> set[str]:
        return {
            role for role, name in self.chosen.items() if headers.find(cells, role, name) and not _is_position(name)
        }

    def _without_titles(self) -> list[Row]:
        """From the header on, or else from the first row that is long enough to hold ratings."""
        head = self.table.head
        if self.table.has_names:
            return head
        if self.options.header is not False:
            for index, row in enumerate(headers.candidates(self.table)):
                if len(self._roles_in(row.cells)) == 3:
                    return head[index:]
        margin = min(next(column for column, cell in enumerate(row.cells) if cell) for row in head)
        enough = min(margin + 3, max(_extent(row.cells) for row in head))
        bare = self.wanted == "wide" and self.options.header is False

        def is_title(row: Row) -> bool:
            if row.cells[0].split(" ")[0] == "#":
                return True
            numbers = [cell_number(cell) is not None for cell in row.cells if cell]
            if (bare and any(numbers)) or (len(numbers) > 1 and all(numbers)):
                return False
            return _extent(row.cells) < enough or _is_prose(row.cells, head)

        return list(dropwhile(is_title, head)) or head

    def _is_value(self, cell: str) -> bool:
        return cell.lower() in self.blanks or cell_number(cell) is not None

    def _cells(self, column: int, skip: int = 1) -> list[str]:
        return [row.cells[column] for row in self.rows[skip:]]

    def _has_header(self, guess: bool) -> bool:
        return self.table.has_names or (guess if self.options.header is None else self.options.header)

    def _has_generated_names(self, columns: list[int]) -> bool:
        """0, 1, 2 from pandas, or V1, V2, V3 from R."""
        names = [self.first[column] for column in columns]
        return any(
            names == [f"{prefix}{number + start}" for number in range(len(names))]
            for prefix, start in (("", 0), ("V", 1), ("X", 1))
        )

    def _could_be_ratings(self, column: int) -> bool:
        cells = self._cells(column, skip=0)
        return sum(self._is_value(cell) and (cell_number(cell) or 0) < TIMESTAMP for cell in cells) > len(cells) / 2

    def _is_long_without_header(self) -> bool:
        if sum(self._could_be_ratings(column) for column in self.used[3:]) > 1:
            return False
        ids = [cell for column in self.used[:2] for cell in self._cells(column, skip=0)]
        return _could_be_ids(ids) and not self._has_header(not self._is_value(self.first[self.used[2]]))

    def _long(self) -> Long:
        by_position = self.used[:3]
        rating = self.chosen["rating"]
        probe = int(rating) - 1 if rating and _is_position(rating) and int(rating) <= len(self.first) else self.used[2]
        header = self._has_header(len(self._roles_in(self.first)) > 1 or not self._is_value(self.first[probe]))
        if not header and self.options.header is None and self._has_generated_names(self.used):
            raise UserError(
                f"The first row of {self.table.name} ({shown(self.first)}) could be a header or a rating. "
                "Set data.header=false, or data.header=true data.layout=long."
            )
        names = self.first if header else [""] * len(self.first)
        found = [headers.column_of(self.table, names, role, name) for role, name in self.chosen.items()]
        if header:
            self._check_header_covers_rows()
            by_position = [column for column in self.used if not is_unnamed(names[column])]
        spare = [column for column in by_position if column not in found]
        unknown = [role for role, column in zip(_ROLES, found, strict=True) if column is None]
        if unknown and header and not (self.options.layout == "long" and len(unknown) in (3, len(spare))):
            raise UserError(
                f"{self.table.name} has no {unknown[0]} column under a usual name; its header is: {shown(names)}. "
                f"Set data.{unknown[0]}_column to a name or position, or data.layout=wide if each row is a user."
            )
        if len(spare) < len(unknown):
            raise self._too_narrow()
        columns = [spare.pop(0) if column is None else column for column in found]
        if len(set(columns)) < 3:
            raise UserError(f"User, item and rating must be three columns of {self.table.name}: {NAME_THE_COLUMNS}.")
        note = None
        if unknown and not (self.options.layout == "long" and self.options.header is False):
            user, item, value = (column + 1 for column in columns)
            note = f"Columns {user}, {item} and {value} were read as user, item and rating."
            note += "" if header else " There is no header."
        elif header and len(by_position) > 3 and not all(self.chosen.values()):
            note = f"User, item and rating were read from the columns {shown([names[column] for column in columns])}."
        if not header and self.options.rating_column is None:
            self._check_no_split_decimals(columns[2])
        return Long(self.rows[0].number, header, note, columns, bool(unknown) and self.options.layout == "auto")

    def _check_header_covers_rows(self) -> None:
        width = _extent(self.first)
        for row in self.rows:
            if _extent(row.cells) > width and self.table.delimiter:
                raise uneven_row(self.table, row.number, _extent(row.cells), width)

    def _check_no_split_decimals(self, rating: int) -> None:
        """Without a header, `u1,j1,3,5` could be a rating of 3.5."""
        if self.table.delimiter != "," or self.used[-1] != rating + 1:
            return
        tails = [cell for cell in self._cells(rating + 1, skip=0) if cell]
        if all(cell.isdecimal() and len(cell) <= 2 for cell in tails):
            raise UserError(
                f"In {self.table.name} ({shown(self.first)}), column {rating + 2} could hold the rating or its "
                "decimals. Set data.rating_column to a position, or save the file with decimal points."
            )

    def _counts(self, column: int, others: list[int], rows: list[Row]) -> bool:
        """Whether the column says how many of the others each row has rated."""
        hits, gaps = [], []
        for row in rows:
            cells = [row.cells[other] for other in others]
            unrated = sum(cell.lower() in self.blanks or cell_number(cell) == JESTER_MISSING for cell in cells)
            hits.append(cell_number(row.cells[column]) == len(cells) - unrated)
            gaps += [hits[-1]] * (unrated > 0)
        if not hits or sum(hits) < 0.8 * len(hits) or sum(gaps) < 0.8 * len(gaps):
            return False
        return len(others) >= _NARROW or len(gaps) >= (1 if all(hits) else 2)

    def _starts_with_counts(self) -> bool:
        corner = self.first[self.used[0]]
        if headers.matching([corner], "user") or is_unnamed(corner):
            return False
        rows = self.rows[self._jester_header() :]
        return plain(corner) in _COUNT_NAMES or self._counts(self.used[0], self.used[1:], rows)

    def _jester_header(self) -> bool:
        return self._has_header(not self._is_value(self.first[self.used[0]]) or self._has_generated_names(self.used))

    def _has_wide_header(self, known: set[str]) -> bool:
        if self.options.header is False and not self.table.has_names:
            return False
        if "user" in known:
            return True
        corner, ids = self.first[self.used[0]], self._cells(self.used[0])
        if headers.matching([corner], "item"):
            raise UserError(
                f"Each row of {self.table.name} is an item ({corner}). Transpose it, so that each is a user."
            )
        if not _could_be_ids(ids):
            return False
        if is_unnamed(corner) or plain(corner) in ("id", "index", "name"):
            return not (all(map(str.isdecimal, ids)) and self._could_be_long_after_row_numbers())
        names = [self.first[column] for column in self.used[1:]]
        # A corner like j1, beside j2, is an item: there is no column of users.
        if len(set(ids)) < len(ids) or corner.rstrip(digits) == names[0].rstrip(digits):
            return False
        values = [cell for column in self.used[1:] for cell in self._cells(column)]
        if sum(map(self._is_value, values)) < 0.9 * len(values):
            return False
        if self._has_header(not any(map(self._is_value, names))):
            return True
        # Numbers are item ids only if they are distinct and go beyond the ratings.
        top = max((cell_number(cell) or 0 for cell in values), default=0)
        are_ids = all(map(str.isdecimal, names)) and len(set(names)) == len(names) >= _NARROW
        return are_ids and max(map(int, names)) > top and not self._is_value(corner)

    def _could_be_long_after_row_numbers(self) -> bool:
        if not 3 < len(self.used) <= _NARROW:
            return False
        users, items = (self._cells(column) for column in self.used[1:3])
        distinct = len(set(zip(users, items, strict=True))) > 0.9 * len(users)
        return distinct and _could_be_ids(users + items) and not self.blanks.intersection(map(str.lower, users + items))

    def _wide_with_ids(self) -> Wide:
        header = self._has_header(True)
        user = None
        if self.options.user_column != "0":
            names = self.first if header else [""] * len(self.first)
            user = headers.column_of(self.table, names, "user", self.options.user_column)
            user = self.used[0] if user is None else user
        rest = [column for column in self.used if column != user and (not header or not is_unnamed(self.first[column]))]
        for column in rest[:1] + rest[-1:]:
            others = [other for other in rest if other != column]
            by_name = header and plain(self.first[column]) in _COUNT_NAMES
            rows = self.rows[header:]
            if by_name or ((len(rows) >= 5 or self._has_generated_names(rest)) and self._counts(column, others, rows)):
                numbered = user is not None and is_unnamed(self.first[user]) and _are_row_numbers(self._cells(user))
                return self._wide(header, None if numbered else user, column)
        return self._wide(header, user, None)

    def _wide(self, header: bool, user: int | None, count: int | None) -> Wide:
        if self.wanted == "jester" and header and is_unnamed(self.first[self.used[0]]):
            count = self.used[1]
        # Before the ids or the counts, a column with no name holds row numbers.
        keys = [column for column in (user, count) if column is not None]
        left = min(keys, default=self.used[0])
        columns = [
            column
            for column in range(self.table.width)
            if column not in keys and (column >= left or (header and not is_unnamed(self.first[column])))
        ]
        ignored = [column for column in columns if header and plain(self.first[column]) in _OTHER_NAMES]
        columns = [column for column in columns if column not in ignored]
        if not header or (count is not None and self._has_generated_names([count, *columns])):
            names = [f"j{number + 1}" for number in range(len(columns))]
        else:
            names = self.table.as_typed(["" if is_unnamed(self.first[i]) else self.first[i] for i in columns])
        note = "Each row was read as a user and each column as an item."
        if count is not None:
            note += f" Column {count + 1} counts the ratings, and {JESTER_MISSING} means not rated, as in Jester."
        if ignored:
            note += f" Left out: {shown([self.first[column] for column in ignored])}."
        items = dict(zip(columns, names, strict=True))
        return Wide(self.rows[0].number, header, None if self.wanted == "jester" else note, user, count, items)


def _is_position(name: str | None) -> bool:
    return name is not None and name.isdecimal()


def _could_be_ids(cells: list[str]) -> bool:
    return all((cell_number(cell) or 0.0).is_integer() or not set(cell) & set(".,") for cell in cells)


def _extent(cells: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(cells) if cell), default=0)


def _is_prose(cells: list[str], head: list[Row]) -> bool:
    """A title that its spaces or commas cut into cells, though not into as many as the table has."""
    widths = {_extent(row.cells) for row in head[-5:]}
    wordy = sum(cell.rstrip(":.,").replace(" ", "").isalpha() for cell in cells) >= 2
    in_table = not cells[0] or headers.matching(cells[:2], "user") or any(map(cell_number, cells[2:3]))
    return wordy and not in_table and len(widths) == 1 and _extent(cells) < min(widths) - 1


def _are_row_numbers(cells: list[str]) -> bool:
    return any(cells == [str(number + start) for number in range(len(cells))] for start in (0, 1))
