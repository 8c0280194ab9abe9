"""Finding the columns that say when each row happened."""

import re

import numpy as np

from jester_eval.data.reading import headers
from jester_eval.data.reading.dates import EARLIEST_EPOCH, either_order_seconds
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.remedies import setting

CLOCK = re.compile(r"\d\d?(:\d\d|\s?[AP]M).*", re.I)
_DATE_PARTS = ("year", "month", "day")
_PART_NAME = re.compile(r"(?P<prefix>.*?)(?P<part>year|month|day|hour|minute|second)(ofmonth|ofday)?")


def looks_like_times(head: Head, column: int) -> bool:
    """Whether most of the column's first cells are dates or epoch times."""
    cells, values = head.cells[:20, column], head.values[:20, column]
    is_time = np.where(np.isinf(values), np.isfinite(either_order_seconds(cells)), values >= EARLIEST_EPOCH)
    return 2 * is_time.sum() > np.count_nonzero(cells)


def time_columns(head: Head, names: list[str], start: int, spare: list[int]) -> dict[str, int]:
    """Return the columns of the times by what each holds, or nothing where the table has no times.

    Either one column holds the `date`, or a `year`, a `month` and a `day` have a column each, perhaps with an `hour`,
    a `minute` and a `second`. In both cases a further column may hold the time of day, as the `clock`.
    """
    chosen = head.options.time_column
    if chosen == "0":
        return {}
    first_cells = {column: next(filter(None, head.cells[start - head.top :, column]), "") for column in head.used}
    clocks = [column for column, cell in first_cells.items() if CLOCK.fullmatch(cell)]
    date = _date_column(head, names, spare, clocks)
    is_whole = date is not None and _holds_large_values(head, date, start)
    parts = _date_parts(names, spare, date)
    if parts and not is_whole and (not chosen or date in parts.values()):
        found = parts
    elif date is None:
        return {}
    else:
        found = {"date": date}
    for column in clocks:
        is_beside = headers.find([names[column]], "clock") if any(names) else column - 1 == date
        if is_beside and column not in found.values():
            return found | {"clock": column}
    return found


def why_no_times(head: Head, names: list[str], ignored: list[int]) -> str:
    """Say what the user can do about a table in which no times were found."""
    if dated := [column for column in ignored if looks_like_times(head, column)]:
        example = setting("time_column", names[dated[0]] or str(dated[0] + 1))
        return f"No column of {head.table.name} has a usual name for times. Name the column, as in {example}."
    naming = " If a column holds them, name it with data.time_column." if ignored else ""
    return (
        f"{head.table.name} has no times.{naming} If each user's rows are in order, oldest first, "
        "split=last can go by that order with data.time_column=0."
    )


def _date_column(head: Head, names: list[str], spare: list[int], clocks: list[int]) -> int | None:
    if head.options.time_column:
        return headers.column_of(head.table, names, "time", head.options.time_column)
    if not any(names):
        return next((column for column in spare[:1] if looks_like_times(head, column)), None)
    candidates = [name if column in spare and column not in clocks else "" for column, name in enumerate(names)]
    found = headers.find(candidates, "time") or [column for column in clocks if headers.find([names[column]], "time")]
    return found[0] if found else None


def _date_parts(names: list[str], spare: list[int], date: int | None) -> dict[str, int]:
    """Return the columns of a date that is given in parts, such as `day`, `month` and `year`, or `date_day`."""
    # Beside a month and a year, a column named `date` may hold the day.
    days = [column for column in spare if headers.plain(names[column]) == "date"]
    by_prefix = {"": {"day": days[0]} if days else {}}
    for column in spare:
        if match := _PART_NAME.fullmatch(headers.plain(names[column])):
            by_prefix.setdefault(match["prefix"], {})[match["part"]] = column
    for prefix, parts in by_prefix.items():
        # `release_year` and `birth_year` are no times of the row, unless the user says so.
        is_usual = not prefix or headers.find([prefix], "time") or headers.find([f"{prefix}date"], "time")
        if parts.keys() >= set(_DATE_PARTS) and (is_usual or date in parts.values()):
            return parts
    return {}


def _holds_large_values(head: Head, column: int, start: int) -> bool:
    """Whether the column may hold whole dates, as opposed to hours or days of the month."""
    cells, values = head.cells[start - head.top :, column], head.values[start - head.top :, column]
    return bool((values > 2400).any()) and not CLOCK.fullmatch(next(filter(None, cells), ""))
