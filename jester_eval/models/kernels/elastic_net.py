"""Regressing each column of a sparse matrix on a few of the others, with weights that are sparse and not negative.

This module imports Numba, which is slow, so import it only where it is used.
"""

import numpy as np
import scipy.sparse

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads, n_threads
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.products import with_data
from jester_eval.models.kernels.top_k import CSR, Csr, add_product_row, csr_parts

_BATCH_CELLS = 32_000_000
"""The most dot products that a thread holds: 128 MB. Each batch reads the data once, so large ones are quicker."""
_MOST_SWEEPS = 200
_TOLERANCE = 1e-5
"""A regression has converged when no weight changes by more than this in a sweep."""


def elastic_net_weights(
    matrix: scipy.sparse.csr_array, predictors: scipy.sparse.csr_array, l1: float, l2: float
) -> scipy.sparse.csr_array:
    """Regress each column i of `matrix` on the columns that row i of `predictors` lists, and return the weights there.

    The weights w minimise `|column - matrix @ w|^2 / 2 + l1 |w|_1 + l2 |w|^2 / 2`, and none is negative.
    """
    columns, rows = csr_parts(matrix.T), csr_parts(matrix)
    n_columns, width = matrix.shape[1], int(np.diff(predictors.indptr).max(initial=0))

    def solve(batch: slice) -> Floats:
        listed = predictors[batch]
        starts, chosen, _ = csr_parts(listed)
        places = np.arange(listed.nnz) - np.repeat(starts[:-1], np.diff(starts))
        uses = csr_parts(with_data(listed, places).T)
        products, weights = np.zeros((listed.shape[0], width, width + 1), np.float32), np.zeros(listed.nnz, np.float32)
        _fill_products(columns, rows, uses, starts, chosen, batch.start, products)
        _descend(products, starts, l1, l2, weights)
        return weights

    cells = width * (width + 1)
    batches = blocks(n_columns, cells, min(_BATCH_CELLS, (n_columns // n_threads() + 1) * cells))
    weights = with_data(predictors, np.concatenate(list(in_threads(solve, batches)))).copy()
    weights.eliminate_zeros()
    return weights


@kernel(f"void({CSR}, {CSR}, {CSR}, i4[::1], i4[::1], i8, f4[:, :, ::1])")
def _fill_products(
    columns: Csr, rows: Csr, uses: Csr, starts: Ints, chosen: Ints, first_target: int, products: Floats
) -> None:
    """Fill `products[r, p]` with the dot products of regression r's predictor p: with each predictor, then the target.

    Row j of `uses` lists the regressions that have column j as a predictor, with its place in each. So the dot
    products of a column are computed once, however many regressions need them.
    """
    use_starts, regressions, places = uses
    sums = np.zeros(len(use_starts) - 1, np.float32)
    for column in range(len(sums)):
        first, last = use_starts[column], use_starts[column + 1]
        if first == last:
            continue
        if (last - first) * products.shape[1] * 8 > len(sums):
            sums[:] = 0
        else:  # In a large catalogue it is quicker to clear only the sums that will be read.
            for regression in regressions[first:last]:
                sums[first_target + regression] = 0
                for other in chosen[starts[regression] : starts[regression + 1]]:
                    sums[np.uint32(other)] = 0
        add_product_row(columns, rows, column, sums)
        for use in range(first, last):
            regression = regressions[use]
            others, row = chosen[starts[regression] : starts[regression + 1]], products[regression, int(places[use])]
            for n in range(len(others)):
                row[n] = sums[np.uint32(others[n])]
            row[-1] = sums[first_target + regression]


@kernel("void(f4[:, :, ::1], i4[::1], f4, f4, f4[::1])")
def _descend(products: Floats, starts: Ints, l1: float, l2: float, all_weights: Floats) -> None:
    """Solve each regression by coordinate descent, which sets one weight at a time to its best value."""
    for regression in range(len(products)):
        gram, weights = products[regression], all_weights[starts[regression] : starts[regression + 1]]
        # Each predictor's dot product with what the weights leave unexplained.
        unexplained = gram[: len(weights), -1].copy()
        for _ in range(_MOST_SWEEPS):
            largest_step = 0.0
            for p in range(len(weights)):
                best = max((unexplained[p] + gram[p, p] * weights[p] - l1) / (gram[p, p] + l2), np.float32(0))
                step, weights[p] = best - weights[p], best
                if step != 0:
                    largest_step, row = max(largest_step, abs(step)), gram[p]
                    for n in range(len(weights)):
                        unexplained[n] -= step * row[n]
            if largest_step < _TOLERANCE:
                break
