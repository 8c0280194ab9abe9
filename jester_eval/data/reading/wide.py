"""The wide layouts, which have a row for each user or for each item. In Jester's, a count replaces the id."""

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids
from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers, limits
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import labels
from jester_eval.data.reading.head import JESTER_MISSING, Head
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.skipping import skip_unusable
from jester_eval.data.reading.summaries import summaries
from jester_eval.data.reading.tables import extent
from jester_eval.data.reading.time_columns import time_columns
from jester_eval.data.reading.times import read_times

_TIME_NAMES = ("timestamp", "date", "datetime")
_SWAPS = {"wide": "wide_items", "wide_items": "wide"}


def wide_cells(head: Head, layout: str) -> Cells:
    """Read each filled cell of a wide table as a rating."""
    table, options, corner = head.table, head.options, head.used[0]
    row_kind, column_kind = ("item", "user") if layout == "wide_items" else ("user", "item")
    if options.time_column == "0":
        raise UserError(
            f"The rows of {table.name} are {row_kind}s, so their order is no time. Remove data.time_column."
        )
    is_named = head.is_word[0, corner] or not head.first[corner] or head.has_generated_names(head.used)
    names, start = head.names_and_start(layout != "jester" or is_named)
    key, count = _key_and_count(head, names, layout, row_kind)
    stamps = [column for column, name in enumerate(names) if plain(name) in _TIME_NAMES]
    dated = time_columns(head, names, start, stamps) if stamps or options.time_column else {}
    stamps = sorted({*stamps, *dated.values()})
    columns = _rating_columns(head, names, [column for column in (key, count) if column is not None], stamps)
    table.require_even(start, 0, len(names) if key is None else max(map(extent, head.cells)))
    limits.require_size(table.n_rows, 20 * len(columns), table.name)
    markers = options.markers + ([] if count is None else [str(JESTER_MISSING)])
    matrix = table.numbers(columns, start, markers, yes_and_no=options.implicit).reshape(len(columns), -1).T

    if key is None:
        present = (~np.isnan(matrix)).sum(axis=1) > 0 if count is None else table.ids(count, start) != ""
        row_ids = _numbered(row_kind, present)
    else:
        row_ids = np.array(table.ids(key, start), dtype=object)
    column_ids = np.array(table.unguarded(["" if is_unnamed(names[c]) else names[c] for c in columns]), dtype=object)
    if start == head.top or (count is not None and head.has_generated_names([count, *columns])):
        column_ids = _numbered(column_kind, np.ones(len(columns), dtype=bool))
    notes = [] if count is None else _count_notes(head, count, start, matrix)
    notes += _leave_out_remarks_and_summaries(head, matrix, row_ids, column_ids)
    notes += [f"Column {names[column] or column + 1} holds times." for column in stamps]

    rows, positions = np.nonzero(np.ascontiguousarray(~np.isnan(matrix)))
    ids = {row_kind: labels(row_ids, rows), column_kind: labels(column_ids, positions)}
    frame = pd.DataFrame(ids | {"rating": matrix[rows, positions], "row": start + rows}, copy=False)
    cells = Cells([table], frame, lambda cell: table.text(columns[positions[cell]], start + rows[cell]), layout, names)
    if options.layout != "jester":
        taken = f"The rows were read as {cells.described(row_kind)} and the columns as {cells.described(column_kind)}."
        cells.notes.append(taken + (f" data.layout={_SWAPS[layout]} swaps them." if layout in _SWAPS else ""))
    cells.notes += notes
    is_nameless = (frame[column_kind].array == "") & np.isfinite(cells.values)
    cells.refuse(is_nameless, f"a value with no {column_kind} id", "Name that column in the header, or delete it.")
    skip_unusable(cells, options)
    if dated:
        read_times(cells, head, dated, start)
    else:
        cells.why_undated = f"{table.name} has a row for each {row_kind}, and no times. Use a table in the long layout."
    return cells


def _rating_columns(head: Head, names: list[str], leading: list[int], stamps: list[int]) -> list[int]:
    """Return the columns of ratings: all but the times, and the `leading` ones, which hold the ids or the counts."""
    # To the left of the ids or the counts, a column with no name holds row numbers.
    left = min(leading, default=head.used[0])
    columns = [column for column, name in enumerate(names) if column >= left or not is_unnamed(name)]
    columns = [column for column in columns if column not in (*leading, *stamps)]
    if not columns:
        raise UserError(f"{head.table.name} has no column beside the ids. Check the file, or set data.delimiter.")
    return columns


def _key_and_count(head: Head, names: list[str], layout: str, kind: str) -> tuple[int | None, int | None]:
    """Return the column of the rows' ids, and the one that counts their ratings. Either may be None."""
    named = [column for column in head.used if not (any(names) and is_unnamed(names[column]))]
    if layout == "jester":
        return None, (named or head.used)[0]
    key, chosen = None, head.chosen[kind] or head.options.user_column
    if chosen != "0" and (key := headers.column_of(head.table, names, kind, chosen)) is None:
        key = head.used[0]
    rest = [column for column in named if column != key]
    for column in rest[:1] + rest[-1:] if head.options.summaries != "keep" else ():
        if head.counts_ratings(column, [other for other in rest if other != column], fewest_rows=5):
            return key, column
    return key, None


def _numbered(kind: str, present: Bools) -> Ids:
    """Make up the ids u1, u2, ... or j1, j2, ... for the lines that are `present`. The others get an empty id."""
    prefix = "u" if kind == "user" else "j"
    return np.where(present, [f"{prefix}{number}" for number in present.cumsum()], "").astype(object)


def _count_notes(head: Head, column: int, start: int, matrix: Floats) -> list[str]:
    """Return notes on Jester's column of counts, and on the rows that disagree with it."""
    notes = [f"Column {column + 1} counts the ratings, and {JESTER_MISSING} means not rated, as in Jester."]
    notes = notes if head.options.layout != "jester" else []
    stated, found = np.nan_to_num(head.table.numbers([column], start, []), posinf=0), (~np.isnan(matrix)).sum(axis=1)
    if len(wrong := np.flatnonzero(stated != found)):
        notes.append(
            f"In {len(wrong):,} rows the count differs from the ratings found; the first is "
            f"{head.table.place(start + wrong[0])}, with {found[wrong[0]]} and not {stated[wrong[0]]:g}."
        )
    return notes


def _leave_out_remarks_and_summaries(head: Head, matrix: Floats, row_ids: Ids, column_ids: Ids) -> list[str]:
    """Empty the columns of text and the summary rows and columns, in place, and return a note on each."""
    notes, rated = [], np.isfinite(matrix).any(axis=0)
    remarks = [column for column in np.flatnonzero(~rated) if np.isinf(matrix[:, column]).sum() > 2]
    if 0 < 2 * len(remarks) <= rated.sum():
        notes.append(f"Left out the columns that hold only text: {shown([*column_ids[remarks]])}.")
        matrix[:, remarks], column_ids[remarks] = np.nan, ""
    for kind, lines, ids in (("column", matrix.T, column_ids), ("row", matrix, row_ids)):
        for line in summaries(lines, ids, kind, head.table.name, head.options):
            notes.append(f"Left out the {kind} {ids[line]!r}, which sums up the others.")
            lines[line], ids[line] = np.nan, ""
    return notes
