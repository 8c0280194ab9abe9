"""Moments and lengths of time, as users type them and as tables show them."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from jester_eval.common.errors import UserError

DAY = 86_400
_EPOCH = datetime.fromtimestamp(0, UTC)
_SECONDS = {"s": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "d": DAY, "day": DAY}
_SECONDS |= {"w": 7 * DAY, "week": 7 * DAY}
_MONTHS = {"mo": 1, "month": 1, "y": 12, "year": 12}
_MOST_SECONDS, _MOST_MONTHS = 36_600 * DAY, 1200


@dataclass(frozen=True)
class Period:
    """A length of time. It is counted in seconds, or in calendar months, which differ in length."""

    seconds: float = 0
    months: int = 0

    @classmethod
    def read(cls, text: str) -> Self:
        """Read a number and a unit, such as `7d` or `3 months`."""
        if parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+?)s?", text.strip().lower()):
            count, unit = float(parts[1]), parts[2]
            if 0 < count * _SECONDS.get(unit, 0) <= _MOST_SECONDS:
                return cls(seconds=count * _SECONDS[unit])
            if 0 < count * _MONTHS.get(unit, 0) <= _MOST_MONTHS and count.is_integer():
                return cls(months=int(count) * _MONTHS[unit])
        raise UserError(
            f"split.period={text} is no length of time up to 100 years. "
            "Give a number and a unit, such as 30min, 12h, 7d, 2w, 1mo or 1y."
        )

    @property
    def mean_seconds(self) -> float:
        """The length in seconds, with a month counted as a twelfth of a year."""
        return self.seconds + self.months * 365.25 / 12 * DAY

    def after(self, moment: float, count: int) -> float:
        """Return the moment that many periods later, or earlier for a negative count."""
        if not self.months:
            return moment + count * self.seconds
        date = _EPOCH + timedelta(seconds=moment)
        year, month = divmod(date.year * 12 + date.month - 1 + count * self.months, 12)
        year = min(max(year, 1), 9999)
        day = min(date.day, calendar.monthrange(year, month + 1)[1])
        return date.replace(year, month + 1, day).timestamp()


def read_moment(text: str) -> float:
    """Read an ISO 8601 date, perhaps with a time of day, as seconds since 1970. Without a zone it is in UTC."""
    try:
        date = datetime.fromisoformat(text.strip())
    except ValueError:
        raise UserError(
            f"split.start={text} is no date. Write the year first, as in 2011-11-01 or 2011-11-01T14:30."
        ) from None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def moment_text(seconds: float) -> str:
    """Write a moment in UTC, to the minute."""
    return f"{_EPOCH + timedelta(seconds=float(seconds)):%Y-%m-%d %H:%M}"
