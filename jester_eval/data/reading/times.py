"""Reading when each row happened.

Times that cannot be read stop nothing. The cause is kept, and shown when something needs the times.
"""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.dates import EARLIEST_EPOCH, date_seconds, proven_day_first
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.remedies import setting
from jester_eval.data.reading.time_columns import CLOCK

_LATEST_EPOCH = 1e11
"""A larger number counts a finer unit than seconds."""
_DAY = 86_400
_EXCEL_1970, _EXCEL_2110 = 25_569, 76_707
# For each unit, its length in seconds, and the second from which it is counted.
_UNITS = {"seconds": (1, 0), "milliseconds": (0.001, 0), "days": (_DAY, 0), "excel": (_DAY, -_EXCEL_1970 * _DAY)}
_COMPACT_DATE = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
# The highest value of a column that is named like a part of a date, if it really is one.
_PART_LIMITS = {"month": 12, "day": 31, "date": 31, "weekday": 7, "dayofweek": 7, "hour": 24, "minute": 60}


def read_times(cells: Cells, head: Head, columns: dict[str, int], start: int) -> None:
    """Give each cell the time of its row, or else record why the times cannot be read."""
    table, rows = head.table, cells.frame["row"].to_numpy() - start
    names = " and ".join(cells.header[column] or str(column + 1) for column in sorted(columns.values()))
    try:
        if "date" in columns:
            times = _column_seconds(cells, head, columns["date"], start, rows)
        else:
            times = _seconds_from_parts(head, columns, start)[rows]
        if "clock" in columns and not (times % _DAY > 0).any():
            times = times + _seconds_of_day(table.ids(columns["clock"], start))[rows]
        _require_readable(head, columns, start + rows[~np.isfinite(times)], len(rows))
    except ValueError as error:  # This also catches pandas' complaint about a pattern.
        remedy = "" if isinstance(error, UserError) else ". Correct data.time_format."
        cells.why_undated = f"In column {names} of {table.name}, {error}{remedy}"
    else:
        cells.frame["time"] = pd.Series(times, cells.frame.index, copy=False)
        cells.notes.append(f"The times were read from column {names}.")


def _require_readable(head: Head, columns: dict[str, int], unread_rows: Ints, n_cells: int) -> None:
    if len(unread_rows):
        table, row = head.table, int(unread_rows[0])
        written = " ".join(table.text(column, row) for column in sorted(columns.values()))
        remedy = "Mend or delete those rows."
        if 2 * len(unread_rows) > n_cells:
            remedy = "Set data.time_column to a column of whole dates, or data.time_format to their pattern."
        raise UserError(
            f"{len(unread_rows):,} of {n_cells:,} times are missing or unreadable; the first is {written[:40]!r} on "
            f"{table.place(row)}. {remedy}"
        )


def _column_seconds(cells: Cells, head: Head, column: int, start: int, rows: Ints) -> Floats:
    """Return the times that one column holds in those rows, in seconds since 1970."""
    table, pattern, stored = head.table, head.options.time_format, head.table.cells(column, start)
    example = next(filter(None, head.cells[start - head.top :, column]), "0")
    is_number = np.isfinite(text_numbers([example])[0])
    if pa.types.is_temporal(stored.type) or not (pattern or is_number):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):  # This is the quick way, for a format's own dates and for ISO 8601.
                return stored.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).to_numpy()[rows] / 1e6
    elif pattern in _UNITS:
        unit, origin = _UNITS[pattern]
        return table.numbers([column], start, [])[rows] * unit + origin
    elif not pattern and not _COMPACT_DATE.fullmatch(example):
        numbers = table.numbers([column], start, [])[rows]
        numbers[np.isinf(numbers)] = np.nan
        if (numbers >= EARLIEST_EPOCH).any() or np.isnan(numbers).all():
            return _epoch_seconds(numbers)
        return _small_number_seconds(numbers, cells, column, head.options)
    if pattern and "%" in pattern and not re.search("%[YyGcx]", pattern):
        raise UserError(f"the pattern {pattern!r} has no year, and part of a date is no time. Give whole dates.")
    texts = table.ids(column, start)
    cells.day_first = head.options.day_first
    if cells.day_first is None and not pattern:
        cells.day_first = proven_day_first(texts.categories)
    return date_seconds(texts.categories, cells.day_first, pattern)[texts.codes[rows]]


def _epoch_seconds(numbers: Floats) -> Floats:
    """Convert times since 1970 to seconds, from whichever unit their size suggests."""
    numbers[numbers <= _EXCEL_2110] = np.nan  # Among epoch times, 0 means unknown, and a serial day is a stray.
    while (finer := numbers >= _LATEST_EPOCH).any():
        numbers[finer] /= 1000
    return numbers


def _small_number_seconds(numbers: Floats, cells: Cells, column: int, options: TableOptions) -> Floats:
    """Read numbers that are too small for epoch times: as Excel's serial days, or else as seconds from some start."""
    name, known = cells.header[column], numbers[np.isfinite(numbers)]
    word = headers.plain(name)
    # A `day` may also count the days of a short log, if the user says so and no other column holds a larger part.
    has_larger_part = bool({"month", "year"} & (set(map(headers.plain, cells.header)) - {word}))
    if known.max() <= _PART_LIMITS.get(word, -np.inf) and (has_larger_part or not options.time_column):
        raise UserError("the numbers look like only a part of a date. Add columns named day, month and year.")
    is_time = options.time_column or word == "timestamp"
    is_serial = (numbers >= _EXCEL_1970) & (numbers <= _EXCEL_2110)
    are_serials = is_serial.sum() > 0.9 * np.count_nonzero(known)
    if are_serials and (is_time or "date" in word):
        cells.notes.append(
            f"Column {name or column + 1} holds Excel's serial days. data.time_format names another unit."
        )
        return np.where(is_serial, (numbers - _EXCEL_1970) * _DAY, np.nan)
    if is_time:
        cells.notes.append(
            f"Column {name or column + 1} holds no dates, so its numbers were read as seconds from some start. "
            "data.time_format names another unit."
        )
        return numbers
    remedy = "Set data.time_format=excel if they are Excel's days."
    if not are_serials:
        remedy = (
            f"If they grow with time and never start again, set {setting('time_column', name)} to go by their order. "
            "data.time_format can say what they count."
        )
    raise UserError(f"the numbers, such as {known[0]:g}, are too small for epoch times. {remedy}")


def _seconds_from_parts(head: Head, columns: dict[str, int], start: int) -> Floats:
    """Join a year, a month and a day, and perhaps an hour, a minute and a second."""
    table = head.table
    parts = {part: table.numbers([column], start, []) for part, column in columns.items() if part != "clock"}
    months = table.ids(columns["month"], start)
    named_months = date_seconds([f"1 {name} 2000" if name.isalpha() else "" for name in months.categories], None)
    month_numbers = pd.to_datetime(named_months, unit="s").month.to_numpy(float)[months.codes]
    month = np.where(np.isinf(parts["month"]), month_numbers, parts["month"])
    year = parts["year"] + np.select([parts["year"] < 69, parts["year"] < 100], [2000, 1900], 0)
    codes, days = pd.factorize(10_000 * year + 100 * month + parts["day"], use_na_sentinel=False)
    seconds = date_seconds([f"{day:.0f}" for day in days], None, "%Y%m%d")[codes]
    for part, length in (("hour", 3600), ("minute", 60), ("second", 1)):
        if part in parts and "clock" not in columns:
            seconds = seconds + length * parts[part]
    return seconds


def _seconds_of_day(clocks: pd.Categorical) -> Floats:
    moments = [f"1970-01-01 {text}" if CLOCK.fullmatch(text) else "" for text in clocks.categories]
    return date_seconds(moments, None)[clocks.codes]
