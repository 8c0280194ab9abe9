"""The long layout, in which each row is one rating or one interaction."""

import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import is_unnamed, shown
from jester_eval.data.reading.long_columns import LongColumns, find_columns
from jester_eval.data.reading.outcomes import ask_about_outcomes
from jester_eval.data.reading.skipping import filtered_columns, keep_listed_rows, skip_unusable
from jester_eval.data.reading.time_columns import time_columns, why_no_times
from jester_eval.data.reading.times import read_times


def long_cells(head: Head, training: Cells | None = None) -> Cells:
    """Read the rows of a long table. For a test file, `training` is what its training file gave."""
    table, options = head.table, head.options
    names, start = _names_and_start(head, training)
    columns = find_columns(head, names)
    table.require_even(start, max(columns.taken) + 1, table.width(head.top) if start > head.top else len(names))
    cells = _read_rows(head, columns, names, start)
    if not any(names) and options.header is None and training is None:
        _require_no_header(head, cells)
    _note_positions(cells, columns)

    spare = [column for column in head.used if column not in columns.taken]
    dated = time_columns(head, names, start, spare)
    spare = [column for column in spare if column not in dated.values()]
    filters = filtered_columns(names, options)
    amounts = _read_amounts(cells, head, columns, filters.values()) if options.implicit else None
    spare = [column for column in spare if column != amounts]
    if options.implicit:
        ask_about_outcomes(cells, head, spare, filters.values(), amounts)
    keep_listed_rows(cells, options, filters)
    skip_unusable(cells, options)

    ignored = [column for column in spare if column not in filters.values()]
    if options.time_column == "0":
        cells.set_order(np.arange(len(cells.frame)), "The order of the rows was taken for the order in time.")
    elif dated:
        read_times(cells, head, dated, start)
    else:
        cells.why_undated = why_no_times(head, names, ignored)
    _note_ignored(cells, head, columns, ignored)
    return cells


def _names_and_start(head: Head, training: Cells | None) -> tuple[list[str], int]:
    """Return the columns' names and the first row of data. A test file with no header borrows its training file's."""
    if training is None:
        return head.names_and_start(_starts_with_names(head))
    borrowed = [name for name in training.header if not is_unnamed(name)]
    names, start = head.names_and_start(_starts_with_names(head) or (borrowed and set(borrowed) <= set(head.first)))
    if start == head.top:
        for column, name in zip(head.used, borrowed, strict=False):
            names[column] = name
    return names, start


def _starts_with_names(head: Head) -> bool:
    if head.options.implicit:
        return bool(head.named_roles)
    chosen = head.chosen["rating"] or ""
    rating = int(chosen) - 1 if chosen.isdecimal() and 0 < int(chosen) <= len(head.first) else head.used[2]
    return len(head.named_roles) > 1 or head.is_word[0, rating]


def _read_rows(head: Head, columns: LongColumns, names: list[str], start: int) -> Cells:
    """Return a cell for each row that is not blank."""
    table, value = head.table, columns.value
    with ThreadPoolExecutor() as pool:  # Arrow lets other threads run, so the columns are read side by side.
        ids = pool.map(table.ids, (columns.user, columns.item), (start, start))
        values = None if value is None else table.numbers([value], start, head.options.markers, head.options.implicit)
        users, items = ids
    is_blank = (users == "") & (items == "")
    if values is None:
        values = np.ones(len(users))
    else:
        is_blank &= np.isnan(values)
    rows = np.arange(start, start + len(values), dtype=np.int32)
    frame = pd.DataFrame({"user": users, "item": items, "rating": values, "row": rows}, copy=False)
    cells = Cells([table], frame, lambda cell: table.text(value or 0, start + cell), header=names)
    cells.drop(is_blank)
    return cells


def _require_no_header(head: Head, cells: Cells) -> None:
    """Refuse a first row that may be a header with unusual names, such as two words that never come again."""
    users, items = cells.frame["user"].array, cells.frame["item"].array
    is_lone = head.options.implicit and len(users) > 2 and users[0] not in users[1:] and items[0] not in items[1:]
    has_word = is_lone and not (re.search(r"\d", users[0]) and re.search(r"\d", items[0]))
    if has_word or head.has_generated_names(head.used):
        raise UserError(
            f"The first row of {head.table.name} ({shown(head.first)}) could be a header or data. "
            "Set data.header=false, or data.header=true data.layout=long."
        )


def _read_amounts(cells: Cells, head: Head, columns: LongColumns, filtered: Collection[int]) -> int | None:
    """Turn the values into amounts of interaction, and return the column that they come from, if there is one."""
    names, column, values = cells.header, columns.value, cells.values
    if column is None:
        # Each row counts once, as with data.rating_column=0, but a return is still no purchase.
        found = headers.find(names, "count") or headers.find(names, "amount")
        found = [one for one in found if one not in filtered and head.has_numbers(one)]
        if len(found) != 1:
            return None
        texts = cells.texts(found[0])
        amounts = text_numbers(list(texts.categories), head.options.markers, yes_and_no=True)[texts.codes]
        cells.frame = cells.frame.assign(rating=np.where(amounts <= 0, 0.0, 1.0))
        return found[0]
    note = f"Column {names[column] or column + 1} was summed as amounts."
    if names[column] and not head.options.rating_column and not headers.find([names[column]], "count"):
        note = f"Column {names[column]} holds ratings, and each above 0 counts as one interaction."
        cells.frame = cells.frame.assign(rating=np.where(np.isfinite(values) & (values > 0), 1.0, values))
    elif (values > 1).any() and (names[column] or not (values <= 0).any()):
        note += " With data.rating_column=0, each row counts once."
    cells.notes.append(note)
    return column


def _note_positions(cells: Cells, columns: LongColumns) -> None:
    user, item = columns.user + 1, columns.item + 1
    if {"user", "item"} & columns.by_position:
        cells.notes.append(
            f"Column {user} was read as {cells.described('user')} and column {item} as {cells.described('item')}. "
            f"data.user_column={item} data.item_column={user} swaps them."
        )


def _note_ignored(cells: Cells, head: Head, columns: LongColumns, ignored: list[int]) -> None:
    """Say which columns were read, where there was a choice, and name each that was not."""
    names = [name or f"column {column + 1}" for column, name in enumerate(cells.header)]
    if "rating" in columns.by_position and not head.options.implicit:
        cells.notes.append(f"Column {columns.taken[2] + 1} was read as the ratings.")
    if head.has_row_numbers() and any(cells.header):
        ignored = [column for column in ignored if column != head.used[0]]
    if ignored:
        read, unread = (", ".join(shown([names[column]]) for column in part) for part in (columns.taken, ignored))
        cells.notes.append(f"The ids and values were read from {read}. Ignored: {unread}.")
