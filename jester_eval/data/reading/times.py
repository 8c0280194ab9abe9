"""When each rating was made. Times that cannot be read stop nothing: the cause is kept until they are needed."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.dates import date_seconds, either_order_seconds
from jester_eval.data.reading.head import Head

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


def read_times(cells: Cells, head: Head, columns: list[int], start: int, rated: Bools) -> None:
    """Give each cell its row's time, or else note why not. Only the rows that are `rated` need one."""
    table = head.table
    names = " and ".join(head.first[column] if start > head.top else str(column + 1) for column in columns)
    try:
        seconds = _seconds(head, columns[0], start, rated)
        if len(columns) > 1 and not (seconds % _DAY > 0).any():
            clock = table.ids(columns[1], start)
            moments = [f"1970-01-01 {text}" if _CLOCK.fullmatch(text) else "" for text in clock.categories]
            seconds = seconds + date_seconds(moments, None)[clock.codes]
        if (unread := rated & ~np.isfinite(seconds)).any():
            row = start + int(unread.argmax())
            raise UserError(
                f"{unread.sum():,} of {rated.sum():,} times are missing or unreadable; the first is "
                f"{' '.join(table.text(column, row) for column in columns)[:40]!r} on {table.place(row)}. Mend those "
                "rows, or set data.time_format to a pattern such as '%d.%m.%y', or data.time_column to another column."
            )
    except ValueError as error:  # Also pandas' complaint about a pattern.
        remedy = "" if isinstance(error, UserError) else ". Correct data.time_format."
        cells.why_undated = f"In column {names} of {table.name}, {error}{remedy}"
    else:
        cells.frame["time"] = pd.Series(seconds[cells.frame["row"] - start] if cells.wide else seconds, copy=False)
        cells.notes.append(f"The times were read from column {names}.")


def _seconds(head: Head, column: int, start: int, rated: Bools) -> Floats:
    table, pattern, cells = head.table, head.options.time_format, head.table.cells(column, start)
    written = next(filter(None, head.cells[start - head.top :, column]), "0")
    is_number = np.isfinite(text_numbers([written])[0])
    if pa.types.is_temporal(cells.type) or not (pattern or is_number):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):  # The quick way, for a format's own dates and for ISO 8601.
                return cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).to_numpy() / 1e6
    elif pattern in _UNITS:
        unit, origin = _UNITS[pattern]
        return table.numbers([column], start, []) * unit + origin
    elif not pattern and not _COMPACT_DATE.fullmatch(written):
        numbers = table.numbers([column], start, [])
        numbers[~rated | np.isinf(numbers)] = np.nan
        if (numbers >= _EARLIEST).any():
            return _epoch_seconds(numbers)
        name = headers.plain(head.first[column])
        if "date" in name and not ((numbers < _EXCEL_1970) | (numbers > 3 * _EXCEL_1970)).any():
            return (numbers - _EXCEL_1970) * _DAY  # A date that lost its cell format.
        if head.options.time_column or name == "timestamp" or np.isnan(numbers).all():
            return numbers
        raise UserError(
            f"the numbers, such as {written}, are too small for epoch times. Set data.time_format=excel for Excel's "
            "days, or data.time_format=seconds to order the ratings by them."
        )
    texts = table.ids(column, start)
    return date_seconds(texts.categories, head.options.day_first, pattern)[texts.codes]


def _epoch_seconds(numbers: Floats) -> Floats:
    numbers[numbers <= 0] = np.nan  # Among epoch times, 0 means unknown.
    while (finer := numbers >= _LATEST).any():
        numbers[finer] /= 1000
    return numbers
