"""A Surprise algorithm that runs on our neighbour search."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import scipy.sparse
from surprise import KNNWithMeans, Prediction, PredictionImpossible, Trainset
from surprise.prediction_algorithms.knns import SymmetricAlgo

from jester_eval.common.arrays import Ints
from jester_eval.common.errors import UserError, suggest
from jester_eval.models.kernels.neighbour_types import Averaging, Weights
from jester_eval.models.kernels.neighbours import Averages, NeighbourIndex

_OPTIONS = {"name": "msd", "user_based": True, "min_support": 1}
_MEASURES = ("cosine", "pearson", "msd")


class BatchKNNWithMeans(KNNWithMeans):
    """A drop-in for `surprise.KNNWithMeans` that never holds a users x users array, so it has no `sim`.

    Two users who share only ratings of 0 have a cosine of 0, where stock Surprise divides by zero.
    """

    def __init__(
        self, k: int = 40, min_k: int = 1, sim_options: dict[str, Any] | None = None, verbose: bool = False
    ) -> None:
        options: dict[str, Any] = _OPTIONS | (sim_options or {})
        options["name"] = options["name"].lower()
        for name, known in [(options["name"], _MEASURES), *((key, _OPTIONS) for key in options)]:
            if name not in known:
                raise UserError(f"sim_options does not take '{name}'. {suggest(name, known)}")
        super().__init__(k=k, min_k=min_k, sim_options=options, verbose=verbose)
        self._batch: dict[tuple[int, int], tuple[float, int]] = {}

    def fit(self, trainset: Trainset) -> Self:
        """Index the training set for the neighbour search."""
        SymmetricAlgo.fit(self, trainset)
        pairs = np.array([pair for x in range(self.n_x) for pair in self.xr[x]])
        starts = np.cumsum([0, *(len(self.xr[x]) for x in range(self.n_x))])
        parts = (pairs[:, 1], pairs[:, 0].astype(np.int32), starts)
        return self.fit_matrix(scipy.sparse.csr_array(parts, shape=(self.n_x, self.n_y)))

    def fit_matrix(self, matrix: scipy.sparse.csr_array) -> Self:
        """Fit on a matrix with a row for each possible neighbour, which is quicker than building a Trainset."""
        self.candidates = NeighbourIndex(matrix)
        self.means = matrix @ np.ones(matrix.shape[1]) / np.maximum(np.diff(matrix.indptr), 1)
        return self

    def deviations(
        self, queries: scipy.sparse.csr_array, rows: Ints, columns: Ints, averagings: Sequence[Averaging]
    ) -> Averages:
        """For cells of `queries`, return how far the neighbours' ratings lie from their means, and their number."""
        return self.candidates.average_for_each_cell(self._similarity(queries), rows, columns, averagings, self.means)

    def estimate(self, u: Any, i: Any) -> tuple[float, dict[str, int]]:
        """Predict one rating from Surprise's inner ids, as `KNNWithMeans.estimate` does."""
        if not (self.trainset.knows_user(u) and self.trainset.knows_item(i)):
            raise PredictionImpossible("User and/or item is unknown.")
        estimate, neighbours = self._batch.get((u, i)) or self._estimates([(u, i)])[u, i]
        return estimate, {"actual_k": neighbours}

    def test(self, testset: Iterable[tuple[Any, Any, float]], verbose: bool = False) -> list[Prediction]:
        """Predict a whole test set in one search, which is much quicker than one rating at a time."""
        testset = list(testset)
        users = {self.trainset.to_raw_uid(u): u for u in self.trainset.all_users()}
        items = {self.trainset.to_raw_iid(i): i for i in self.trainset.all_items()}
        self._batch = self._estimates([(users[u], items[i]) for u, i, _ in testset if u in users and i in items])
        try:
            return super().test(testset, verbose)
        finally:
            self._batch = {}

    def get_neighbors(self, iid: int, k: int) -> list[int]:
        """Return the inner ids of the k nearest neighbours of a user or an item."""
        weights = np.nan_to_num(self._similarity(self.candidates.matrix).dense(np.array([iid]))[0])
        order = np.argsort(-weights, kind="stable")
        return order[order != iid][:k].tolist()

    def _similarity(self, queries: scipy.sparse.csr_array) -> Weights:
        options = self.sim_options
        similarity = self.candidates.similarity_to(NeighbourIndex(queries), options["name"], options["min_support"])
        if queries is self.candidates.matrix:  # In Surprise, a row's similarity to itself is always 1.
            return similarity.with_self_weight(np.arange(self.candidates.count), 1.0)
        return similarity

    def _estimates(self, cells: list[tuple[int, int]]) -> dict[tuple[int, int], tuple[float, int]]:
        rows, columns = self.switch(*np.array(cells, dtype=np.int32).reshape(-1, 2).T.copy())
        averaging = Averaging(self.k, min_count=max(self.min_k, 1))
        (deviations,), counts = self.deviations(self.candidates.matrix, rows, columns, [averaging])
        estimates = self.means[rows] + np.nan_to_num(deviations)
        return dict(zip(cells, zip(estimates.tolist(), counts.tolist(), strict=True), strict=True))
