"""Finding the nearest neighbours of rows, and averaging their values.

User CF and item CF are the same search on transposed matrices. This module imports Numba, which is slow, so import it
only where it is used. It imports the loops that few searches need even later, since the first import compiles them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import notice, progress
from jester_eval.models.kernels import cell_averages, similarity_loops
from jester_eval.models.kernels.blocks import blocks, in_threads, uneven_blocks
from jester_eval.models.kernels.neighbour_types import DENSE_FROM, Averaging, Weights
from jester_eval.models.kernels.products import compiled_parts, with_data
from jester_eval.models.kernels.similarity_loops import Sparse

MEASURES = {
    "cosine": similarity_loops.COSINE,
    "whole_cosine": similarity_loops.WHOLE_COSINE,
    "pearson": similarity_loops.PEARSON,
    "msd": similarity_loops.MSD,
}
LONG_SEARCH_SECONDS = 30
_MOST_OVERLAP = 0.1
"""If at most this share of all pairs of rows have something in common, it is quicker to visit only those."""
_BLOCK_WEIGHTS = 1_000_000
_NO_DENSE = np.empty((0, 0))
_NO_SPARSE = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


class Averages(NamedTuple):
    """The result of a search."""

    means: list[Floats]
    """For each `Averaging`, each cell's mean."""
    counts: Ints
    """Each cell's number of neighbours under the largest k."""


@dataclass(eq=False)
class NeighbourIndex:
    """A matrix whose rows are the possible neighbours, or candidates, in the forms that the compiled loops read."""

    matrix: scipy.sparse.sparray

    def __post_init__(self) -> None:
        self.count, self.width = self.matrix.shape
        self.is_dense = self.matrix.nnz >= DENSE_FROM * self.count * self.width

    @cached_property
    def by_row(self) -> Sparse:
        """The matrix's entries, row by row."""
        return compiled_parts(self.matrix.tocsr())

    @cached_property
    def by_column(self) -> Sparse:
        """The matrix's entries, column by column."""
        return compiled_parts(self.matrix.tocsc())

    @cached_property
    def dense(self) -> Floats:
        """The transposed matrix with NaN in the missing cells, or an empty array if the matrix is too sparse."""
        if not self.is_dense:
            return _NO_DENSE
        starts, rows, values = self.by_column
        dense = np.full((self.width, self.count), np.nan)
        dense.ravel()[np.repeat(np.arange(self.width) * self.count, np.diff(starts)) + rows] = values
        return dense

    @cached_property
    def norms(self) -> Floats:
        """Each row's Euclidean length."""
        return np.sqrt(with_data(self.matrix, self.matrix.data**2) @ np.ones(self.width))

    def similarity_to(self, queries: NeighbourIndex, measure: str, min_support: int = 1) -> Weights:
        """Return the similarity of each row of `queries` to each candidate, to be computed when it is needed.

        It is undefined for two rows that have fewer than `min_support` columns in common.
        """
        norms = self.norms if measure == "whole_cosine" else np.empty(self.count)
        matrices, dense = (queries.by_row, self.by_column), self.dense
        settings = (norms, MEASURES[measure], min_support)
        if not self.is_dense:
            from jester_eval.models.kernels.overlap_loops import overlapping_similarities

            shared_cells = with_data(queries.matrix, np.ones(queries.matrix.nnz)) @ np.diff(self.by_column[0])
            overlaps = np.minimum(shared_cells, self.count).astype(np.int64)

            def overlapping(rows: Ints) -> scipy.sparse.csr_array:
                parts = overlapping_similarities(_int32(rows), *matrices, *settings, overlaps[rows].sum())
                return scipy.sparse.csr_array(parts[::-1], (len(rows), self.count))

            if overlaps.sum() < _MOST_OVERLAP * np.count_nonzero(overlaps) * self.count:
                return Weights(overlapping, overlaps)
        return Weights(lambda rows: similarity_loops.similarities(_int32(rows), *matrices, dense, *settings))

    def average_for_each_cell(
        self,
        weights: Weights,
        rows: Ints,
        columns: Ints,
        averagings: Sequence[Averaging],
        offsets: Floats,
        floor: float = 0.0,
    ) -> Averages:
        """Predict each cell (rows[n], columns[n]) from the nearest candidates that have a value in its column.

        The prediction is the weighted mean of their values, each less its candidate's entry in `offsets`. Only
        weights above `floor` count.
        """
        shortlist_k = max((each.k for each in averagings if each.k and self._gains_from_shortlist(each.k)), default=0)
        data = (self.by_column, self.dense if shortlist_k else _NO_DENSE, offsets, shortlist_k, floor)
        fullest_column = int(np.diff(self.by_column[0]).max(initial=1))
        averagings = [each.at_most(fullest_column) for each in averagings]
        return self._search(cell_averages.average_for_each_cell, weights, rows, columns, averagings, data)

    def average_for_each_row(
        self,
        weights: Weights,
        rows: Ints,
        columns: Ints,
        averagings: Sequence[Averaging],
        missing_is_zero: bool = False,
    ) -> Averages:
        """Predict each cell (rows[n], columns[n]) from one set of nearest candidates for its whole row.

        Only positive weights count. With `missing_is_zero`, a neighbour with no value in the column counts as 0.
        """
        from jester_eval.models.kernels import row_averages

        data = (self.by_row, self.width, missing_is_zero)
        return self._search(row_averages.average_for_each_row, weights, rows, columns, averagings, data)

    def _gains_from_shortlist(self, k: int) -> bool:
        """Whether the columns are so full that a cell soon finds k neighbours among its row's nearest candidates."""
        return self.is_dense and self.matrix.nnz > 8 * k * self.width

    def _search(
        self,
        kernel: Callable[..., None],
        weights: Weights,
        rows: Ints,
        columns: Ints,
        averagings: Sequence[Averaging],
        data: tuple,
    ) -> Averages:
        """Run a compiled loop on blocks of rows, in threads. `data` holds that loop's own last arguments."""
        cells = np.arange(len(rows) + 1, dtype=np.int32)
        # A transposition is the quickest way to group the cells by row.
        grouped = scipy.sparse.csr_array((columns, rows, cells), (len(rows), rows.max(initial=0) + 1)).tocsc()
        wanted = np.flatnonzero(np.diff(grouped.indptr))
        starts, grouped_columns = _int32(np.append(grouped.indptr[wanted], len(rows))), _int32(grouped.data)
        averagings = [each.at_most(max(1, self.count)) for each in averagings]
        distinct = sorted(set(averagings))
        ks, dampings, min_counts = zip(*distinct, strict=True)
        by_k = (np.array(ks), np.array(dampings, float), np.array(min_counts))
        means, counts = np.empty((len(rows), len(distinct))), np.empty(len(rows), np.int32)

        def work(part: slice) -> None:
            block = weights.block(wanted[part])
            layouts = (block, _NO_SPARSE) if weights.overlaps is None else (_NO_DENSE, compiled_parts(block))
            kernel(*layouts, starts[part.start : part.stop + 1], grouped_columns, by_k, means, counts, *data)

        parts = self._blocks(weights, wanted)
        began, estimated = perf_counter(), False
        for done, _ in enumerate(progress(in_threads(work, parts), "neighbours", len(parts)), start=1):
            if not estimated and (elapsed := perf_counter() - began) > 1:
                estimated = True
                _warn_if_long(elapsed * len(parts) / done)
        in_order = np.empty(len(rows), dtype=np.int32)
        in_order[grouped.indices] = cells[:-1]
        means = means.take(in_order, axis=0)
        return Averages([means[:, distinct.index(each)] for each in averagings], counts.take(in_order))

    def _blocks(self, weights: Weights, rows: Ints) -> list[slice]:
        if weights.overlaps is None:
            return blocks(len(rows), self.count, min(_BLOCK_WEIGHTS, len(rows) * self.count // 8))
        return uneven_blocks(weights.overlaps[rows] + 1, max(_BLOCK_WEIGHTS, self.count))


def _int32(positions: Ints) -> Ints:
    return np.require(positions, np.int32, ["C", "W"])


def _warn_if_long(seconds: float) -> None:
    if seconds > LONG_SEARCH_SECONDS:
        notice(
            f"Exact neighbour search will take about {seconds / 60:.1f} min for each fold. "
            "model.sample=20000 uses only that many training users, and is faster in proportion."
        )
