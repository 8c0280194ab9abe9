"""The inverse of a large, penalised Gram matrix, in single precision."""

from contextlib import nullcontext

import numpy as np
import scipy

from jester_eval.common.arrays import Floats
from jester_eval.models.kernels.blocks import blocks, in_threads, serial_blas
from jester_eval.models.kernels.products import cross_product, is_dense, row_view

_THREADS_PAY_FROM = 1000
_TILE = 256


def ridge_inverse(matrix: scipy.sparse.csr_array, penalty: float) -> Floats:
    """Return the inverse of `X'X + penalty I`, where X is `matrix`.

    It raises LinAlgError if the penalty is so small that rounding loses it.
    """
    n_rows, n_columns = matrix.shape
    if not n_columns:
        return np.zeros((0, 0), np.float32)
    linalg = scipy.linalg  # Loads SciPy's own BLAS before the limit is set.
    with serial_blas() if n_columns < _THREADS_PAY_FROM else nullcontext():
        if n_rows < 0.7 * n_columns and penalty >= 1:
            # Woodbury's identity factors the smaller matrix. It subtracts, so a tiny penalty would lose digits.
            factor = _cholesky(matrix.T.tocsr(), penalty)
            solved = linalg.blas.strsm(1.0, factor, matrix.toarray().T, side=1, lower=1, trans_a=1, overwrite_b=1)
            inverse = linalg.blas.ssyrk(-1 / penalty, solved, lower=1)
            inverse[np.diag_indices(n_columns)] += 1 / penalty
        else:
            inverse, _ = linalg.lapack.spotri(_cholesky(matrix, penalty), lower=1, overwrite_c=1)
    return _mirrored(inverse.T)


def _cholesky(matrix: scipy.sparse.csr_array, penalty: float) -> Floats:
    """Return the lower Cholesky factor of `X'X + penalty I`, in column order. Ignore what is above the diagonal."""
    size = matrix.shape[1]
    if is_dense(matrix) and size <= 2000:
        gram = cross_product(matrix, matrix)
    else:
        gram, columns = np.empty((size, size), np.float32), matrix.T.tocsr()
        list(in_threads(lambda part: (row_view(columns, part) @ matrix).toarray(out=gram[part]), blocks(size, size)))
    gram[np.diag_indices(size)] += penalty
    return scipy.linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)[0]


def _mirrored(upper: Floats) -> Floats:
    """Copy the upper triangle onto the lower, in place and in tiles that fit the processor's cache."""
    tiles = blocks(len(upper), 1, _TILE)
    for n, rows in enumerate(tiles):
        upper[rows, rows] = np.triu(upper[rows, rows]) + np.triu(upper[rows, rows], 1).T
        for columns in tiles[:n]:
            upper[rows, columns] = upper[columns, rows].T
    return upper
