"""`split=time`: all users are cut at one moment, and a fold knows nothing of what came after it."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory
from jester_eval.data import Ratings, Task
from jester_eval.splits.calendar import Period, moment_text, read_moment
from jester_eval.splits.scheme import Scheme, Share
from jester_eval.splits.split import TEST, TRAIN, UNUSED, Split


class Time(Scheme):
    """Tests `folds` successive periods. Each fold trains on all that came strictly before its own period.

    The periods hold the latest `test_share` of the events, unless `start` or `period` sets them by the calendar.
    """

    test_share: Share = 0.2
    folds: Annotated[int, Field(ge=1, le=10_000)] = 1
    start: str | date | None = None
    """The moment from which events are tested, such as 2011-11-01."""
    period: str | timedelta | None = None
    """The length of each test period, such as 7d. Without `start`, the last period ends with the data."""

    def validate(self) -> None:
        super().validate()
        if isinstance(self.start, date):
            self.start = self.start.isoformat()
        if isinstance(self.period, timedelta):
            self.period = f"{self.period.total_seconds():.15g}s"
        self._start = None if self.start is None else read_moment(self.start)
        self._period = None if self.period is None else Period.read(self.period)
        if (self.start or self.period) and self.test_share != type(self).test_share:
            raise UserError("split.start and split.period cut by the calendar, so leave split.test_share out.")

    def cuts_at_one_moment(self, ratings: Ratings) -> bool:
        return True

    def reserved_users(self, ratings: Ratings) -> Bools:
        """With a cut by the calendar, decide by each user's id alone, so that later users change nobody's part."""
        if not (self.reserve and (self.start or self.period)):
            return super().reserved_users(ratings)
        draws = (digest(self.reserve_seed, user) for user in ratings.user_ids)
        return np.array([int(draw, 16) < self.reserve * 16 ** len(draw) for draw in draws])

    def divide_events(self, ratings: Ratings, reserved: Bools, seed: int, repeats: bool) -> Split:
        times = ratings.events.require_times("split=time")
        require_memory(3 * self.folds * len(times), f"A split of {self.folds:,} folds", "Use fewer.")
        scored = times if repeats else times[ratings.earliest_events()]
        periods = list(pairwise(self._edges(times, scored)))
        numbers = [n for n, (start, end) in enumerate(periods) if ((start <= scored) & (scored < end)).any()]
        if not numbers:
            raise UserError(
                f"Nothing new happens in the test period from {moment_text(periods[0][0])}. "
                "Choose another split.start or a longer split.period, or score repeats with repeats=true."
            )
        starts, ends = zip(*(periods[number] for number in numbers), strict=True)
        roles = [
            np.where(times < s, TRAIN, np.where(times < e, TEST, UNUSED)) for s, e in zip(starts, ends, strict=True)
        ]
        validation = [(times >= self._validation_start(scored, start)) & (times < start) for start in starts]
        period = self._period.mean_seconds if self._period else None
        task = Task("time", test_share=self.test_share / self.folds, period=period)
        return Split(ratings, np.stack(roles), tuple(numbers), np.stack(validation), task=task, starts=starts)

    def describe(self) -> str:
        if self.period:
            periods = "one period" if self.folds == 1 else f"{self.folds} successive periods"
            place = f"from {self.start}" if self.start else "at the end of the data"
            return f"{periods} of {self.period} {place}, tested after training on all earlier events"
        periods = "" if self.folds == 1 else f" in {self.folds} successive periods, each"
        if self.start:
            return f"a cut at {self.start}, with the later events tested{periods} after training on all earlier ones"
        cut = f"a cut at the moment that leaves nearest to {self.test_share:.0%} of the events after it"
        return f"{cut}, which were tested{periods} after training on all earlier ones"

    def warning(self, split: Split) -> str | None:
        if len(split) < self.folds:
            return f"{self.folds - len(split)} of the {self.folds} periods hold nothing to test, and are left out."
        if self.start or self.period or self.reserve or not split.starts:
            return None
        times = split.ratings.events.require_times("split=time")
        share = np.mean((times if split.task.repeats else times[split.ratings.earliest_events()]) >= split.starts[0])
        if abs(share / self.test_share - 1) < 0.2:
            return None
        tested = f"{share:.0%} are tested, and not split.test_share={self.test_share:g}"
        return f"Many {split.ratings.noun} share a time, so {tested}."

    def _edges(self, times: Floats, scored: Floats) -> list[float]:
        """Return the start of each period, and then the end of the last."""
        first, last = float(times.min()), float(times.max())
        if self._period and self._start is not None:
            edges = [self._period.after(self._start, n) for n in range(self.folds + 1)]
        elif self._period:  # The periods end a second after the last event, so that it lies inside.
            edges = [self._period.after(last + 1, n) for n in range(-self.folds, 1)]
        elif self._start is not None:
            edges = [*np.linspace(self._start, last, self.folds, endpoint=False).tolist(), np.inf]
        else:
            return [*self._starts_by_share(scored), np.inf]
        span = f"The data runs from {moment_text(first)} to {moment_text(last)}"
        if edges[0] <= first:
            remedy = (
                "Choose a later split.start." if self.start else "Use a shorter split.period, or fewer split.folds."
            )
            raise UserError(f"{span}, so nothing comes before the first test period to train on. {remedy}")
        if edges[-2] > last:
            remedy = "Choose an earlier split.start" + (", or fewer split.folds." if edges[0] <= last else ".")
            raise UserError(f"{span}, so the last test period would start after its end. {remedy}")
        return edges

    def _starts_by_share(self, scored: Floats) -> list[float]:
        starts = _moments_before(scored, self.test_share * np.arange(self.folds, 0, -1) / self.folds)
        if len(set(starts)) < self.folds or starts[0] == scored.min():
            raise UserError(
                f"The data's {len(np.unique(scored)):,} distinct times leave a period of split=time empty. "
                "Use fewer split.folds, a column with finer times, or split=ratings."
            )
        return starts.tolist()

    def _validation_start(self, scored: Floats, start: float) -> float:
        """Return the moment from which a fold's training events validate: one period back, or else the usual share."""
        earlier = scored[scored < start]
        if self._period and earlier.min() < (one_back := self._period.after(start, -1)) <= earlier.max():
            return one_back
        return float(_moments_before(earlier, self.test_share)[0])

    @classmethod
    def like(cls, task: Task) -> Time:
        """Return the scheme that makes one fold for that task."""
        return cls(period=timedelta(seconds=task.period)) if task.period else cls(test_share=task.test_share)


def _moments_before(times: Floats, latest_shares: Floats | float) -> Floats:
    """Return the moments that leave as nearly as possible those shares of the times after them."""
    moments, counts = np.unique(times, return_counts=True)
    shares = counts[::-1].cumsum()[::-1] / len(times)
    first = min(1, len(moments) - 1)  # Something must come before the cut.
    return moments[[first + np.abs(shares[first:] - wanted).argmin() for wanted in np.atleast_1d(latest_shares)]]
