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
    """r(u, i) = the mean rating of i in u's cluster.

    Users lie in the plane of the first two principal components of their standardised gauge ratings. The plane
    is cut into 4 x 4 rectangles, and the four at the origin are cut again, `depth` times in all. A user who
    rated only some gauge items is placed by a ridge fit to those; one who rated none gets no answer.
    """

    search_space: ClassVar[SearchSpace] = {"depth": [1, 2, 3, 4]}

    gauge: list[str] | None = None
    """Null takes the `gauge_size` most rated items."""
    gauge_size: PositiveInt = 10
    depth: PositiveInt = 3
    """3 gives the paper's 40 clusters."""

    def prepare(self, ratings: Ratings) -> None:
        if unknown := sorted(set(self.gauge or []) - set(ratings.item_ids)):
            raise UserError(f"model.gauge names {unknown[0]!r}, which is no item of this data. Correct or drop it.")

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        most_rated = train.item_ids[np.argsort(-train.item_counts, kind="stable")[: self.gauge_size]]
        self.means = np.nan_to_num(train.item_means())
        self.deviations = np.sqrt(np.nan_to_num(train.item_means((train.values - self.means[train.items]) ** 2)))
        self.in_gauge = np.isin(train.item_ids, self.gauge or most_rated) & (self.deviations > 1e-9)
        gauged = self._standardised(train)
        columns = np.flatnonzero(self.in_gauge)
        spectrum = truncated_svd(gauged.matrix()[:, columns], rank=2)
        rank = spectrum.vectors.shape[1]
        self.axes = np.zeros((train.n_items, 2))
        self.axes[columns, :rank] = spectrum.vectors * spectrum.singular_values[:rank] / np.sqrt(train.n_users)
        points = self._points(gauged)
        self.reach = np.maximum(np.abs(points).max(axis=0), 1e-9)
        clusters = self._clusters(points)
        members = scipy.sparse.csr_array(
            (gauged.user_counts > 0, (clusters, np.arange(train.n_users))), (16 * self.depth, train.n_users), float
        )
        sums, counts = ((members @ train.matrix(v)).toarray() for v in (train.values, np.ones(len(train))))
        self.cluster_means = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        gauged = self._standardised(given)
        predictions = self.cluster_means[self._clusters(self._points(gauged))[users], items]
        return np.where(gauged.user_counts[users] > 0, predictions, np.nan)

    def _standardised(self, ratings: Ratings) -> Ratings:
        gauged = ratings.subset(self.in_gauge[ratings.items])
        return replace(gauged, values=(gauged.values - self.means[gauged.items]) / self.deviations[gauged.items])

    def _points(self, gauged: Ratings) -> Floats:
        # With the whole gauge set rated, this is the paper's projection, with each axis rescaled.
        return ridge_rows(gauged.matrix(), self.axes, 0.5)

    def _clusters(self, points: Floats) -> Ints:
        points = np.clip(points / self.reach, -0.999, 0.999)
        distance = np.maximum(np.abs(points).max(axis=1), 1e-9)
        ring = np.minimum(-np.log2(distance), self.depth - 1).astype(int)
        x, y = np.clip(np.floor(points * 2.0 ** (ring[:, None] + 1)).astype(int) + 2, 0, 3).T
        return 16 * ring + 4 * x + y
