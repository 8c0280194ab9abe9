"""Neighbour search in blocks of rows. User CF and item CF are the same search on transposed matrices."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from time import perf_counter

import numpy as np
import scipy.sparse

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import notice, progress
from jester_eval.models.kernels import compiled
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.kernels.products import with_data

MEASURES = {
    "cosine": compiled.COSINE,
    "whole_cosine": compiled.WHOLE_COSINE,
    "pearson": compiled.PEARSON,
    "msd": compiled.MSD,
}
LONG_SEARCH_SECONDS = 30
_DENSE_FROM = 0.15
_NO_DENSE = np.empty((0, 0))

Weights = Callable[[Ints], Floats]
"""From some rows' numbers to their weights: rows x candidates."""


class Candidates:
    """The possible neighbours, one a row, in the layouts that the compiled loops read."""

    def __init__(self, matrix: scipy.sparse.sparray) -> None:
        self.matrix = matrix
        self.count, self.width = matrix.shape
        self.is_dense = matrix.nnz >= _DENSE_FROM * self.count * self.width

    @cached_property
    def by_row(self) -> compiled.Sparse:
        return _parts(self.matrix.tocsr())

    @cached_property
    def by_column(self) -> compiled.Sparse:
        return _parts(self.matrix.tocsc())

    @cached_property
    def dense(self) -> Floats:
        if not self.is_dense:
            return _NO_DENSE
        starts, rows, values = self.by_column
        dense = np.full((self.width, self.count), np.nan)
        dense.ravel()[np.repeat(np.arange(self.width) * self.count, np.diff(starts)) + rows] = values
        return dense

    @cached_property
    def norms(self) -> Floats:
        return np.sqrt(with_data(self.matrix, self.matrix.data**2) @ np.ones(self.width))

    def similarity_to(self, queries: Candidates, measure: str, min_support: int = 1) -> Weights:
        """NaN where the similarity is undefined, as when two rows have nothing in common."""
        norms = self.norms if measure == "whole_cosine" else np.empty(self.count)
        data = (queries.by_row, self.by_column, self.dense, norms, MEASURES[measure], min_support)
        return lambda rows: compiled.similarities(rows.astype(np.int32), *data)

    def nearest_for_each_cell(
        self, weights: Weights, rows: Ints, columns: Ints, k: int | None, offsets: Floats, floor: float = 0.0
    ) -> Floats:
        """Over the k candidates of most weight above `floor` that have a value in the cell's column:
        the sum of weight * (value - the candidate's offset), the sum of the weights, and their number.
        """
        k = min(k or self.count, self.count)
        dense = self.dense if self.matrix.nnz > 8 * k * self.width else _NO_DENSE
        data = (self.by_column, dense, offsets, k, floor)
        return self._search(compiled.sum_nearest_for_each_cell, weights, rows, columns, data)

    def nearest_for_each_row(
        self, weights: Weights, rows: Ints, columns: Ints, k: int, missing_counts: bool = False
    ) -> Floats:
        """The same three sums, over one set of k candidates of positive weight for each row."""
        data = (self.by_row, self.width, min(k, self.count), 0.0, missing_counts)
        return self._search(compiled.sum_nearest_for_each_row, weights, rows, columns, data)

    def _search(self, kernel: Callable[..., None], weights: Weights, rows: Ints, columns: Ints, data: tuple) -> Floats:
        cells = np.arange(len(rows) + 1, dtype=np.int32)
        # A transposition is the quickest way to group the cells by row.
        grouped = scipy.sparse.csr_array((columns, rows, cells), (len(rows), rows.max(initial=0) + 1)).tocsc()
        wanted = np.flatnonzero(np.diff(grouped.indptr))
        starts = np.append(grouped.indptr[wanted], len(rows)).astype(np.int32)
        grouped_columns = grouped.data.astype(np.int32)
        sums = np.empty((len(rows), 3))

        def work(part: slice) -> None:
            kernel(weights(wanted[part]), starts[part.start : part.stop + 1], grouped_columns, *data, sums)

        parts = blocks(len(wanted), self.count, min(1_000_000, len(wanted) * self.count // 8))
        began, announced = perf_counter(), False
        for done, _ in enumerate(progress(in_threads(work, parts), "neighbours", len(parts)), start=1):
            if not announced and (elapsed := perf_counter() - began) > 1:
                announced = True
                _announce(elapsed * len(parts) / done)
        in_order = np.empty(len(rows), dtype=np.int32)
        in_order[grouped.indices] = cells[:-1]
        return sums.take(in_order, axis=0).T


def weighted_mean(sums: Floats, damping: float = 0.0, min_count: int = 1) -> Floats:
    """NaN where there are too few neighbours, or their weights cancel."""
    totals, weights, counts = sums
    answered = (counts >= min_count) & (np.abs(weights + damping) > 1e-12)
    return np.divide(totals, weights + damping, out=np.full(len(totals), np.nan), where=answered)


def _parts(matrix: scipy.sparse.sparray) -> compiled.Sparse:
    return (
        np.require(matrix.indptr, np.int32, ["C", "W"]),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, np.float64, ["C", "W"]),
    )


def _announce(seconds: float) -> None:
    if seconds > LONG_SEARCH_SECONDS:
        notice(
            f"Exact neighbour search will take about {seconds / 60:.1f} min for each fold. "
            "model.sample=20000 uses only that many training users, and is faster in proportion."
        )
