"""When each rating was made. Times that cannot be read stop nothing: the cause is kept until they are needed."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.dates import date_seconds, either_order_seconds
from jester_eval.data.reading.layouts import Head

_EARLIEST, _LATEST = 1e8, 1e11
"""Epoch seconds lie between these, from 1973 on. A larger number is in a finer unit."""
_DAY, _EXCEL_1970 = 86_400, 25_569
# The seconds in a unit, and the second from which the units are counted.
_UNITS = {"seconds": (1, 0), "milliseconds": (0.001, 0), "days": (_DAY, 0), "excel": (_DAY, -_EXCEL_1970 * _DAY)}
_COMPACT_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{6})?")
_CLOCK = re.compile(r"\d\d?(:\d\d|\s?[AP]M).*", re.I)


def looks_like_times(head: Head, column: int) -> bool:
    cells, values = head.cells[:20, column], head.values[:20, column]
    is_time = np.where(np.isinf(values), np.isfinite(either_order_seconds(cells)), values >= _EARLIEST)
    return 2 * is_time.sum() > np.count_nonzero(cells)


def time_columns(head: Head, names: list[str], spare: list[int]) -> list[int]:
    """The column of times, if there is one, and then the time of day where that has a column of its own."""
    clocks = [c for c in head.used if _CLOCK.fullmatch(next(filter(None, head.cells[int(any(names)) :, c]), ""))]
    if head.options.time_column:
        found = [headers.column_of(head.table, names, "time", head.options.time_column) or 0]
    elif any(names):
        found = headers.find([name if c in spare and c not in clocks else "" for c, name in enumerate(names)], "time")
        found = found[:1] or [c for c in clocks if headers.find([names[c]], "time")][:1]
    else:
        found = [column for column in spare[:1] if looks_like_times(head, column)]
    beside = [c for c in clocks if (headers.find([names[c]], "clock") if any(names) else c - 1 in found)]
    return found + [column for column in beside if found and column not in found][:1]


def read_times(cells: Cells, head: Head, columns: list[int], start: int) -> None:
    """Give each cell its row's time, or else note why not. Only the rated cells need one."""
    table, rated, rows = head.table, np.isfinite(cells.values), cells.frame["row"].to_numpy() - start
    names = [head.first[column] if start > head.top else str(column + 1) for column in columns]
    where = f"In column {' and '.join(names)} of {table.name},"
    try:
        seconds = _seconds(head, columns[0], start, rows[rated])
    except ValueError as error:  # Also pandas' complaint about a pattern.
        cells.why_undated = f"{where} {error}" + ("" if isinstance(error, UserError) else ". Correct data.time_format.")
        return
    if len(columns) > 1 and not (seconds % _DAY > 0).any():
        clock = table.ids(columns[1], start)
        moments = [f"1970-01-01 {text}" if _CLOCK.fullmatch(text) else "" for text in clock.categories]
        seconds = seconds + date_seconds(moments, None)[clock.codes[rows[rated]]]
    if (unread := ~np.isfinite(seconds)).any():
        row = start + rows[rated][unread.argmax()]
        text = " ".join(table.text(column, row) for column in columns)
        cells.why_undated = (
            f"{where} {unread.sum():,} of {len(unread):,} times are missing or unreadable; the first is {text[:40]!r} "
            f"on {table.place(row)}. Mend or delete those rows, or set data.time_format to their pattern, such as "
            "'%d.%m.%y %H:%M', or data.time_column to another column."
        )
        return
    times = np.full(len(rated), np.nan)
    times[rated] = seconds
    cells.frame["time"] = times
    if not head.options.time_column or len(columns) > 1:
        cells.notes.append(f"The times were read from column {' and '.join(names)}.")


def _seconds(head: Head, column: int, start: int, rows: Ints) -> Floats:
    table, options, pattern = head.table, head.options, head.options.time_format
    cells, written = table.cells(column, start), head.cells[start - head.top :, column]
    is_dated = pa.types.is_temporal(cells.type)
    is_numeric = np.isfinite(head.values[start - head.top :, column]).any() or not any(written)
    if pattern in _UNITS and not is_dated:
        unit, origin = _UNITS[pattern]
        return table.numbers([column], start, [])[rows] * unit + origin
    if is_numeric and not pattern and not _COMPACT_DATE.fullmatch(max(written, key=len, default="")):
        return _counted_seconds(head, table.numbers([column], start, [])[rows], headers.plain(head.first[column]))
    for zone in (None, "UTC") if is_dated or not (pattern or is_numeric) else ():
        with suppress(pa.ArrowException):  # The quick way, for a format's own dates and for ISO 8601.
            return cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).to_numpy()[rows] / 1e6
    texts = table.ids(column, start)[rows].remove_unused_categories()
    return date_seconds(texts.categories, options.day_first, pattern)[texts.codes]


def _counted_seconds(head: Head, numbers: Floats, name: str) -> Floats:
    numbers[np.isinf(numbers)] = np.nan
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=0)
    if high >= _EARLIEST:
        numbers[numbers <= 0] = np.nan  # Among epoch times, 0 means unknown.
        while (finer := numbers >= _LATEST).any():
            numbers[finer] /= 1000
    elif "date" in name and _EXCEL_1970 <= low <= high < 3 * _EXCEL_1970:  # A date that lost its cell format.
        return (numbers - _EXCEL_1970) * _DAY
    elif not head.options.time_column and name != "timestamp" and low <= high:
        raise UserError(
            f"the numbers, such as {high:g}, are too small for epoch times. "
            "Set data.time_format=seconds to order the ratings by them, or data.time_format=excel for Excel's days."
        )
    return numbers
