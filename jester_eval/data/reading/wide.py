"""The wide layouts: a user a row, an item a row, and Jester's, where a count takes the place of the id."""

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers, limits
from jester_eval.data.reading.cells import Cells, described
from jester_eval.data.reading.columns import Labels, cell_text, labels
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.layouts import COUNT_NAMES, JESTER_MISSING, NAME_THE_COLUMNS, Head
from jester_eval.data.reading.summaries import summaries
from jester_eval.data.reading.times import read_times

_TIME_NAMES = ("timestamp", "date", "datetime")


def wide_cells(head: Head, layout: str) -> Cells:
    table, options = head.table, head.options
    down, across = ("item", "user") if layout == "wide_items" else ("user", "item")
    header = head.has_jester_header() if layout == "jester" else head.has_header(True)
    names, start = head.first if header else [""] * table.width, head.top + header
    key, count = _key_and_count(head, names, layout, down)
    time = headers.column_of(table, names, "time", options.time_column) if options.time_column else None
    dated = [column for column, name in enumerate(names) if column == time or plain(name) in _TIME_NAMES]
    # Before the ids or the counts, a column with no name holds row numbers.
    left = min((column for column in (key, count) if column is not None), default=head.used[0])
    columns = [
        c for c in range(table.width) if c not in (key, count, *dated) and (c >= left or not is_unnamed(names[c]))
    ]
    if not columns:
        raise UserError(f"{table.name} has no column of ratings. Check the file, or set data.delimiter.")
    table.require_even(start, 0, max(row.extent for row in head.rows) if key is not None else table.width)
    limits.require_room(20 * len(columns) * len(table.columns[0]), table.name)
    markers = options.markers + [str(JESTER_MISSING)] * (count is not None)
    matrix = table.numbers(columns, start, markers).reshape(len(columns), -1).T

    notes = [] if count is None else _count_notes(head, count, start, matrix)
    if key is None:
        present = (~np.isnan(matrix)).sum(axis=1) > 0 if count is None else ~table.ids(count, start).is_empty()
        row_ids = [_numbered(down, n) if there else "" for n, there in zip(present.cumsum(), present, strict=True)]
    else:
        keys = table.ids(key, start)
        _require_one_row_each(head, keys, start)
        row_ids = [keys.names[code] for code in keys.codes.tolist()]
    column_ids = table.unguarded(["" if is_unnamed(names[column]) else names[column] for column in columns])
    if not header or (count is not None and head.has_generated_names([count, *columns])):
        column_ids = [_numbered(across, number + 1) for number in range(len(columns))]

    notes += _leave_out_remarks_and_summaries(head, matrix, row_ids, column_ids)

    rows, positions = np.nonzero(~np.isnan(matrix))
    found = {down: labels(row_ids, rows), across: labels(column_ids, positions)}
    cells = Cells(
        table.name, found["user"], found["item"], matrix[rows, positions], lambda cell: table.place(start + rows[cell])
    )
    if (bad := np.isinf(cells.values)).any():
        cells.first_non_number = cell_text(
            table.cells(columns[positions[bad.argmax()]], start)[rows[bad.argmax()]].as_py()
        )
    if dated:
        time = dated[0] if time is None else time
        times, cells.why_undated = read_times(head, time, start, np.isfinite(matrix).sum(axis=1) > 0)
        cells.times = None if times is None else times[rows]
        notes.append(f"Taken for times, and not for {across}s: {shown([names[c] or str(c + 1) for c in dated])}.")
    if options.layout != "jester":
        swap = "" if layout == "jester" else f" data.layout={'wide_items' if down == 'user' else 'wide'} swaps them."
        rows_are, columns_are = (f"{kind}s {described(found[kind])}" for kind in (down, across))
        notes.insert(0, f"The rows were read as {rows_are} and the columns as {columns_are}.{swap}")
    cells.wide, cells.notes = True, notes
    return cells


def _leave_out_remarks_and_summaries(
    head: Head, matrix: Floats, row_ids: list[str], column_ids: list[str]
) -> list[str]:
    """Empty those lines and their ids, and return a note on each."""
    notes = []
    rated = np.isfinite(matrix).any(axis=0)
    remarks = np.flatnonzero(~rated & (np.isinf(matrix).sum(axis=0) > 2))
    if 0 < 2 * len(remarks) <= rated.sum():
        notes.append(f"Left out the columns that hold only text: {shown([column_ids[c] for c in remarks])}.")
        matrix[:, remarks] = np.nan
        column_ids[:] = ["" if column in remarks else name for column, name in enumerate(column_ids)]
    for kind, lines, ids in (("column", matrix.T, column_ids), ("row", matrix, row_ids)):
        for line in summaries(lines, ids, kind, head.table.name, head.options):
            notes.append(f"Left out the {kind} {ids[line]!r}, which sums up the others. data.summaries=keep reads it.")
            lines[line], ids[line] = np.nan, ""
    return notes


def _numbered(kind: str, number: int) -> str:
    return f"{'u' if kind == 'user' else 'j'}{number}"


def _key_and_count(head: Head, names: list[str], layout: str, kind: str) -> tuple[int | None, int | None]:
    """The column of the rows' ids, and the one that counts their ratings as in Jester. Either may be absent."""
    if layout == "jester":
        return None, head.used[any(names) and is_unnamed(names[head.used[0]])]
    key, chosen = None, head.chosen[kind] or head.options.user_column
    if chosen != "0":
        key = headers.column_of(head.table, names, kind, chosen)
        key = head.used[0] if key is None else key
    rest = [column for column in head.used if column != key and not (any(names) and is_unnamed(names[column]))]
    for column in rest[:1] + rest[-1:] if head.options.summaries != "keep" else ():
        others = [other for other in rest if other != column]
        enough = len(head.rows) > 5 or head.has_generated_names(rest)
        if plain(names[column]) in COUNT_NAMES or (enough and head.counts_ratings(column, others, any(names))):
            ids = [] if key is None or not is_unnamed(head.first[key]) else head.cells(key)
            are_row_numbers = any(ids == [str(n + start) for n in range(len(ids) or 1)] for start in (0, 1))
            return None if are_row_numbers else key, column
    return key, None


def _count_notes(head: Head, column: int, start: int, matrix: Floats) -> list[str]:
    notes = [f"Column {column + 1} counts the ratings, and {JESTER_MISSING} means not rated, as in Jester."]
    notes = notes if head.options.layout != "jester" else []
    stated, found = np.nan_to_num(head.table.numbers([column], start, []), posinf=0), (~np.isnan(matrix)).sum(axis=1)
    if len(wrong := np.flatnonzero(stated != found)):
        notes.append(
            f"In {len(wrong):,} rows the count differs from the ratings found; the first is "
            f"{head.table.place(start + wrong[0])}, with {found[wrong[0]]} and not {stated[wrong[0]]:g}."
        )
    return notes


def _require_one_row_each(head: Head, users: Labels, start: int) -> None:
    repeats = np.bincount(users.codes[~users.is_empty()], minlength=len(users.names)) > 1
    if head.options.layout == "auto" and repeats.any():
        row = np.flatnonzero(users.codes == repeats.argmax())[1]
        merge = " If they are different people, rename one. To merge them, set data.layout=wide data.duplicates=mean."
        raise UserError(
            f"{head.table.name} seems to hold a user a row, but {repeats.sum():,} users have several; the first is "
            f"{users[row]!r}, again on {head.table.place(start + row)}. For a rating a row, {NAME_THE_COLUMNS}."
            + (merge if repeats.sum() < max(2, len(repeats) / 10) else "")
        )
