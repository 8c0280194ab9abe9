"""The item-to-item models whose scores `best_list` combines. Each can score a user whom it has never seen."""

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.kernels.products import is_dense, with_data
from jester_eval.models.ranking.ease import ease_weights
from jester_eval.models.ranking.item_tables import cosine_table

NEIGHBOURS = 200
LARGE_CATALOGUE = 30_000
"""Beyond this many items, the tables keep half the neighbours and the vectors half the dimensions, to save memory."""
HEAD_ITEMS = 4000
"""EASE is dense, so it covers only this many of the most rated items. The other signals cover all."""
PLAIN_PENALTY = 1500.0
BALANCED_PENALTY = 5.0
"""For a matrix whose columns have a mean squared length of 1."""
SURPRISE_PENALTY, SURPRISE_ITEMS = 300.0, 2000
"""For the EASE that predicts how high a rating is. That takes many ratings of each item, so it covers fewer."""
DAMPING = 3
"""An item's rates and means are damped as if it had this many more ratings."""
_POWER_ITERATIONS = 4
_VECTORS_AT_ONCE = 32


def scaled(matrix: scipy.sparse.csr_array, rows: Floats, columns: Floats) -> scipy.sparse.csr_array:
    """Return the matrix with each row and each column multiplied by its number."""
    values = matrix.data * np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return with_data(matrix, values.astype(np.float32))


def for_catalogue(size: int, n_items: int) -> int:
    """Return that number of neighbours or dimensions, or half of it for a large catalogue."""
    return size // 2 if n_items > LARGE_CATALOGUE else size


def damped_cosines(liked: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Return each item's most similar others, by the cosine of their likes."""
    return cosine_table(liked, for_catalogue(NEIGHBOURS, liked.shape[1]), shrinkage=DAMPING)


def plain_ease(rated: scipy.sparse.csr_array, liked: scipy.sparse.csr_array) -> Floats:
    """Return EASE's weights, learnt from both what users rated and what they liked."""
    if liked.nnz == rated.nnz:
        return ease_weights(rated, PLAIN_PENALTY / 2)
    return ease_weights(scipy.sparse.vstack([rated, liked], format="csr"), PLAIN_PENALTY)


def balanced_ease(rated: scipy.sparse.csr_array, user_scales: Floats, item_scales: Floats) -> Floats:
    """Return EASE's weights, learnt with busy users and popular items scaled down."""
    balanced = scaled(rated, user_scales, item_scales)
    balanced.data /= np.sqrt(np.sum(balanced.data**2) / len(item_scales))
    weights = ease_weights(balanced, BALANCED_PENALTY)
    weights *= item_scales[:, None].astype(np.float32)
    weights /= item_scales.astype(np.float32)
    return weights


def largest_weights(weights: Floats, head: Ints, n_items: int) -> scipy.sparse.csr_array:
    """Return a sparse table over all items, with the largest positive `weights` in each row of the `head` items."""
    size = len(head)
    least = np.partition(weights, -min(NEIGHBOURS, size), axis=1)[:, -min(NEIGHBOURS, size)]
    rows, columns = np.nonzero(weights >= np.maximum(least, 1e-7)[:, None])
    return scipy.sparse.csr_array((weights[rows, columns], (head[rows], head[columns])), (n_items, n_items))


def singular_vectors(matrix: scipy.sparse.csr_array, rank: int, seed: int) -> Floats:
    """Return roughly the leading right singular vectors, as columns, by subspace iteration (Halko and others, 2011).

    Unlike `leading_axes`, it works in single precision and orthonormalises only the short side of the matrix. On
    300,000 users, that takes a quarter of the time and of the memory. Columns beyond the matrix's rank hold zeros.
    """
    vectors = np.random.default_rng(seed).standard_normal((matrix.shape[1], min(rank, matrix.shape[1])), np.float32)
    rows = matrix.toarray() if is_dense(matrix) and matrix.shape[1] <= HEAD_ITEMS else matrix
    width = _VECTORS_AT_ONCE if rows is matrix else rank  # A sparse product is slow enough to share among threads.
    for _ in range(_POWER_ITERATIONS):
        parts = [vectors[:, columns] for columns in blocks(vectors.shape[1], 1, width)]
        vectors = np.hstack(list(in_threads(lambda part: rows.T @ (rows @ part), parts)), dtype=float)
        squares, rotation = np.linalg.eigh(vectors.T @ vectors)
        lengths = np.sqrt(np.where(squares > 1e-12 * squares[-1], squares, np.inf))
        vectors = (vectors @ (rotation / lengths)[:, ::-1]).astype(np.float32)
    return vectors


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to a length of 1. A row of nearly zeros stays one."""
    return (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)).astype(np.float32)
