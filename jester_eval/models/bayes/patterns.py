"""Features from who rated what. What a user chose to rate says much of their taste, whatever they then gave it."""

from typing import Self

import numpy as np
import scipy

from jester_eval.common.arrays import Floats
from jester_eval.common.settings import Settings
from jester_eval.models.kernels.posteriors import SparseRows
from jester_eval.models.kernels.subspace import leading_axes

_MOST_AXES, _FEWEST_AXES, _MOST_NUMBERS = 96, 16, 20_000_000
_ROW_POWER, _COLUMN_POWER = -0.4, -0.25
"""A cell of the who-rated-what matrix holds its row's count and its column's, each raised to its power."""
_FEW_DAMPING, _FEW_WEIGHT = 5, 4


class Patterns(Settings):
    """Describes each row by its coordinates on the leading singular vectors of the who-rated-what matrix."""

    def fit(self, cells: SparseRows, rng: np.random.Generator) -> Self:
        """Find those singular vectors, and the averages that centre the features."""
        column_counts = np.bincount(cells.columns, minlength=cells.n_columns)
        weights = np.maximum(column_counts, 1) ** _COLUMN_POWER
        matrix = _weighted_rows(cells, np.maximum(cells.counts, 1) ** _ROW_POWER)
        matrix.data *= weights[cells.columns]
        count = int(np.clip(_MOST_NUMBERS // max(matrix.shape), _FEWEST_AXES, _MOST_AXES))
        axes = leading_axes(matrix, min(count, 1 + min(matrix.shape) // 4), rng)
        places = matrix @ axes
        unit = np.sqrt(np.mean(places**2))
        self.axes, self.mean_place = axes * weights[:, None] / unit, places.mean(axis=0) / unit
        self.mean_axis = column_counts @ self.axes / len(cells.columns)
        self.mean_log_count = float(np.log(cells.counts).mean())
        return self

    def of_whole(self, cells: SparseRows) -> list[Floats]:
        """Return the features of rows that are as complete as the fitted ones.

        They come in three groups: a 1, the logarithm of the row's count, and its coordinates.
        """
        counts = np.maximum(cells.counts, 1)
        places = _weighted_rows(cells, counts**_ROW_POWER) @ self.axes - self.mean_place
        return [np.ones((len(cells), 1)), np.log(counts)[:, None] - self.mean_log_count, places]

    def of_few(self, cells: SparseRows) -> list[Floats]:
        """Return the features of rows with only a few of their ratings: a 1, and the mean coordinates.

        The count is left out, since it says nothing about such a row.
        """
        means = _weighted_rows(cells, _FEW_WEIGHT / (cells.counts + _FEW_DAMPING)) @ (self.axes - self.mean_axis)
        return [np.ones((len(cells), 1)), means]


def thinned(cells: SparseRows, rng: np.random.Generator) -> SparseRows:
    """Keep a random part of each row's cells, to imitate new users. The part's size is log-uniform."""
    shares = (cells.counts + 1) ** rng.random(len(cells)) / cells.counts
    return cells.subset(rng.random(len(cells.columns)) < np.repeat(shares, cells.counts))


def _weighted_rows(cells: SparseRows, weights: Floats) -> scipy.sparse.csr_array:
    return cells.matrix(np.repeat(weights, cells.counts))
