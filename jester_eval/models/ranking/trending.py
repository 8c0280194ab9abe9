"""The `trending` baseline: what has been liked lately."""

from dataclasses import replace
from itertools import islice
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings, Task
from jester_eval.models.kernels.blocks import in_threads
from jester_eval.models.query import Candidates, Query, pairs_of
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.ranking.trend import MovingTrend, Trend
from jester_eval.models.scorers import Scorer, SparseScores
from jester_eval.splits import Fold, earlier_folds, overlapping_folds
from jester_eval.splits.calendar import DAY

_SHARES_OF_THE_SPAN = 2.0 ** -np.arange(0, 11.5, 0.5)
"""The half-lives that are tried, besides an endless one."""
_SMOOTHING = [1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1]
_FOLDS_BY_TIME, _FOLDS_BY_LAST_EVENTS = 4, 2
_LIST_SIZE = 10
_MOST_VALIDATION_CELLS = 3_000_000
_ITEMS_IN_REACH = 300
"""When all users ask at once, validation ranks only this many of the leading items."""


class Trending(Ranker):
    """Scores an item by its likes before the moment of asking, each halved in weight for every half-life of its age.

    Without dates, and under a split that ignores time, it counts all likes equally, as `most_popular` does.
    """

    half_life_days: PositiveFloat | None = None
    """Null chooses the half-life whose lists do best on the latest training data."""

    def caveat(self, ratings: Ratings, task: Task) -> str | None:
        if ratings.is_dated and task.cut:
            return None
        cause = "This split ignores time" if ratings.is_dated else "This data has no dates"
        return f"{cause}, so {self.label} lists the most popular items."

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        self.repeats, self.half_life = train.usual_task.repeats, None
        self.latest_counts = self.likes.astype(float)
        if train.is_dated and self.likes.any():
            self.items, self.times = self._likes_by_time(train)
            self.half_life = self.half_life_days * DAY if self.half_life_days else self._best_half_life(train.compact())
            self.latest_counts = Trend(self.items, self.times, train.n_items, self.half_life).at(np.inf)
        return self

    def query_scorer(self, query: Query) -> Scorer:
        moments = query.moments
        if self.half_life is None or moments is None or (moments[query.users] >= self.times[-1]).all():
            return SparseScores.for_everyone(self.latest_counts)
        trend = MovingTrend(self.items, self.times, len(self.likes), self.half_life)
        return lambda users: trend.rows(moments[users])

    def side_information(self) -> list[str]:
        return ["the times of the training ratings"] if self.half_life else []

    def facts(self) -> dict[str, float]:
        return {"half_life_days": self.half_life / DAY} if self.half_life else {}

    def _likes_by_time(self, ratings: Ratings) -> tuple[Ints, Floats]:
        """Return the items and times of the likes, oldest first. Repeats count only where they can be hits."""
        liked = self.liked(ratings.events if self.repeats else ratings)
        times = liked.require_times(self.label)
        order = np.argsort(times, kind="stable")
        return liked.items[order], times[order]

    def _best_half_life(self, train: Ratings) -> float:
        """Choose by nDCG on earlier cuts. Of equals, as on tiny data, the nearest to an eighth of the span wins."""
        span = max(self.times[-1] - self.times[0], 1.0)
        half_lives = np.append(100 * span, span * _SHARES_OF_THE_SPAN)
        task = train.usual_task if train.usual_task.cut else replace(train.usual_task, cut="time")
        gains = np.zeros(len(half_lives))
        if task.cut == "time":
            folds = islice(overlapping_folds(train, 0, task), _FOLDS_BY_TIME)
        else:
            folds = islice(earlier_folds(train, 0, task), _FOLDS_BY_LAST_EVENTS)
        for fold in folds:
            gains += self._validation_gains(fold, half_lives)
        # Neighbouring half-lives give much the same lists, so averaging over them takes out some of the noise.
        smoothed = np.convolve(np.pad(gains, len(_SMOOTHING) // 2, mode="edge"), _SMOOTHING, mode="valid")
        best = half_lives[smoothed >= smoothed.max() - 1e-9]
        return float(best[np.abs(np.log(8 * best / span)).argmin()])

    def _validation_gains(self, fold: Fold, half_lives: Floats) -> Floats:
        """Sum the nDCG of a sample of the fold's users, for each half-life."""
        targets, n_items, moments = self.liked(fold.test), fold.train.n_items, fold.moments
        items, times = self._likes_by_time(fold.train)
        if moments is None or not (len(targets) and len(items)):
            return np.zeros(len(half_lives))
        at_once = fold.task.cut == "time"
        most_users = _MOST_VALIDATION_CELLS // (_ITEMS_IN_REACH if at_once else n_items) + 1
        users = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(targets.user_counts))[:most_users])
        barred = Query(fold.given, users, candidates=Candidates(self.repeats)).barred[users]
        hits, discounts = pairs_of(targets)[users], 1 / np.log2(np.arange(_LIST_SIZE) + 2)
        ideal = discounts.cumsum()[np.minimum(targets.user_counts[users], _LIST_SIZE) - 1]

        def gain(half_life: float) -> float:
            if at_once:
                leaders = np.argsort(-Trend(items, times, n_items, half_life).at(np.inf))[:_ITEMS_IN_REACH]
                rows, places = hits[:, leaders].nonzero()
                with_hits, own_row = np.unique(rows, return_inverse=True)
                ranks = np.cumsum(~barred[:, leaders][with_hits].toarray(), axis=1, dtype=np.int32)[own_row, places]
            else:
                scores = MovingTrend(items, times, n_items, half_life).rows(moments[users])
                scores[barred.nonzero()] = -1
                best = np.sort(scores, axis=1)[:, -_LIST_SIZE - 1 :]
                rows, columns = hits.nonzero()
                ranks = np.count_nonzero(best[rows] >= scores[rows, columns, None], axis=1)
            listed = ranks <= _LIST_SIZE
            return float(np.sum(discounts[ranks[listed] - 1] / ideal[rows[listed]]))

        return np.array(list(in_threads(gain, half_lives.tolist())))
