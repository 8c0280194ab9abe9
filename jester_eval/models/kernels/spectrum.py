"""Truncated singular value decomposition, and the length rule that picks its rank."""

from contextlib import nullcontext
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import scipy

from jester_eval.common.arrays import Floats
from jester_eval.models.kernels.blocks import n_threads, serial_blas
from jester_eval.models.kernels.products import cross_product

# Up to these many rows or columns, the whole spectrum is cheaper than iterating for a part of it.
_WHOLE_FOR_A_RANK = 400
_WHOLE_FOR_A_SHARE = 4000
_THREADS_PAY_FROM = 500
LARGE_MATRIX_RANK = 100
"""Where the length rule stops on a matrix too large for its whole spectrum."""


@dataclass(frozen=True)
class Spectrum:
    """The result of a truncated singular value decomposition."""

    vectors: Floats
    """The kept right singular vectors, columns x rank."""
    singular_values: Floats
    """All singular values that were computed, largest first."""
    length: float
    """The norm of all singular values, computed or not."""


def length_rule(singular_values: Floats, length: float, share: float) -> int:
    """Return the smallest k for which the norm of the first k singular values reaches `share * length`.

    If no k does, return the number of singular values.
    """
    lengths = np.sqrt(np.cumsum(singular_values**2))
    return min(int(np.searchsorted(lengths, share * length * (1 - 1e-12))) + 1, len(singular_values))


def load_libraries(side: int, rank: int | None) -> None:
    """Import what `truncated_svd` needs for a matrix whose shorter side is `side`.

    A small matrix does not need SciPy's solvers, which are slow to import.
    """
    import_module("scipy.sparse" if _takes_whole_spectrum(side, rank) else "scipy.sparse.linalg")
    n_threads()


def _takes_whole_spectrum(side: int, rank: int | None) -> bool:
    return side <= (max(_WHOLE_FOR_A_RANK, 10 * rank) if rank else _WHOLE_FOR_A_SHARE)


def truncated_svd(matrix: scipy.sparse.csr_array, rank: int | None, share: float = 1.0) -> Spectrum:
    """Decompose the matrix, and keep `rank` vectors or, if that is None, as many as `length_rule` gives."""
    length = float(np.sqrt(np.einsum("i,i->", matrix.data, matrix.data)))
    if length == 0:
        return Spectrum(np.zeros((matrix.shape[1], 0)), np.zeros(0), 0.0)
    wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T.tocsr() if wide else matrix
    side = tall.shape[1]
    if _takes_whole_spectrum(side, rank):
        products = cross_product(tall, tall)
        with serial_blas() if side < _THREADS_PAY_FROM else nullcontext():
            squares, vectors = np.linalg.eigh(products)
    else:
        flat, start = tall.T, np.random.default_rng(0).normal(size=side)
        gram = scipy.sparse.linalg.LinearOperator((side, side), lambda v: flat @ (tall @ v), dtype=float)
        with serial_blas():
            squares, vectors = scipy.sparse.linalg.eigsh(gram, rank or LARGE_MATRIX_RANK, v0=start, tol=1e-7)
    # Directions with no weight are arbitrary, so they are never kept.
    values = np.sqrt(squares[squares > 1e-12 * squares[-1]][::-1])
    kept = min(rank, len(values)) if rank else length_rule(values, length, share)
    vectors = np.ascontiguousarray(vectors[:, ::-1][:, :kept])
    return Spectrum(tall @ vectors / values[:kept] if wide else vectors, values, length)
