"""The `buy_again` baseline: what the user has had most often."""

from typing import Self

import numpy as np

from jester_eval.data import Ratings, Task
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.ranking.trending import Trending
from jester_eval.models.scorers import SparseScores


class BuyAgain(Ranker):
    """Scores an item by how many times the user has liked it.

    What is trending breaks ties, and fills the rest of a list. Unless the cut is by time, popularity does.
    """

    def caveat(self, ratings: Ratings, task: Task) -> str | None:
        return None if task.repeats else f"Without repeats=true, {self.label} can only list the most popular items."

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        counts = Trending().fit(train).latest_counts if train.usual_task.cut == "time" else self.likes
        self.tie_breaks = counts / (2 * counts.max() or 1)
        return self

    def list_scorer(self, given: Ratings) -> SparseScores:
        counts = given.matrix(np.zeros(len(given)))
        cells = given.per_event(np.arange(len(given)))
        liked_times = np.bincount(cells, self.is_liked(given.events), len(given))
        counts.data = liked_times + self.tie_breaks[given.items]
        return SparseScores(counts.__getitem__, self.tie_breaks)
