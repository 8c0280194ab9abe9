"""How much each item has been liked lately."""

from math import isqrt

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data.events import gather_rows

_MOST_TABLE_CELLS = 20_000_000


class Trend:
    """Counts each item's events, with the weight of an event halved for every half-life of its age."""

    def __init__(self, items: Ints, times: Floats, n_items: int, half_life: float) -> None:
        """Take the events' items and times, which must be sorted by time."""
        self.items, self.times, self.n_items, self.half_life = items, times, n_items, half_life

    def at(self, moment: float) -> Floats:
        """Return each item's count from the events before that moment."""
        return self._counts(0, int(self.events_before(np.array(moment))))

    def events_before(self, moments: Floats) -> Ints:
        """Count the events before each moment. From the latest event on, that is all of them."""
        if not len(self.times):
            return np.zeros(moments.shape, dtype=np.int64)
        return np.where(moments >= self.times[-1], len(self.times), np.searchsorted(self.times, moments))

    def _counts(self, first: int, stop: int) -> Floats:
        """Count the events `first:stop`, as they weigh at the time of the last of them."""
        if stop == first:
            return np.zeros(self.n_items)
        weights = np.exp2((self.times[first:stop] - self.times[stop - 1]) / self.half_life)
        return np.bincount(self.items[first:stop], weights, self.n_items).astype(float)


class MovingTrend(Trend):
    """A trend that is asked at many moments. It keeps the counts at some checkpoints, and adds the events since."""

    def __init__(self, items: Ints, times: Floats, n_items: int, half_life: float) -> None:
        super().__init__(items, times, n_items, half_life)
        self.step = len(times) // max(1, min(isqrt(len(times)), _MOST_TABLE_CELLS // n_items)) + 1
        stops = np.arange(0, len(times) + 1, self.step)
        self.checkpoints = np.zeros((len(stops), n_items))
        for row, stop in enumerate(stops[1:], start=1):
            earlier = self.checkpoints[row - 1] * self._decay(stops[row - 1], stop)
            self.checkpoints[row] = earlier + self._counts(stop - self.step, stop)

    def rows(self, moments: Floats) -> Floats:
        """Return moments x items: what `at` gives for each of those moments."""
        stops = self.events_before(moments)
        checkpoints = stops // self.step
        firsts = checkpoints * self.step
        counts = self.checkpoints[checkpoints] * self._decay(firsts, stops)[:, None]
        _, events = gather_rows(np.column_stack([firsts, stops]).ravel(), 2 * np.arange(len(stops)))
        rows = np.repeat(np.arange(len(stops)), stops - firsts)
        np.add.at(counts.ravel(), rows * self.n_items + self.items[events], self._decay(events + 1, stops[rows]))
        return counts

    def _decay(self, earlier_stops: Ints, later_stops: Ints) -> Floats:
        """Return the factor by which a count fades between the ends of two runs of events."""
        earlier, later = (self.times[np.maximum(stops - 1, 0)] for stops in (earlier_stops, later_stops))
        return np.exp2((earlier - later) / self.half_life)
