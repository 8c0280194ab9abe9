"""Neighbour search in blocks of rows. User CF and item CF are the same search on transposed matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import notice, progress
from jester_eval.models.kernels import compiled
from jester_eval.models.kernels.blocks import blocks, in_threads, uneven_blocks
from jester_eval.models.kernels.neighbour_types import Averaging, Weights
from jester_eval.models.kernels.products import with_data

MEASURES = {
    "cosine": compiled.COSINE,
    "whole_cosine": compiled.WHOLE_COSINE,
    "pearson": compiled.PEARSON,
    "msd": compiled.MSD,
}
LONG_SEARCH_SECONDS = 30
_DENSE_FROM = 0.15
_MOST_OVERLAP = 0.1
"""Up to this share of all pairs, visiting only those that overlap is the quicker way."""
_BLOCK_WEIGHTS = 1_000_000
_NO_DENSE = np.empty((0, 0))
_NO_SPARSE = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


class Averages(NamedTuple):
    means: list[Floats]
    """For each `Averaging`, each cell's mean."""
    counts: Ints
    """Each cell's number of neighbours under the largest k."""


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
        """Undefined where two rows have nothing in common. If that is most pairs, only the others are visited."""
        norms = self.norms if measure == "whole_cosine" else np.empty(self.count)
        matrices, dense = (queries.by_row, self.by_column), self.dense
        settings = (norms, MEASURES[measure], min_support)
        if not self.is_dense:
            meetings = with_data(queries.matrix, np.ones(queries.matrix.nnz)) @ np.diff(self.by_column[0])
            overlaps = np.minimum(meetings, self.count).astype(np.int64)

            def overlapping(rows: Ints) -> scipy.sparse.csr_array:
                parts = compiled.overlapping_similarities(_int32(rows), *matrices, *settings, overlaps[rows].sum())
                return scipy.sparse.csr_array(parts[::-1], (len(rows), self.count))

            if overlaps.sum() < _MOST_OVERLAP * np.count_nonzero(overlaps) * self.count:
                return Weights(overlapping, overlaps)
        return Weights(lambda rows: compiled.similarities(_int32(rows), *matrices, dense, *settings))

    def average_for_each_cell(
        self,
        weights: Weights,
        rows: Ints,
        columns: Ints,
        averagings: Sequence[Averaging],
        offsets: Floats,
        floor: float = 0.0,
    ) -> Averages:
        """Of value - the candidate's offset, over the nearest candidates that have a value in the cell's column.

        Only weights above `floor` count.
        """
        walked = (k for k, _, _ in averagings if k and self.is_dense and self.matrix.nnz > 8 * k * self.width)
        shortlist_k = max(walked, default=0)
        data = (self.by_column, self.dense if shortlist_k else _NO_DENSE, offsets, shortlist_k, floor)
        longest = int(np.diff(self.by_column[0]).max(initial=1))
        averagings = [averaging._replace(k=min(averaging.k or longest, longest)) for averaging in averagings]
        return self._search(compiled.average_for_each_cell, weights, rows, columns, averagings, data)

    def average_for_each_row(
        self, weights: Weights, rows: Ints, columns: Ints, averagings: Sequence[Averaging], missing_counts: bool = False
    ) -> Averages:
        """Over one set of candidates of positive weight for each row."""
        data = (self.by_row, self.width, missing_counts)
        return self._search(compiled.average_for_each_row, weights, rows, columns, averagings, data)

    def _search(
        self,
        kernel: Callable[..., None],
        weights: Weights,
        rows: Ints,
        columns: Ints,
        averagings: Sequence[Averaging],
        data: tuple,
    ) -> Averages:
        cells = np.arange(len(rows) + 1, dtype=np.int32)
        # A transposition is the quickest way to group the cells by row.
        grouped = scipy.sparse.csr_array((columns, rows, cells), (len(rows), rows.max(initial=0) + 1)).tocsc()
        wanted = np.flatnonzero(np.diff(grouped.indptr))
        starts, grouped_columns = _int32(np.append(grouped.indptr[wanted], len(rows))), _int32(grouped.data)
        averagings = [each._replace(k=max(1, min(each.k or self.count, self.count))) for each in averagings]
        distinct = sorted(set(averagings))
        ks, dampings, min_counts = zip(*distinct, strict=True)
        by_k = (np.array(ks), np.array(dampings, float), np.array(min_counts))
        means, counts = np.empty((len(rows), len(distinct))), np.empty(len(rows), np.int32)

        def work(part: slice) -> None:
            block = weights.block(wanted[part])
            layouts = (block, _NO_SPARSE) if weights.overlaps is None else (_NO_DENSE, _parts(block))
            kernel(*layouts, starts[part.start : part.stop + 1], grouped_columns, by_k, means, counts, *data)

        parts = self._blocks(weights, wanted)
        began, announced = perf_counter(), False
        for done, _ in enumerate(progress(in_threads(work, parts), "neighbours", len(parts)), start=1):
            if not announced and (elapsed := perf_counter() - began) > 1:
                announced = True
                _announce(elapsed * len(parts) / done)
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


def _parts(matrix: scipy.sparse.sparray) -> compiled.Sparse:
    return _int32(matrix.indptr), _int32(matrix.indices), np.require(matrix.data, np.float64, ["C", "W"])


def _announce(seconds: float) -> None:
    if seconds > LONG_SEARCH_SECONDS:
        notice(
            f"Exact neighbour search will take about {seconds / 60:.1f} min for each fold. "
            "model.sample=20000 uses only that many training users, and is faster in proportion."
        )
