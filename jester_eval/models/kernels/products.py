"""Matrix products that choose between dense and sparse arithmetic by the data."""

from __future__ import annotations

from functools import reduce

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks, in_threads

# BLAS does a multiply-add some hundred times faster than a sparse product, whose work goes by density squared.
_DENSE_FROM = 0.03


def is_dense(matrix: scipy.sparse.csr_array) -> bool:
    return bool(matrix.nnz >= _DENSE_FROM * matrix.shape[0] * matrix.shape[1])


def with_data(matrix: scipy.sparse.sparray, data: Floats) -> scipy.sparse.sparray:
    """The same cells, by row or by column, holding other values."""
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)


def row_view(matrix: scipy.sparse.csr_array, rows: slice) -> scipy.sparse.csr_array:
    """Slicing the matrix itself would copy its cells first."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    cells = slice(starts[0], starts[-1])
    parts = (matrix.data[cells], matrix.indices[cells], starts - starts[0])
    return scipy.sparse.csr_array(parts, (len(starts) - 1, matrix.shape[1]))


def cross_product(left: scipy.sparse.csr_array, right: scipy.sparse.csr_array) -> Floats:
    """left.T @ right, as a dense array."""
    if not is_dense(right):
        return (left.T.tocsr() @ right).toarray()

    def part(rows: slice) -> Floats:
        block = row_view(right, rows).toarray()
        return (block if left is right else row_view(left, rows).toarray()).T @ block

    # Small blocks share out well, but one smaller than its product would cost more to add than to multiply.
    cells = min(max(600_000, right.shape[1] ** 2), BLOCK_CELLS)
    return reduce(np.add, in_threads(part, blocks(right.shape[0], right.shape[1], cells)))


def column_cosines(matrix: scipy.sparse.csr_array, whole: bool) -> Floats:
    """Of every pair of columns: over the rows that have both or, with `whole`, all rows. NaN where undefined."""
    products = cross_product(matrix, matrix)
    if whole:
        squares = products.diagonal()[:, None]
    else:
        squares = cross_product(with_data(matrix, matrix.data**2), with_data(matrix, np.ones(matrix.nnz)))
    with np.errstate(invalid="ignore"):
        return products / np.sqrt(squares * squares.T)


def cell_dots(user_factors: Floats, item_factors: Floats, users: Ints, items: Ints) -> Floats:
    """user_factors[u] . item_factors[i] for each cell. `users` is sorted."""
    dots, n_items = np.empty(len(users)), len(item_factors)
    starts = np.searchsorted(users, np.arange(len(user_factors) + 1, dtype=users.dtype))
    counts = np.diff(starts)
    asking = np.flatnonzero(counts)
    if len(users) < 0.01 * len(asking) * n_items:
        for cells in blocks(len(users), item_factors.shape[1], 100_000):
            dots[cells] = np.einsum("ck,ck->c", user_factors[users[cells]], item_factors[items[cells]])
        return dots

    def fill(part: slice) -> None:
        rows = asking[part]
        cells = slice(starts[rows[0]], starts[rows[-1] + 1])
        block = user_factors[rows] @ item_factors.T
        dots[cells] = block.take(np.repeat(np.arange(len(rows)) * n_items, counts[rows]) + items[cells])

    list(in_threads(fill, blocks(len(asking), n_items)))
    return dots
