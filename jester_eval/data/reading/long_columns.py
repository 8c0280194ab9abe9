"""Deciding which columns of a long table hold the users, the items, the values and the times."""

import re
from dataclasses import dataclass

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import is_unnamed, shown
from jester_eval.data.reading.layouts import NAME_THE_COLUMNS, too_narrow
from jester_eval.data.reading.remedies import switch_to_implicit
from jester_eval.data.reading.time_columns import looks_like_times


@dataclass(frozen=True)
class LongColumns:
    """The columns of a long table, counted from 0."""

    user: int
    item: int
    value: int | None
    """The ratings, or the amounts of interactions. It is None where each row is one interaction."""
    by_position: set[str]
    """The roles, of user, item and rating, that no name or setting gave a column."""

    @property
    def taken(self) -> list[int]:
        """The columns that have a role."""
        return [column for column in (self.user, self.item, self.value) if column is not None]


def find_columns(head: Head, names: list[str]) -> LongColumns:
    """Give each role the column that a setting or a usual name points to, or else the first that is free."""
    named = _named_columns(head, names)
    missing = [role for role, column in named.items() if column is None]
    free = [column for column in head.used if column not in named.values()]
    if any(names):
        free = [column for column in free if not is_unnamed(names[column])]
        # Under a header, position decides only if the user declared the layout and no other reading is left.
        if missing and not (head.options.layout == "long" and len(missing) in (len(named), len(free))):
            raise _no_usual_name(head, names, missing, free)
    if len(free) < len(missing):
        raise too_narrow(head)
    columns = {role: free.pop(0) if column is None else column for role, column in named.items()}
    if len(set(columns.values())) < len(columns):
        raise UserError(f"User, item and rating must be three columns of {head.table.name}: {NAME_THE_COLUMNS}.")
    _require_no_dates_as_ids(head, {kind: columns[kind] for kind in ("user", "item") if kind in missing})
    if "rating" in missing and not any(names):
        _require_whole_ratings(head, free)
    return LongColumns(columns["user"], columns["item"], columns.get("rating"), set(missing))


def _named_columns(head: Head, names: list[str]) -> dict[str, int | None]:
    """Return the column of each role that the table must have, or None where no name or setting gives one."""
    table, options = head.table, head.options
    named = {role: headers.column_of(table, names, role, head.chosen[role]) for role in ("user", "item")}
    if not options.implicit:
        return named | {"rating": headers.column_of(table, names, "rating", options.rating_column)}
    if options.rating_column == "0":
        return named
    role = "count" if headers.find(names, "count") else "rating"
    amounts = headers.column_of(table, names, role, options.rating_column)
    if amounts is None:
        has_amounts = not any(names) and _next_column_holds_amounts(head, list(named.values()))
    else:  # A column named `clicked` may hold words, which make it an outcome to ask about.
        has_amounts = bool(options.rating_column) or head.has_numbers(amounts)
    return named | {"rating": amounts} if has_amounts else named


def _next_column_holds_amounts(head: Head, id_columns: list[int | None]) -> bool:
    """Whether the first column beside the ids holds numbers that are no times, in a table with no header."""
    others = [column for column in head.used if column not in id_columns][id_columns.count(None) :]
    if not others or head.options.time_column == str(others[0] + 1):
        return False
    return not head.is_word[0, others[0]] and not looks_like_times(head, others[0])


def _no_usual_name(head: Head, names: list[str], missing: list[str], free: list[int]) -> UserError:
    """Return the error for a table in which no column has a usual name for a role that it needs."""
    role = missing[0]
    remedy = f"Set data.{role}_column to a name or position"
    if missing == ["rating"]:
        remedy += f". If the rows are clicks, purchases or plays, {switch_to_implicit(head.options)}"
    elif not head.repeated_user and not head.is_word[1:, free[1:]].any():
        layout, kind = ("wide_items", "item") if "item" in head.named_roles else ("wide", "user")
        remedy += f", or data.layout={layout} if there is one row for each {kind}"
    return UserError(
        f"{head.table.name} has no {role} column under a usual name; its header is: {shown(names)}. {remedy}."
    )


def _require_no_dates_as_ids(head: Head, columns: dict[str, int]) -> None:
    """Refuse to take a column of dates for the users or the items, merely because of its position."""
    for kind, column in columns.items():
        if all(re.match(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}", cell) for cell in head.cells[-5:, column]):
            raise UserError(
                f"Column {column + 1} of {head.table.name} holds dates, so it is not taken for the {kind}s. Its first "
                f"row is: {shown(head.first)}. Set data.user_column and data.item_column to positions."
            )


def _require_whole_ratings(head: Head, free: list[int]) -> None:
    """Refuse rows such as `u1,j1,3,5`, where a decimal comma may have cut the rating 3.5 in two."""
    if head.table.delimiter != "," or len(free) != 1 or head.options.time_column not in (None, "0"):
        return
    if all(re.fullmatch(r"\d?\d?", cell) for cell in head.cells[:, free[0]]):
        raise UserError(
            f"In {head.table.name} ({shown(head.first)}), column {free[0] + 1} could hold the rating or its "
            "decimals. Set data.rating_column to a position, or save the file with decimal points."
        )
