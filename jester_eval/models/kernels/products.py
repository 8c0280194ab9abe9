"""Matrix products that choose between dense and sparse arithmetic by the data."""

from __future__ import annotations

from functools import reduce

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads

# BLAS does a multiply-add some hundred times faster than a sparse product, whose work goes by density squared.
_DENSE_FROM = 0.03


def is_dense(matrix: scipy.sparse.csr_array) -> bool:
    return bool(matrix.nnz >= _DENSE_FROM * matrix.shape[0] * matrix.shape[1])


def dense_rows(matrix: scipy.sparse.csr_array, rows: slice) -> Floats:
    whole = rows.stop - rows.start == matrix.shape[0]
    return (matrix if whole else matrix[rows]).toarray()


def cross_product(left: scipy.sparse.csr_array, right: scipy.sparse.csr_array) -> Floats:
    """left.T @ right, as a dense array."""
    if not is_dense(right):
        return (left.T.tocsr() @ right).toarray()

    def part(rows: slice) -> Floats:
        block = dense_rows(right, rows)
        return (block if left is right else dense_rows(left, rows)).T @ block

    return reduce(np.add, in_threads(part, blocks(right.shape[0], right.shape[1])))


def cell_dots(user_factors: Floats, item_factors: Floats, users: Ints, items: Ints) -> Floats:
    """user_factors[u] . item_factors[i] for each cell. `users` is sorted."""
    dots = np.empty(len(users))
    if len(users) < 0.01 * len(user_factors) * len(item_factors):
        for cells in blocks(len(users), item_factors.shape[1], 100_000):
            dots[cells] = np.einsum("ck,ck->c", user_factors[users[cells]], item_factors[items[cells]])
        return dots

    def fill(rows: slice) -> None:
        cells = slice(*np.searchsorted(users, np.array([rows.start, rows.stop], dtype=users.dtype)))
        block = user_factors[rows] @ item_factors.T
        dots[cells] = block.take((users[cells] - rows.start) * len(item_factors) + items[cells])

    list(in_threads(fill, blocks(len(user_factors), len(item_factors))))
    return dots
