"""Turning dates, as people write them, into seconds since 1970 in UTC.

The patterns here go to Arrow directly, because pandas' string methods treat them differently from version to version.
"""

import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.errors import UserError

EARLIEST_EPOCH = 1e8
"""A smaller number, which would lie before 1973, is not taken for seconds since 1970."""
_SAMPLE, _LONGEST_DATE = 100, 70
_DAY_AND_MONTH = r"^(?P<first>\d\d?)[./ -]+(?P<second>\d\d?)[./, -]+(?P<year>\d{4})\b"
# dateutil would fill in a missing year, read 24-01-05 in whichever order fits, and take a 13th month for the day.
_HAS_YEAR = r"\d{4}|\d[ -]\pL{3,}[ -]\d|\pL{3} \d+, \d"
_NO_MONTH = r"^\d{4}-(?:1[3-9]|[2-9]\d)-"
_REWRITES = (
    # Two digits are a year from 1969 to 2068, as in POSIX.
    (r"^(\d\d?[./ -]+\d\d?)[./](69|[7-9]\d)\b", r"\1/19\2"),
    (r"^(\d\d?[./ -]+\d\d?)[./](\d\d)\b", r"\1/20\2"),
    # dateutil reads GMT+2 as two hours behind, but people mean ahead. JavaScript adds the zone's name in brackets.
    (r"(?i) ?\(?(?:GMT|UTC) ?([+-])(\d)(:?\d\d)?\)?(?: \(.*\))?$", r" GMT\10\2\3"),
    (r"(?i) ?\(?(?:GMT|UTC) ?([+-]\d\d)\)?(?: \(.*\))?$", r" \1:00"),
    (r"(?i) ?\(?(?:GMT|UTC) ?([+-]\d\d):?(\d\d)\)?(?: \(.*\))?$", r" \1:\2"),
)


def date_seconds(texts: Iterable[str], day_first: bool | None, pattern: str | None = None) -> Floats:
    """Return the time of each text, or NaN where it is no date. `day_first` settles dates such as 05/01/2024."""
    if pattern:
        return _parsed(_trimmed(texts), pattern)
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    dates = pc.replace_substring_regex(_standardised(texts), _DAY_AND_MONTH, order)
    unread = (
        _matches(dates, _HAS_YEAR) & ~_matches(dates, _NO_MONTH) & (pc.utf8_length(dates).to_numpy() < _LONGEST_DATE)
    )
    seconds = np.full(len(dates), np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns about the order of day and month, which is settled by now.
        guess = guess_datetime_format(dates[int(unread.argmax())].as_py()) if unread.any() else None
        for pattern in filter(None, ("ISO8601", guess, "mixed")):  # The last reads each text alone, which is slow.
            remaining = dates.filter(unread)
            if np.isfinite(_parsed(remaining[:_SAMPLE], pattern)).any():
                seconds[unread] = _parsed(remaining, pattern)
                unread = unread & np.isnan(seconds)
    return seconds


def either_order_seconds(texts: Iterable[str]) -> Floats:
    """Return the time of each text, where the order of day and month does not matter, as for the year."""
    return np.fmin(date_seconds(texts, day_first=True), date_seconds(texts, day_first=False))


def proven_day_first(texts: Iterable[str]) -> bool | None:
    """Tell from a day past the 12th whether dates such as 05/01/2024 start with the day.

    Return None if the order makes no difference to these dates.
    """
    dates = _standardised(texts)
    dates = dates.filter(_matches(dates, _DAY_AND_MONTH))
    numbers = pc.extract_regex(dates, _DAY_AND_MONTH)
    first, second = (numbers.field(name).cast(pa.int64()).to_numpy() for name in ("first", "second"))
    if (first == second).all():
        return None
    if (first > 12).any() == (second > 12).any():
        example = dates[int((first != second).argmax())].as_py()
        remedy = "Write all dates in one order." if (first > 12).any() else "Set data.day_first=true or false."
        raise UserError(f"{example!r} may start with the day or the month. {remedy}")
    return bool((first > 12).any())


def _trimmed(texts: Iterable[str]) -> pa.Array:
    dates = pa.array(list(texts), pa.string()).fill_null("")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(dates, r"[\s\p{Zs}]+", " "))


def _standardised(texts: Iterable[str]) -> pa.Array:
    dates = _trimmed(texts)
    for pattern, replacement in _REWRITES:
        dates = pc.replace_substring_regex(dates, pattern, replacement)
    return dates


def _matches(dates: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(dates, pattern).to_numpy(zero_copy_only=False)


def _parsed(dates: pa.Array, pattern: str) -> Floats:
    moments = pd.to_datetime(pd.Series(dates.to_pylist(), dtype=object), format=pattern, errors="coerce", utc=True)
    return (moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
