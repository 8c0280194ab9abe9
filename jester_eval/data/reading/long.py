"""The long layout: a rating a row."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import is_unnamed, shown
from jester_eval.data.reading.layouts import NAME_THE_COLUMNS, too_narrow
from jester_eval.data.reading.tables import extent
from jester_eval.data.reading.times import looks_like_times, read_times, time_columns


def long_cells(head: Head) -> Cells:
    table, options = head.table, head.options
    names, start = head.names_and_start(_starts_with_names(head))
    columns, by_position = _columns(head, names)
    user, item, rating = columns["user"], columns["item"], columns.get("rating")
    table.require_even(start, max(columns.values()) + 1, extent(names) or head.used[-1] + 1)
    with ThreadPoolExecutor() as pool:  # Arrow lets other threads run.
        ids = pool.map(table.ids, (user, item), (start, start))
        values = None if rating is None else table.numbers([rating], start, options.markers)
        users, items = ids
    values = np.where((users == "") & (items == ""), np.nan, 1.0) if values is None else values
    if not any(names) and options.header is None:
        _require_no_header(head, users, items)
    rows = np.arange(start, start + len(values), dtype=np.int32)
    frame = pd.DataFrame({"user": users, "item": items, "rating": values, "row": rows}, copy=False)
    cells = Cells([table], frame, lambda cell: table.text(columns["rating"], start + cell))

    if {"user", "item"} & by_position:
        cells.notes.append(
            f"Column {user + 1} was read as {cells.described('user')} and column {item + 1} as "
            f"{cells.described('item')}. data.user_column={item + 1} data.item_column={user + 1} swaps them."
        )
    elif sum(not is_unnamed(name) for name in names) > 3 and not all(head.chosen.values()):
        cells.notes.append(f"The ids and values were read from {shown([names[c] for c in columns.values()])}.")
    if options.implicit and rating is not None:
        use = "was summed as counts"
        if names[rating] and not options.rating_column and not headers.find([names[rating]], "count"):
            use = "holds ratings, and each above 0 counts once"
            frame.loc[np.isfinite(values) & (values > 0), "rating"] = 1
        cells.notes.append(f"Column {names[rating] or rating + 1} {use}. data.rating_column=0 counts every row once.")
    elif "rating" in by_position:
        cells.notes.append(f"Column {columns['rating'] + 1} was read as the ratings.")
    if dated := time_columns(head, names, [column for column in head.used if column not in columns.values()]):
        read_times(cells, head, dated, start, np.isfinite(values))
    cells.drop(np.isnan(values) & (users != ""), "Skipped {} rows that hold no rating.")
    return cells


def _starts_with_names(head: Head) -> bool:
    if head.options.implicit:
        return bool(head.known)
    chosen = head.chosen["rating"] or ""
    rating = int(chosen) - 1 if chosen.isdecimal() and 0 < int(chosen) <= len(head.first) else head.used[2]
    return len(head.known) > 1 or head.is_word[0, rating]


def _require_no_header(head: Head, users: pd.Categorical, items: pd.Categorical) -> None:
    """With no ratings to tell by, a word and another id that never come again may be unusual names of columns."""
    has_word = not re.search(r"\d", users[0]) or not re.search(r"\d", items[0])
    is_lone = head.options.implicit and len(users) > 2 and users[0] not in users[1:] and items[0] not in items[1:]
    if (has_word and is_lone) or head.has_generated_names(head.used):
        raise UserError(
            f"The first row of {head.table.name} ({shown(head.first)}) could be a header or a rating. "
            "Set data.header=false, or data.header=true data.layout=long."
        )


def _columns(head: Head, names: list[str]) -> tuple[dict[str, int], set[str]]:
    """The column of each role, and the roles that were given one by position alone."""
    table, options, header = head.table, head.options, any(names)
    found = {role: headers.column_of(table, names, role, head.chosen[role]) for role in ("user", "item")}
    if options.rating_column != "0" or not options.implicit:
        role = "count" if options.implicit and headers.find(names, "count") else "rating"
        found["rating"] = headers.column_of(table, names, role, options.rating_column)
        if options.implicit and found["rating"] is None and (header or not _has_counts(head)):
            del found["rating"]
    spare = [c for c in head.used if c not in found.values() and not (header and is_unnamed(names[c]))]
    unknown = [role for role, column in found.items() if column is None]
    if unknown and header and not (options.layout == "long" and len(unknown) in (len(found), len(spare))):
        remedy = f"Set data.{unknown[0]}_column to a name or position"
        if unknown == ["rating"]:
            remedy += ", or data.feedback=implicit if the rows are clicks, purchases or plays"
        elif not head.second_row:
            layout, kind = ("wide_items", "item") if "item" in head.known else ("wide", "user")
            remedy += f", or data.layout={layout} if there is one row for each {kind}"
        raise UserError(
            f"{table.name} has no {unknown[0]} column under a usual name; its header is: {shown(names)}. {remedy}."
        )
    if len(spare) < len(unknown):
        raise too_narrow(head)
    columns = {role: spare.pop(0) if column is None else column for role, column in found.items()}
    if len(set(columns.values())) < len(columns):
        raise UserError(f"User, item and rating must be three columns of {table.name}: {NAME_THE_COLUMNS}.")
    could_be_cut = "rating" in unknown and not header and table.delimiter == "," and not options.time_column
    if could_be_cut and len(spare) == 1 and all(re.fullmatch(r"\d?\d?", cell) for cell in head.cells[:, spare[0]]):
        raise UserError(  # u1,j1,3,5 could be a rating of 3.5.
            f"In {table.name} ({shown(head.first)}), column {spare[0] + 1} could hold the rating or its "
            "decimals. Set data.rating_column to a position, or save the file with decimal points."
        )
    return columns, set(unknown)


def _has_counts(head: Head) -> bool:
    """Whether a third column holds numbers that are no times."""
    third = [column for column in head.used[2:3] if head.options.time_column != str(column + 1)]
    return any(not head.is_word[0, column] and not looks_like_times(head, column) for column in third)
