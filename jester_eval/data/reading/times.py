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
            times, has_clock = _column_times(cells, head, columns["date"], start, rows)
        else:
            times, has_clock = _seconds_from_parts(head, columns, start)[rows], True
        if "clock" in columns and has_clock and not (times % _DAY > 0).any():
            times = times + _seconds_of_day(table.ids(columns["clock"], start))[rows]
        _require_readable(head, columns, start + rows[~np.isfinite(times)], len(rows))
    except ValueError as error:  # This also catches pandas' complaint about a pattern.
        remedy = "" if isinstance(error, UserError) else ". Correct data.time_format."
        cells.why_undated = f"In column {names} of {table.name}, {error}{remedy}"
        return
    if has_clock:
        cells.frame["time"] = pd.Series(times, cells.frame.index, copy=False)
        cells.notes.append(f"The times were read from column {names}.")
    else:
        note = f"The numbers in column {names} are no dates, so they only order the rows."
        cells.set_order(times, f"{note} data.time_format can say what they count.")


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


def _column_times(cells: Cells, head: Head, column: int, start: int, rows: Ints) -> tuple[Floats, bool]:
    """Return the times of those rows, and whether they are seconds since 1970, as opposed to a mere order."""
    table, pattern, stored = head.table, head.options.time_format, head.table.cells(column, start)
    example = next(filter(None, head.cells[start - head.top :, column]), "0")
    is_number = np.isfinite(text_numbers([example])[0])
    if pa.types.is_temporal(stored.type) or not (pattern or is_number):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowException):  # This is the quick way, for a format's own dates and for ISO 8601.
                return stored.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).to_numpy()[rows] / 1e6, True
    elif pattern in _UNITS:
        unit, origin = _UNITS[pattern]
        return table.numbers([column], start, [])[rows] * unit + origin, True
    elif not pattern and not _COMPACT_DATE.fullmatch(example):
        return _number_times(table.numbers([column], start, [])[rows], column, cells.header, head.options)
    if pattern and "%" in pattern and not re.search("%[YyGcx]", pattern):
        raise UserError(f"the pattern {pattern!r} has no year, and part of a date is no time. Give whole dates.")
    texts = table.ids(column, start)
    cells.day_first = head.options.day_first
    if cells.day_first is None and not pattern:
        cells.day_first = proven_day_first(texts.categories)
    return date_seconds(texts.categories, cells.day_first, pattern)[texts.codes[rows]], True


def _number_times(numbers: Floats, column: int, names: list[str], options: TableOptions) -> tuple[Floats, bool]:
    """Read numbers whose unit nobody declared: as epoch times, as Excel's days, or as an order."""
    numbers[np.isinf(numbers)] = np.nan
    known, word = numbers[np.isfinite(numbers)], headers.plain(names[column])
    if not len(known) or known.max() >= EARLIEST_EPOCH:
        numbers[numbers <= _EXCEL_2110] = np.nan  # Among epoch times, 0 means unknown, and so does a stray serial day.
        while (finer := numbers >= _LATEST_EPOCH).any():
            numbers[finer] /= 1000
        return numbers, True
    # A `day` may also count the days of a short log, if the user says so and no other column holds a larger part.
    has_larger_part = bool({"month", "year"} & (set(map(headers.plain, names)) - {word}))
    if known.max() <= _PART_LIMITS.get(word, -np.inf) and (has_larger_part or not options.time_column):
        raise UserError("the numbers look like only a part of a date. Add columns named day, month and year.")
    is_time = options.time_column or word == "timestamp"
    # A 0 or a gap among serial days is a missing date.
    serials = known[known != 0]
    are_serials = len(serials) > 0 and serials.min() >= _EXCEL_1970 and serials.max() <= _EXCEL_2110
    if are_serials and (is_time or "date" in word):
        return np.where(numbers == 0, np.nan, (numbers - _EXCEL_1970) * _DAY), True
    if is_time:
        return numbers, False
    remedy = "Set data.time_format=excel if they are Excel's days."
    if not are_serials:
        remedy = (
            f"If they grow with time and never start again, set {setting('time_column', names[column])} "
            "to go by their order. data.time_format can say what they count."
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
