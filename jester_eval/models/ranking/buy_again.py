"""The `buy_again` baseline: what the user has had most often."""

import numpy as np

from jester_eval.data import Ratings, Task
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.scorers import SparseScores


class BuyAgain(Ranker):
    """Scores an item by how many times the user has liked it. Popularity breaks ties, and fills the rest of a list."""

    def caveat(self, ratings: Ratings, task: Task) -> str | None:
        return None if task.repeats else f"Without repeats=true, {self.label} can only list the most popular items."

    def list_scorer(self, given: Ratings) -> SparseScores:
        counts = given.matrix(np.zeros(len(given)))
        cells = given.per_event(np.arange(len(given)))
        tie_breaks = self.popularity() / 2
        liked_times = np.bincount(cells, self.is_liked(given.events), len(given))
        counts.data = liked_times + tie_breaks[given.items]
        return SparseScores(counts.__getitem__, tie_breaks)
