"""How popular each item was at a given moment."""

from typing import Self

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.models.ranking.best_list.histories import Histories, Layout

HALF_LIVES = (0.0003, 0.003, 0.02, 0.1)
"""As shares of the training data's span. The half-life that `trending` chose comes before these."""
_MOMENTS_CHARTED = 32


class Trends(Settings):
    """Counts each item's likes before a moment, with each like halved in weight for every half-life of its age."""

    layout: Layout

    def fit(self, train: Histories, by_popularity: Ints) -> Self:
        """Also make `charts`, which orders the items by their trend at each of `chart_moments`."""
        from jester_eval.models.ranking.best_list.loops import running_trends

        self.end = float(np.nextafter(train.times.max(), np.inf))
        self.rates = np.log(2) / np.append(self.layout.half_life, self.layout.span * np.array(HALF_LIVES))
        counted = train.is_liked if self.layout.repeats else train.is_liked & train.is_first
        items, times = train.items[counted], train.times[counted]
        order = np.lexsort((times, items))
        items, times = items[order], times[order]
        sums = running_trends(items, times, self.rates)
        self.first_times = np.full(train.n_items, np.inf)
        np.minimum.at(self.first_times, train.items, train.times)
        # When everyone is asked after the training data, the sums at each item's last like are all that is needed.
        kept = slice(None) if self.layout.own_moments else np.diff(items, append=-1) != 0
        self.starts = np.searchsorted(items[kept], np.arange(train.n_items + 1))
        self.times, self.sums = times[kept], sums[kept]

        earlier = np.arange(_MOMENTS_CHARTED if self.layout.own_moments else 0) / _MOMENTS_CHARTED
        self.chart_moments = np.append(np.quantile(train.times, earlier), self.end)
        trends = (self.at(np.array([moment]), by_popularity[None])[0] for moment in self.chart_moments)
        self.charts = np.stack([by_popularity[np.argsort(-row[0], kind="stable")] for row in trends])
        return self

    def clamped(self, moments: Floats) -> Floats:
        """Return the moments at which to count. A missing one, or one after the training data, becomes their end."""
        is_earlier = (moments < np.nextafter(self.end, -np.inf)) & self.layout.own_moments
        return np.where(is_earlier, moments, self.end)

    def latest_charts(self, moments: Floats) -> Ints:
        """Return the number of the latest chart that was made at or before each moment."""
        return np.maximum(np.searchsorted(self.chart_moments, moments, side="right") - 1, 0)

    def at(self, moments: Floats, items: Ints) -> Floats:
        """Return users x half-lives x places: the trend of each user's row of `items` at that user's moment."""
        from jester_eval.models.ranking.best_list.loops import trends_at

        return trends_at(self.starts, self.times, self.sums, self.rates, moments, items)

    def ages(self, moments: Floats, items: Ints) -> Floats:
        """Return the time since each item's first event, as a share of the span. It is 0 if that is yet to come."""
        return np.maximum(moments[:, None] - self.first_times[items], 0) / self.layout.span
