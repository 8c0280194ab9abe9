"""Dates as people write them, and epoch times in any unit, as seconds since 1970 in UTC."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError

EARLIEST, _LATEST = 1e8, 1e11
"""Epoch seconds lie between these, from 1973 on. A larger number is in a finer unit."""
_MANY = 100
_DAY_AND_MONTH = (
    r"^(?P<first>\d\d?)[./ -]+(?P<second>\d\d?)(?:[./, -]+(?P<year>\d{4})|[./](?P<short>\d\d))\b(?P<rest>.*)"
)
# dateutil would fill in a missing year, and read 24-01-05 in whichever order fits.
_HAS_YEAR = r"\d{4}|\d[ -]\pL{3,}[ -]\d|\pL{3} \d+, \d"


def is_date(text: str) -> bool:
    return bool(len(text) < 50 and re.search(r"\d", text) and np.isfinite(either_order_seconds([text])[0]))


def either_order_seconds(texts: list[str]) -> Floats:
    """For when the order of day and month does not matter."""
    return np.fmin(date_seconds(texts, day_first=True), date_seconds(texts, day_first=False))


def epoch_seconds(numbers: Floats) -> Floats:
    while (finer := np.isfinite(numbers) & (numbers >= _LATEST)).any():
        numbers = np.where(finer, numbers / 1000, numbers)
    return numbers


def arrow_seconds(column: pa.ChunkedArray) -> Floats | None:
    """The quick way, for a format's own dates and for ISO 8601. None for anything else."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowException):
            return column.cast(kind, safe=False).cast(pa.int64()).to_numpy() / 1e6
    return None


def date_seconds(texts: list[str] | pa.Array, day_first: bool | None, pattern: str | None = None) -> Floats:
    """NaN for a text that is no date."""
    dates = (
        pd.Series(texts, dtype=pd.ArrowDtype(pa.string()))
        .fillna("")
        .str.replace(r"[\s\p{Zs}]+", " ", regex=True)
        .str.strip(' "')
    )
    if pattern:
        return _parsed(dates, pattern)
    dates = _year_first(dates, day_first)
    seconds, left = np.full(len(dates), np.nan), dates.str.contains(_HAS_YEAR).to_numpy(bool)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the order of day and month, which is settled by now.
        guess = guess_datetime_format(dates[left].iloc[0]) if left.any() else None
        for pattern in filter(None, ("ISO8601", guess, "mixed")):  # The last reads each text alone, which is slow.
            if pattern == "mixed" and left.sum() > _MANY and np.isnan(_parsed(dates[left][:_MANY], pattern)).all():
                break
            seconds[left] = _parsed(dates[left], pattern)
            left = left & np.isnan(seconds)
    return seconds


def _parsed(dates: pd.Series, pattern: str) -> Floats:
    moments = pd.to_datetime(dates.astype(object), format=pattern, errors="coerce", utc=True)
    return (moments.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _year_first(dates: pd.Series, day_first: bool | None) -> pd.Series:
    """Rewrite 05/01/2024 in one order for the whole column, which a day past the 12th must prove."""
    parts = dates.str.extract(_DAY_AND_MONTH).dropna()
    first, second = (parts[name].astype("int64[pyarrow]").to_numpy(int) for name in ("first", "second"))
    if day_first is None:
        day_first = bool((first > 12).any())
        if day_first == (second > 12).any() and (first != second).any():
            example = dates[parts.index[(first != second).argmax()]]
            raise UserError(f"{example!r} may start with the day or the month. Set data.day_first=true or false.")
    day, month = (parts[name].str.pad(2, fillchar="0") for name in ("first", "second")[:: 1 if day_first else -1])
    year = parts["year"].where(
        parts["short"] == "", ("20" + parts["short"]).where(parts["short"] < "69", "19" + parts["short"])
    )
    rewritten = (year + "-" + month + "-" + day + parts["rest"]).where(month <= "12", "")
    return rewritten.reindex(dates.index).fillna(dates)
