"""The long layout: a rating a row."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells, described
from jester_eval.data.reading.columns import cell_text
from jester_eval.data.reading.headers import is_unnamed, shown
from jester_eval.data.reading.layouts import NAME_THE_COLUMNS, Head
from jester_eval.data.reading.times import looks_like_times, read_times, time_column


def long_cells(head: Head) -> Cells:
    table, options = head.table, head.options
    header = _has_header(head)
    names, start = head.first if header else [""] * table.width, head.top + header
    columns, by_position = _columns(head, names, header)
    user, item, rating = columns["user"], columns["item"], columns.get("rating")
    widest = head.rows[0].extent if header else max(row.extent for row in head.rows)
    table.require_even(start, max(columns.values()) + 1, widest)
    with ThreadPoolExecutor() as pool:  # Arrow lets other threads run.
        ids = pool.map(table.ids, (user, item), (start, start))
        values = None if rating is None else table.numbers([rating], start, options.markers)
        users, items = ids
    if values is None:
        values = np.where(users.is_empty() & items.is_empty(), np.nan, 1.0)
    cells = Cells(table.name, users, items, values, lambda cell: table.place(start + cell))
    if rating is not None and (bad := np.isinf(values)).any():
        cells.first_non_number = cell_text(table.cells(rating, start)[bad.argmax()].as_py())

    if options.implicit and rating is not None:
        are_counts = options.rating_column or headers.matching([names[rating]], "count") or not header
        if not are_counts:
            values[np.isfinite(values) & (values > 0)] = 1
        use = "was summed as counts" if are_counts else "holds ratings, and each above 0 counts once"
        cells.notes.append(f"Column {names[rating] or rating + 1} {use}. data.rating_column=0 counts every row once.")
    cells.notes[:0] = _notes_on_columns(head, cells, names, columns, by_position)
    if unrated := np.count_nonzero(np.isnan(values) & ~users.is_empty()):
        cells.notes.append(f"Skipped {unrated:,} rows that hold no rating.")

    spare = [column for column in head.used if column not in columns.values()]
    if (time := time_column(head, names, spare)) is not None:
        cells.times, cells.why_undated = read_times(head, time, start, np.isfinite(values))
        if cells.times is not None and not options.time_column:
            cells.notes.append(f"Column {names[time] or time + 1} was read as the times.")
    return cells


def _notes_on_columns(
    head: Head, cells: Cells, names: list[str], columns: dict[str, int], by_position: set[str]
) -> list[str]:
    notes, user, item = [], columns["user"] + 1, columns["item"] + 1
    if {"user", "item"} & by_position:
        rows, users = np.count_nonzero(~cells.users.is_empty()), len(set(cells.users.names) - {""})
        guessed = head.options.layout == "auto" and len(head.used) > 2 and not any(head.chosen.values())
        if guessed and rows > 1 and users in (1, rows):
            raise UserError(
                f"{cells.name} has no header, and its first column never repeats or never changes, so it may hold a "
                f"user a row or start with row numbers. Set data.layout=wide, or {NAME_THE_COLUMNS}."
            )
        if head.options.implicit and head.options.header is None and not any(names) and rows > 2:
            _require_no_header(head, cells)
        notes.append(
            f"Column {user} was read as users {described(cells.users)} and column {item} as items "
            f"{described(cells.items)}. data.user_column={item} data.item_column={user} swaps them."
        )
    elif sum(not is_unnamed(name) for name in names) > 3 and not all(head.chosen.values()):
        notes.append(f"The ids and values were read from the columns {shown([names[c] for c in columns.values()])}.")
    if "rating" in by_position and not head.options.implicit:
        notes.append(
            f"Column {columns['rating'] + 1} was read as the ratings.{'' if any(names) else ' There is no header.'}"
        )
    return notes


def _require_no_header(head: Head, cells: Cells) -> None:
    """Two words that never come again may be unusual names of the columns."""
    if all(
        not re.search(r"\d", ids[0]) and (ids.codes == ids.codes[0]).sum() == 1 for ids in (cells.users, cells.items)
    ):
        raise _header_or_rating(head)


def _header_or_rating(head: Head) -> UserError:
    return UserError(
        f"The first row of {head.table.name} ({shown(head.first)}) could be a header or a rating. "
        "Set data.header=false, or data.header=true data.layout=long."
    )


def _has_header(head: Head) -> bool:
    rating = head.chosen["rating"] or ""
    if len(head.needed) == 2:  # With no column of ratings to tell by, a header has words over ids that have digits.
        digits = [[any(map(str.isdigit, cell)) for cell in head.cells(column, 0)] for column in head.used[:3]]
        return head.has_header(bool(head.known) or any(not first and rest and all(rest) for first, *rest in digits))
    probe = int(rating) - 1 if rating.isdecimal() and 0 < int(rating) <= head.table.width else head.used[2]
    header = head.has_header(len(head.known) > 1 or not head.is_value(head.first[probe]))
    if not header and head.options.header is None and head.has_generated_names(head.used):
        raise _header_or_rating(head)
    return header


def _columns(head: Head, names: list[str], header: bool) -> tuple[dict[str, int], set[str]]:
    """The column of each role, and the roles that were given one by position alone."""
    table, options = head.table, head.options
    found = {role: headers.column_of(table, names, role, head.chosen[role]) for role in ("user", "item")}
    if not options.implicit:
        found["rating"] = headers.column_of(table, names, "rating", options.rating_column)
    elif options.rating_column != "0":
        kind = "count" if headers.matching(names, "count") else "rating"
        counts = headers.column_of(table, names, kind, options.rating_column)
        third = head.cells(head.used[2], 0) if len(head.used) > 2 and not header else []
        is_time = not third or looks_like_times(third) or options.time_column == str(head.used[2] + 1)
        if counts is not None or (not is_time and head.is_value(third[0])):
            found["rating"] = counts
    spare = [
        column for column in head.used if column not in found.values() and not (header and is_unnamed(names[column]))
    ]
    unknown = [role for role, column in found.items() if column is None]
    declared = options.layout == "long" and len(unknown) in (len(found), len(spare))
    if unknown and header and not declared:
        remedy = f"Set data.{unknown[0]}_column to a name or position"
        if unknown == ["rating"]:
            remedy += ", or data.feedback=implicit if the rows are clicks, purchases or plays"
        elif not head.users_repeat():
            kind = "item" if "item" in head.known else "user"
            remedy += f", or data.layout=wide{'_items' * (kind == 'item')} if there is one row for each {kind}"
        raise UserError(
            f"{table.name} has no {unknown[0]} column under a usual name; its header is: {shown(names)}. {remedy}."
        )
    if len(spare) < len(unknown):
        raise head.too_narrow()
    columns = {role: spare.pop(0) if column is None else column for role, column in found.items()}
    if len(set(columns.values())) < len(columns):
        raise UserError(f"User, item and rating must be three columns of {table.name}: {NAME_THE_COLUMNS}.")
    if "rating" in unknown and not header and table.delimiter == "," and head.used[-1] == columns["rating"] + 1:
        tails = filter(None, head.cells(head.used[-1], skip=0))
        if not options.time_column and all(cell.isdecimal() and len(cell) <= 2 for cell in tails):
            raise UserError(  # u1,j1,3,5 could be a rating of 3.5.
                f"In {table.name} ({shown(head.first)}), column {head.used[-1] + 1} could hold the rating or its "
                "decimals. Set data.rating_column to a position, or save the file with decimal points."
            )
    return columns, set(unknown)
