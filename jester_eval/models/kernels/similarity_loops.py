"""Compiled loops that compute the similarities of some rows, the queries, to all possible neighbours, the candidates.

Every similarity follows from six running sums over the features that a query x and a candidate y share: of x y, x x,
y y, 1, x and y. A query has few ratings, so a matrix product would mostly multiply zeros.
"""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.jit import kernel

Sparse = tuple[Ints, Ints, Floats]
"""A sparse matrix as the loops take it: its `indptr`, `indices` and `data`."""
SPARSE = "Tuple((i4[::1], i4[::1], f8[::1]))"
"""The same type in a Numba signature."""
COSINE, WHOLE_COSINE, PEARSON, MSD = range(4)

_TILE = 512  # Six running sums of this length stay in the fastest cache.


@kernel()
def _add_dense(x: float, row: Floats, sums: Floats, n_sums: int) -> None:
    """Add one feature to the running sums. The query has x there, and the candidates have `row`, or NaN."""
    xy, xx, yy, count, sum_x, sum_y = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    if n_sums == 1:
        for t in range(len(row)):
            xy[t] += x * row[t] if row[t] == row[t] else 0.0
        return
    for t in range(len(row)):
        rated = row[t] == row[t]
        y = row[t] if rated else 0.0
        xy[t] += x * y
        xx[t] += x * x if rated else 0.0
        yy[t] += y * y
    if n_sums == 6:
        for t in range(len(row)):
            rated = row[t] == row[t]
            count[t] += 1.0 if rated else 0.0
            sum_x[t] += x if rated else 0.0
            sum_y[t] += row[t] if rated else 0.0


@kernel()
def add_sparse(x: float, others: Ints, values: Floats, sums: Floats, n_sums: int) -> None:
    """Add one feature to the running sums. The query has x there, and the candidates `others` have `values`."""
    for n in range(len(others)):
        t, y = np.uint32(others[n]), values[n]
        sums[0, t] += x * y
        if n_sums > 1:
            sums[1, t] += x * x
            sums[2, t] += y * y
        if n_sums == 6:
            sums[3, t] += 1.0
            sums[4, t] += x
            sums[5, t] += y


@kernel()
def sums_needed(measure: int, min_support: int) -> int:
    """Return how many of the six running sums the measure needs."""
    return 6 if measure >= PEARSON or min_support > 1 else 3 if measure == COSINE else 1


@kernel()
def finish_similarities(sums: Floats, measure: int, min_support: int, norm: float, norms: Floats, out: Floats) -> None:
    """Turn the running sums into similarities. Dividing 0 by 0 gives NaN, which no comparison ever selects."""
    xy, xx, yy, count, sum_x, sum_y = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    if measure == COSINE:
        for t in range(len(out)):
            out[t] = xy[t] / np.sqrt(xx[t] * yy[t])
    elif measure == WHOLE_COSINE:
        for t in range(len(out)):
            out[t] = xy[t] / (norm * norms[t])
    elif measure == MSD:
        for t in range(len(out)):
            out[t] = 1 / ((xx[t] + yy[t] - 2 * xy[t]) / count[t] + 1)
    else:
        for t in range(len(out)):
            var_x, var_y = count[t] * xx[t] - sum_x[t] ** 2, count[t] * yy[t] - sum_y[t] ** 2
            # Rounding gives equal values a tiny variance, which must count as none.
            varies = (var_x > 1e-12 * xx[t]) & (var_y > 1e-12 * yy[t])
            out[t] = (count[t] * xy[t] - sum_x[t] * sum_y[t]) / np.sqrt(var_x * var_y) if varies else np.nan
    if min_support > 1:
        for t in range(len(out)):
            out[t] = out[t] if count[t] >= min_support else np.nan


@kernel(f"f8[:, ::1](i4[::1], {SPARSE}, {SPARSE}, f8[:, ::1], f8[::1], i8, i8)")
def similarities(
    rows: Ints, queries: Sparse, sparse: Sparse, dense: Floats, norms: Floats, measure: int, min_support: int
) -> Floats:
    """Return the similarities of some rows of `queries` to every candidate.

    `sparse` and `dense` both hold the candidates, as features by candidates. `dense` has NaN in the missing cells, and
    is empty if the data is too sparse for it.
    """
    starts, features, values = queries
    feature_starts, candidates, candidate_values = sparse
    n = len(norms)
    n_sums = sums_needed(measure, min_support)
    tile = min(n, _TILE) if dense.size else n
    sums, out = np.empty((6, tile)), np.empty((len(rows), n))
    for first in range(0, n, tile):
        last = min(first + tile, n)
        for r in range(len(rows)):
            sums[:n_sums] = 0.0
            squares = 0.0
            for entry in range(starts[rows[r]], starts[rows[r] + 1]):
                x, feature = values[entry], features[entry]
                squares += x * x
                if dense.size:
                    _add_dense(x, dense[feature, first:last], sums, n_sums)
                else:
                    a, b = feature_starts[feature], feature_starts[feature + 1]
                    add_sparse(x, candidates[a:b], candidate_values[a:b], sums, n_sums)
            finish_similarities(sums, measure, min_support, np.sqrt(squares), norms[first:last], out[r, first:last])
    return out
