"""Matrix products that choose between dense and sparse arithmetic by the data."""

from functools import reduce

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks, in_threads

# BLAS does a multiply-add some hundred times faster than a sparse product, whose work goes by density squared.
_DENSE_FROM = 0.03
_WHOLE_ROWS_FROM = 0.01


def is_dense(matrix: scipy.sparse.csr_array) -> bool:
    """Whether the matrix is so full that dense products are quicker than sparse ones."""
    return bool(matrix.nnz >= _DENSE_FROM * matrix.shape[0] * matrix.shape[1])


def with_data(matrix: scipy.sparse.sparray, data: Floats) -> scipy.sparse.sparray:
    """Return a sparse matrix with the same cells and layout, which holds `data` as its values."""
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)


def compiled_parts(matrix: scipy.sparse.sparray, dtype: type = np.float64) -> tuple[Ints, Ints, Floats]:
    """Return a sparse matrix's `indptr`, `indices` and `data` as compiled loops take them, copying only if need be."""
    return (
        np.require(matrix.indptr, np.int32, ["C", "W"]),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, dtype, ["C", "W"]),
    )


def row_view(matrix: scipy.sparse.csr_array, rows: slice) -> scipy.sparse.csr_array:
    """Return some rows of a CSR matrix without copying their cells, as ordinary slicing would."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    cells = slice(starts[0], starts[-1])
    parts = (matrix.data[cells], matrix.indices[cells], starts - starts[0])
    return scipy.sparse.csr_array(parts, (len(starts) - 1, matrix.shape[1]))


def cross_product(left: scipy.sparse.csr_array, right: scipy.sparse.csr_array) -> Floats:
    """Return `left.T @ right` as a dense array."""
    if not is_dense(right):
        return (left.T.tocsr() @ right).toarray()

    def part(rows: slice) -> Floats:
        block = row_view(right, rows).toarray()
        return (block if left is right else row_view(left, rows).toarray()).T @ block

    # Small blocks share out well, but one smaller than its product would cost more to add than to multiply.
    cells = min(max(600_000, right.shape[1] ** 2), BLOCK_CELLS)
    return reduce(np.add, in_threads(part, blocks(right.shape[0], right.shape[1], cells)))


def column_cosines(matrix: scipy.sparse.csr_array, whole: bool) -> Floats:
    """Return the cosine of every pair of columns, or NaN where it is undefined.

    The columns' lengths are taken over the rows that have both columns or, with `whole`, over all rows.
    """
    products = cross_product(matrix, matrix)
    if whole:
        squares = products.diagonal()[:, None]
    else:
        squares = cross_product(with_data(matrix, matrix.data**2), with_data(matrix, np.ones(matrix.nnz)))
    with np.errstate(invalid="ignore"):
        return products / np.sqrt(squares * squares.T)


def cell_dots(user_factors: Floats, item_factors: Floats, users: Ints, items: Ints) -> Floats:
    """Return the dot product of the user's and the item's factors for each pair. `users` must be sorted."""
    return CellDots(users, items, len(user_factors), len(item_factors))(user_factors, item_factors)


class CellDots:
    """Computes `cell_dots` again and again for the same pairs, with different factors.

    Where the pairs are many, it is quicker to multiply whole rows and then pick them out.
    """

    def __init__(self, users: Ints, items: Ints, n_users: int, n_items: int) -> None:
        self.users, self.items = users, items
        self.starts = np.searchsorted(users, np.arange(n_users + 1, dtype=users.dtype))
        counts = np.diff(self.starts)
        self.asking = np.flatnonzero(counts)
        self.places = None
        if len(users) >= _WHOLE_ROWS_FROM * len(self.asking) * n_items:
            self.parts = blocks(len(self.asking), n_items, 1_000_000)
            rows_in_block = np.arange(len(self.asking)) % (self.parts[0].stop if self.parts else 1)
            self.places = np.repeat(rows_in_block * n_items, counts[self.asking])
            self.places += items

    def __call__(self, user_factors: Floats, item_factors: Floats) -> Floats:
        dots, places = np.empty(len(self.users)), self.places
        if places is None:
            for cells in blocks(len(dots), item_factors.shape[1], 50_000):
                pairs = user_factors.take(self.users[cells], axis=0), item_factors.take(self.items[cells], axis=0)
                dots[cells] = np.einsum("ck,ck->c", *pairs)
            return dots

        def fill(part: slice) -> None:
            rows = self.asking[part]
            cells = slice(self.starts[rows[0]], self.starts[rows[-1] + 1])
            dots[cells] = (user_factors[rows] @ item_factors.T).take(places[cells])

        list(in_threads(fill, self.parts))
        return dots
