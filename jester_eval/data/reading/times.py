"""When each rating was made. Times that cannot be read stop nothing: the cause is kept until they are needed."""

import numpy as np
import pyarrow as pa

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import cell_number, cell_text, encoded
from jester_eval.data.reading.dates import EARLIEST, arrow_seconds, date_seconds, epoch_seconds, is_date
from jester_eval.data.reading.layouts import Head

_DAY, _EXCEL_1970 = 86_400, 25_569
# The seconds in a unit, and the second from which the units are counted.
_UNITS = {"seconds": (1, 0), "milliseconds": (0.001, 0), "days": (_DAY, 0), "excel": (_DAY, -_EXCEL_1970 * _DAY)}
_COMPACT_DATE = ((19_000_101, 21_001_231), (19_000_101_000_000, 21_001_231_235_959))


def looks_like_times(cells: list[str]) -> bool:
    sample = [*filter(None, cells)][:5]
    found = (is_date(cell) if (number := cell_number(cell)) is None else number >= EARLIEST for cell in sample)
    return sum(found) > len(sample) / 2


def time_column(head: Head, names: list[str], spare: list[int]) -> int | None:
    """The chosen one, one with a usual name, or without a header the first spare one, if it holds times."""
    if head.options.time_column:
        return headers.column_of(head.table, names, "time", head.options.time_column)
    if any(names):
        return next((spare[found] for found in headers.matching([names[column] for column in spare], "time")), None)
    return next((column for column in spare[:1] if looks_like_times(head.cells(column, skip=0))), None)


def read_times(head: Head, column: int, start: int, rated: Bools) -> tuple[Floats | None, str]:
    """A time for each row, or else None and why. Only the rated rows need one."""
    table = head.table
    where = f"column {head.first[column] if start > head.top else column + 1} of {table.name}"
    try:
        seconds = _seconds(head, column, start, rated)
    except ValueError as error:  # Also pandas' complaint about a pattern.
        return None, f"In {where}, {error}" + ("" if isinstance(error, UserError) else ". Correct data.time_format.")
    if not (unread := rated & ~np.isfinite(seconds)).any():
        return seconds, ""
    text = cell_text(table.cells(column, start)[unread.argmax()].as_py())
    remedy = "Mend or delete those rows."
    if unread.sum() > rated.sum() / 2:
        remedy = (
            "Set data.time_format to their pattern, such as '%d.%m.%y %H:%M', or data.time_column to another column."
        )
    return None, (
        f"In {where}, {unread.sum():,} of {rated.sum():,} times are missing or unreadable; the first is {text[:40]!r} "
        f"on {table.place(start + int(unread.argmax()))}. {remedy}"
    )


def _seconds(head: Head, column: int, start: int, rated: Bools) -> Floats:
    table, options, pattern = head.table, head.options, head.options.time_format
    cells = table.cells(column, start)
    written = next(filter(None, head.cells(column)), "")
    if pa.types.is_temporal(cells.type) or (not pattern and cell_number(written) is None):
        if (seconds := arrow_seconds(cells)) is not None:
            return seconds
    elif pattern in (None, *_UNITS):
        numbers = table.numbers([column], start, [])
        if pattern:
            return numbers * _UNITS[pattern][0] + _UNITS[pattern][1]
        top = numbers.max(initial=0, where=rated & np.isfinite(numbers))
        if not any(low <= top <= high for low, high in _COMPACT_DATE):
            if top >= EARLIEST:
                numbers[numbers <= 0] = np.nan  # Among epoch times, 0 means unknown.
                return epoch_seconds(numbers)
            name, low = headers.plain(head.first[column]), numbers.min(initial=top, where=rated & np.isfinite(numbers))
            if "date" in name and _EXCEL_1970 <= low <= top < 3 * _EXCEL_1970:  # A date that lost its cell format.
                return (numbers - _EXCEL_1970) * _DAY
            if options.time_column or name == "timestamp":
                return numbers
            raise UserError(
                f"the numbers, such as {written}, are too small for epoch times. "
                "Set data.time_format=seconds to order the ratings by them, or data.time_format=excel for Excel's days."
            )
    seconds, (codes, texts) = np.full(len(rated), np.nan), encoded(table.strings(column, start).filter(rated))
    seconds[rated] = date_seconds(texts, options.day_first, pattern)[codes]
    return seconds
