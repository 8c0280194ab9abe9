"""The leading singular vectors of a large sparse matrix, approximately and in linear time.

scikit-learn's `randomized_svd` does the same job. In CPU time, it takes 0.4 s to import, which is longer than most
fits. It also runs up to twice as long: 0.50 s against 0.26 s for 32 vectors of a matrix with 2 million entries.
"""

import numpy as np
import scipy

from jester_eval.common.arrays import Floats

_ITERATIONS = 4
_LEAST_EIGENVALUE = 1e-9
"""Relative to the largest. Weaker directions are rounding errors."""


def leading_axes(matrix: scipy.sparse.csr_array, count: int, rng: np.random.Generator) -> Floats:
    """Return at most `count` leading right singular vectors as columns, the strongest first.

    They are approximated by subspace iteration (Halko and others, 2011).
    """
    axes: Floats = rng.normal(size=(matrix.shape[1], min(count, *matrix.shape)))
    for _ in range(_ITERATIONS):
        axes = _orthonormal(matrix.T @ _orthonormal(matrix @ axes))
    return axes


def _orthonormal(vectors: Floats) -> Floats:
    """Return an orthonormal basis for the columns of a tall matrix: its left singular vectors."""
    squares, rotation = np.linalg.eigh(vectors.T @ vectors)
    kept = np.flatnonzero(squares > _LEAST_EIGENVALUE * squares.max(initial=0))[::-1]
    return vectors @ (rotation[:, kept] / np.sqrt(squares[kept]))
