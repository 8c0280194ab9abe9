"""Dates as people write them, as seconds since 1970 in UTC."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError

_SAMPLE = 100
_DAY_AND_MONTH = r"^(?P<first>\d\d?)[./ -]+(?P<second>\d\d?)[./, -]+(?P<year>\d{4})\b"
# dateutil would fill in a missing year, read 24-01-05 in whichever order fits, and take a 13th month for the day.
_HAS_YEAR = r"\d{4}|\d[ -]\pL{3,}[ -]\d|\pL{3} \d+, \d"
_NO_MONTH = r"\d{4}-(?:1[3-9]|[2-9]\d)-"


def either_order_seconds(texts: Any) -> Floats:
    """For when the order of day and month does not matter."""
    return np.fmin(date_seconds(texts, day_first=True), date_seconds(texts, day_first=False))


def date_seconds(texts: Any, day_first: bool | None, pattern: str | None = None) -> Floats:
    """NaN for a text that is no date."""
    dates = pd.Series(texts, dtype=pd.ArrowDtype(pa.string())).fillna("").reset_index(drop=True)
    dates = dates.str.replace(r"[\s\p{Zs}]+", " ", regex=True).str.strip()
    if pattern:
        return _parsed(dates, pattern)
    dates = _year_first(dates, day_first)
    seconds = np.full(len(dates), np.nan)
    left = (dates.str.contains(_HAS_YEAR) & ~dates.str.match(_NO_MONTH) & (dates.str.len() < 70)).to_numpy(bool)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the order of day and month, which is settled by now.
        guess = guess_datetime_format(dates[left].iloc[0]) if left.any() else None
        for pattern in filter(None, ("ISO8601", guess, "mixed")):  # The last reads each text alone, which is slow.
            if left.any() and np.isfinite(_parsed(dates[left][:_SAMPLE], pattern)).any():
                seconds[left] = _parsed(dates[left], pattern)
                left = left & np.isnan(seconds)
    return seconds


def _parsed(dates: pd.Series, pattern: str) -> Floats:
    moments = pd.to_datetime(dates.astype(object), format=pattern, errors="coerce", utc=True)
    return (moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _year_first(dates: pd.Series, day_first: bool | None) -> pd.Series:
    """Rewrite 05/01/24 in one order for the whole column, which a day past the 12th must prove."""
    for century, years in (("19", r"69|[7-9]\d"), ("20", r"\d\d")):  # As POSIX reads two digits.
        dates = dates.str.replace(rf"^(\d\d?[./ -]+\d\d?)[./]({years})\b", rf"\1/{century}\2", regex=True)
    if day_first is None:
        first, second, _ = dates.str.extract(_DAY_AND_MONTH).dropna().astype("int64[pyarrow]").to_numpy(int).T
        day_first = bool((first > 12).any())
        if day_first == (second > 12).any() and (first != second).any():
            example = dates[dates.str.match(_DAY_AND_MONTH)].iloc[(first != second).argmax()]
            raise UserError(f"{example!r} may start with the day or the month. Set data.day_first=true or false.")
    return dates.str.replace(_DAY_AND_MONTH, r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)
