"""A small Bayesian linear regression for each row of a sparse matrix, in single precision.

A symmetric matrix is packed as its upper triangle, row by row. So a triangle of width n starts with the first row,
and the triangle of the other n - 1 rows follows. No result depends on the threads. Outside a training set, no row's
result depends on another row.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from itertools import pairwise
from math import isqrt
from typing import Any

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.kernels.blocks import in_threads

_LANES = 64
"""Matrices that are inverted side by side, so that each step is one vector instruction for several of them."""
_ROW_COST = 50
"""Solving for a row takes as long as adding up this many of its cells."""
_MOST_COST_OF_A_BLOCK, _MOST_COST_OF_A_TILED_BLOCK = 200_000, 2_000_000
_THREADS_PAY_FROM = 40_000
_LEAST_DENSITY_FOR_BLAS = 0.3
_TILE_BYTES, _FEWEST_CELLS_IN_A_TILE = 2_500_000, 8
_USES_OF_A_TILE = 20
"""A block has this many cells for each column, so that a tile is read often while it is in the cache."""


@cache
def loops() -> Any:
    """Import and return the module of compiled loops. The import is slow, so it waits until they are needed."""
    return import_module("jester_eval.models.kernels.normal_loops")


@dataclass(frozen=True)
class SparseRows:
    """The positions of a sparse matrix's cells, row by row. Their values are kept apart, in the same order."""

    starts: Ints
    columns: Ints
    n_columns: int
    is_training_set: bool = False
    """Allows two faster ways to add up, in which a row's rounding depends on the other rows.

    A large table is read in tiles that fit the cache, and a matrix with few gaps is multiplied as a dense one.
    """

    @classmethod
    def of(cls, matrix: scipy.sparse.csr_array) -> SparseRows:
        """Take the positions of a CSR matrix's cells."""
        return cls(np.array(matrix.indptr, np.int32), np.array(matrix.indices, np.int32), matrix.shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Ints:
        """The number of cells in each row."""
        return np.diff(self.starts)

    @cached_property
    def ones(self) -> Floats:
        """A 1 for each cell."""
        return np.ones(len(self.columns), np.float32)

    def matrix(self, values: np.ndarray) -> scipy.sparse.csr_array:
        """Return a CSR matrix that holds `values` in these cells."""
        return scipy.sparse.csr_array((values, self.columns, self.starts), (len(self), self.n_columns))

    def subset(self, keep: Bools, n_columns: int | None = None) -> SparseRows:
        """Return only the cells that `keep` marks. The rows keep their numbers."""
        kept = np.flatnonzero(keep)
        starts = np.searchsorted(kept, self.starts).astype(np.int32)
        return SparseRows(starts, self.columns[kept], n_columns or self.n_columns)

    def transposed(self) -> tuple[SparseRows, Ints]:
        """Return the cells of the transposed matrix, and the position that each of them has in this one."""
        positions = self.matrix(np.arange(len(self.columns), dtype=np.int32)).T.tocsr()
        return replace(SparseRows.of(positions), is_training_set=True), positions.data

    def in_blocks(self, work: Callable[[slice], None]) -> None:
        """Call `work` on all cores, for blocks of rows that take about equally long."""
        if len(self._blocks) == 1:
            work(self._blocks[0])
        else:
            list(in_threads(work, self._blocks))

    def sums(self, rows: slice, table: Floats, weights: Floats | None = None) -> Floats:
        """Return those rows of the product of this matrix and `table`. The cells hold `weights`, or else ones."""
        if weights is None and self._dense is not None:
            return self._dense[rows] @ table
        sums = np.zeros((rows.stop - rows.start, table.shape[1]), np.float32)
        starts = self.starts[rows.start : rows.stop + 1]
        tiles = min(table.nbytes // _TILE_BYTES, int(starts[-1] - starts[0]) // (_FEWEST_CELLS_IN_A_TILE * len(starts)))
        weights = self.ones if weights is None else weights
        loops().add_sparse_product(
            starts, self.columns, weights, table, sums, max(1, tiles) if self.is_training_set else 1
        )
        return sums

    def add_dots(self, left: Floats, right: Floats, values: Floats) -> None:
        """Add left[row] . right[column] to each cell's value."""
        left, right = single(left), single(right)

        def add(rows: slice) -> None:
            loops().add_cell_dots(self.starts[rows.start : rows.stop + 1], self.columns, left[rows], right, values)

        self.in_blocks(add)

    @cached_property
    def _dense(self) -> Floats | None:
        """The matrix with a 1 in each cell as a dense array, if that is allowed and faster."""
        pays = len(self.columns) >= _LEAST_DENSITY_FOR_BLAS * len(self) * self.n_columns
        return self.matrix(self.ones).toarray() if self.is_training_set and pays else None

    @cached_property
    def _blocks(self) -> list[slice]:
        costs = self.starts + _ROW_COST * np.arange(len(self.starts))
        most = _MOST_COST_OF_A_BLOCK
        if self.is_training_set:
            most = max(most, min(_USES_OF_A_TILE * self.n_columns, _MOST_COST_OF_A_TILED_BLOCK))
        count = 1 if costs[-1] < _THREADS_PAY_FROM else 2 * (1 + costs[-1] // (2 * most))
        edges = np.searchsorted(costs, np.linspace(0, costs[-1], count + 1))
        return [slice(first, last) for first, last in pairwise(edges.tolist())]


def solve(precisions: Floats, targets: Floats, normals: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Solve a system for each packed precision matrix A and target b.

    Return the means A^-1 b, the packed covariances A^-1, and draws from N(0, A^-1) that are made from `normals`.
    """
    means, covariances = np.array(targets, np.float32, order="C"), np.array(precisions, np.float32, order="C")
    deviations = np.zeros_like(means)
    if normals is not None:
        deviations[:] = normals
    loops().sweep(covariances, means, deviations, _places(means.shape[1]), _LANES)
    return means, covariances, deviations


def outer_products(vectors: Floats) -> Floats:
    """Return the outer product of each vector with itself, packed."""
    width = vectors.shape[1]
    triangles = np.zeros((len(vectors), width * (width + 1) // 2), np.float32)
    loops().add_outer_products(single(vectors), triangles)
    return triangles


def packed(matrices: Floats) -> Floats:
    """Pack each symmetric matrix into a vector that holds its upper triangle, row by row."""
    return single(matrices[..., np.tri(matrices.shape[-1], dtype=bool).T])


def unpacked(triangles: Floats) -> Floats:
    """Turn packed triangles back into whole symmetric matrices."""
    return triangles.take(_places(isqrt(2 * triangles.shape[-1])), axis=-1)


def single(values: np.ndarray) -> Floats:
    """Return the values as a contiguous array in single precision, as the compiled loops take them."""
    return np.ascontiguousarray(values, np.float32)


@cache
def _places(width: int) -> Ints:
    """Return the position of each cell (i, j) in a packed matrix of that width."""
    rows, columns = np.triu_indices(width)
    places = np.empty((width, width), np.int32)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places
