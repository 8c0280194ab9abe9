"""Eigentaste (Goldberg, Roeder, Gupta and Perkins, 2001)."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import scipy
from pydantic import PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.kernels.spectrum import truncated_svd
from jester_eval.models.variants import SearchSpace


class Eigentaste(Model):
    """Predicts an item's mean rating in the user's cluster, which follows from a few items, the gauge set.

    Users lie in the plane of the first two principal components of their standardised gauge ratings. The plane
    is cut into 4 x 4 rectangles, and the four at the origin are cut again, `depth` times in all. A user who
    rated only some gauge items is placed by a ridge fit to those. One who rated none gets no answer.
    """

    goes_by_history: ClassVar[bool] = True
    search_space: ClassVar[SearchSpace] = {"depth": [1, 2, 3, 4]}

    gauge: list[str] | None = None
    """The ids of the items that place a user in the plane. Null takes the `gauge_size` most rated items."""
    gauge_size: PositiveInt = 10
    depth: PositiveInt = 3
    """How many times the plane is cut. A depth of 3 gives the paper's 40 clusters."""

    def prepare(self, ratings: Ratings) -> None:
        if unknown := sorted(set(self.gauge or []) - set(ratings.item_ids)):
            raise UserError(f"model.gauge names {unknown[0]!r}, which is no item of this data. Correct or drop it.")

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        most_rated = train.item_ids[np.argsort(-train.item_counts, kind="stable")[: self.gauge_size]]
        self.means = np.nan_to_num(train.item_means())
        self.deviations = np.sqrt(np.nan_to_num(train.item_means((train.values - self.means[train.items]) ** 2)))
        self.in_gauge = np.isin(train.item_ids, self.gauge or most_rated) & (self.deviations > 1e-9)
        on_gauge = self._standardised(train)
        columns = np.flatnonzero(self.in_gauge)
        spectrum = truncated_svd(on_gauge.matrix()[:, columns], rank=2)
        rank = spectrum.vectors.shape[1]
        self.axes = np.zeros((train.n_items, 2))
        self.axes[columns, :rank] = spectrum.vectors * spectrum.singular_values[:rank] / np.sqrt(train.n_users)
        points = self._points(on_gauge)
        self.reach = np.maximum(np.abs(points).max(axis=0), 1e-9)
        clusters = self._clusters(points)
        members = scipy.sparse.csr_array(
            (on_gauge.user_counts > 0, (clusters, np.arange(train.n_users))), (16 * self.depth, train.n_users), float
        )
        sums, counts = ((members @ train.matrix(v)).toarray() for v in (train.values, np.ones(len(train))))
        self.cluster_means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        on_gauge = self._standardised(given)
        predictions = self.cluster_means[self._clusters(self._points(on_gauge))[users], items]
        return np.where(on_gauge.user_counts[users] > 0, predictions, np.nan)

    def _standardised(self, ratings: Ratings) -> Ratings:
        """Return the ratings of the gauge items, each less its item's mean and over its standard deviation."""
        on_gauge = ratings.subset(self.in_gauge[ratings.items])
        return replace(
            on_gauge, values=(on_gauge.values - self.means[on_gauge.items]) / self.deviations[on_gauge.items]
        )

    def _points(self, on_gauge: Ratings) -> Floats:
        """Return each user's place in the plane."""
        # With the whole gauge set rated, this is the paper's projection, with each axis rescaled.
        return ridge_rows(on_gauge.matrix(), self.axes, 0.5)

    def _clusters(self, points: Floats) -> Ints:
        """Return the number of the rectangle in which each point lies."""
        points = np.clip(points / self.reach, -0.999, 0.999)
        distance = np.maximum(np.abs(points).max(axis=1), 1e-9)
        ring = np.minimum(-np.log2(distance), self.depth - 1).astype(int)
        x, y = np.clip(np.floor(points * 2.0 ** (ring[:, None] + 1)).astype(int) + 2, 0, 3).T
        return 16 * ring + 4 * x + y
