"""The inner loops of neighbour search, compiled by Numba on first import and cached on disk.

A query has few ratings and each cell has its own neighbours, so matrix products would mostly multiply zeros.
A sparse matrix arrives as its (indptr, indices, data). In a dense one, NaN is a missing cell; an empty one
means that the data is too sparse to have one.
"""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.jit import kernel

Sparse = tuple[Ints, Ints, Floats]
COSINE, WHOLE_COSINE, PEARSON, MSD = range(4)

_SPARSE = "Tuple((i4[::1], i4[::1], f8[::1]))"
_TILE = 512  # Six running sums of this length stay in the fastest cache.


@kernel()
def _add_dense(x: float, row: Floats, sums: Floats, moments: int) -> None:
    xy, xx, yy, count, sum_x, sum_y = sums[0], sums[1], sums[2], sums[3], sums[4], sums[5]
    if moments == 1:
        for t in range(len(row)):
            xy[t] += x * row[t] if row[t] == row[t] else 0.0
        return
    for t in range(len(row)):
        rated = row[t] == row[t]
        y = row[t] if rated else 0.0
        xy[t] += x * y
        xx[t] += x * x if rated else 0.0
        yy[t] += y * y
    if moments == 6:
        for t in range(len(row)):
            rated = row[t] == row[t]
            count[t] += 1.0 if rated else 0.0
            sum_x[t] += x if rated else 0.0
            sum_y[t] += row[t] if rated else 0.0


@kernel()
def _add_sparse(x: float, others: Ints, values: Floats, sums: Floats, moments: int) -> None:
    for n in range(len(others)):
        t, y = np.uint32(others[n]), values[n]
        sums[0, t] += x * y
        if moments > 1:
            sums[1, t] += x * x
            sums[2, t] += y * y
        if moments == 6:
            sums[3, t] += 1.0
            sums[4, t] += x
            sums[5, t] += y


@kernel()
def _finish(sums: Floats, measure: int, min_support: int, norm: float, norms: Floats, out: Floats) -> None:
    """Similarities from running sums. 0 / 0 leaves NaN, which no comparison ever selects."""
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
            varies = (var_x > 1e-12 * xx[t]) & (var_y > 1e-12 * yy[t])  # Rounding leaves constants a trace.
            out[t] = (count[t] * xy[t] - sum_x[t] * sum_y[t]) / np.sqrt(var_x * var_y) if varies else np.nan
    if min_support > 1:
        for t in range(len(out)):
            out[t] = out[t] if count[t] >= min_support else np.nan


@kernel(f"f8[:, ::1](i4[::1], {_SPARSE}, {_SPARSE}, f8[:, ::1], f8[::1], i8, i8)")
def similarities(
    rows: Ints, queries: Sparse, sparse: Sparse, dense: Floats, norms: Floats, measure: int, min_support: int
) -> Floats:
    """Rows of `queries` against every candidate. `sparse` and `dense` are features x candidates."""
    starts, features, values = queries
    feature_starts, candidates, candidate_values = sparse
    n = len(norms)
    moments = 6 if measure >= PEARSON or min_support > 1 else 3 if measure == COSINE else 1
    tile = min(n, _TILE) if dense.size else n
    sums, out = np.empty((6, tile)), np.empty((len(rows), n))
    for first in range(0, n, tile):
        last = min(first + tile, n)
        for r in range(len(rows)):
            sums[:moments] = 0.0
            squares = 0.0
            for entry in range(starts[rows[r]], starts[rows[r] + 1]):
                x, feature = values[entry], features[entry]
                squares += x * x
                if dense.size:
                    _add_dense(x, dense[feature, first:last], sums, moments)
                else:
                    a, b = feature_starts[feature], feature_starts[feature + 1]
                    _add_sparse(x, candidates[a:b], candidate_values[a:b], sums, moments)
            _finish(sums, measure, min_support, np.sqrt(squares), norms[first:last], out[r, first:last])
    return out


@kernel()
def _select(weights: Floats, among: Ints, floor: float, best: Floats, places: Ints) -> int:
    """Fill `best` with the largest weights[among] above `floor`, and `places` with their places in `among`.

    Returns how many there are. Of equal weights the earlier wins.
    """
    size, k = 0, len(best)
    for n in range(len(among)):
        weight = weights[np.uint32(among[n])]
        if weight > floor:
            size = min(size + 1, k)
            slot = size - 1
            while slot > 0 and best[slot - 1] < weight:
                best[slot], places[slot] = best[slot - 1], places[slot - 1]
                slot -= 1
            best[slot], places[slot] = weight, n
            if size == k:
                floor = best[k - 1]
    return size


@kernel()
def _shortlist(weights: Floats, floor: float, k: int) -> Ints:
    """The most similar candidates, in order: enough of them to serve most cells. A sample sets the bar."""
    n = len(weights)
    sample = np.arange(0, n, max(1, n // 256)).astype(np.int32)
    depth = max(1, len(sample) * min(n, max(8 * k, n // 20)) // n)
    best, places = np.empty(depth), np.empty(depth, np.int32)
    bar = best[-1] if _select(weights, sample, floor, best, places) == depth else np.nextafter(floor, np.inf)
    chosen, keys, size = np.empty(n, np.int32), np.empty(n), 0
    for t in range(n):
        if weights[t] >= bar:
            chosen[size], keys[size] = t, -weights[t]
            size += 1
    return chosen[np.argsort(keys[:size], kind="mergesort")]


@kernel(f"void(f8[:, ::1], i4[::1], i4[::1], {_SPARSE}, f8[:, ::1], f8[::1], i8, f8, f8[:, ::1])")
def sum_nearest_for_each_cell(
    weights: Floats,
    cell_starts: Ints,
    columns: Ints,
    sparse: Sparse,
    dense: Floats,
    offsets: Floats,
    k: int,
    floor: float,
    out: Floats,
) -> None:
    """Each cell takes the k nearest candidates that have a value in its column.

    `sparse` and `dense` are columns x candidates. out[cell] = sum of w * (value - offset), sum of w, count.
    """
    starts, candidates, values = sparse
    best, places = np.empty(k), np.empty(k, np.int32)
    for r in range(len(weights)):
        row = weights[r]
        shortlist = _shortlist(row, floor, k) if dense.size else places[:0]
        for cell in range(cell_starts[r], cell_starts[r + 1]):
            column = columns[cell]
            total, weight, count = 0.0, 0.0, 0
            for other in shortlist:
                value = dense[column, other]
                if value == value:
                    total, weight, count = total + row[other] * (value - offsets[other]), weight + row[other], count + 1
                    if count == k:
                        break
            if count < k:
                total, weight, count = 0.0, 0.0, 0
                a, b = starts[column], starts[column + 1]
                takes_all = b - a <= k
                for n in range(b - a if takes_all else _select(row, candidates[a:b], floor, best, places)):
                    entry = np.uint32(a + (n if takes_all else places[n]))
                    t = np.uint32(candidates[entry])
                    w = row[t] if row[t] > floor else 0.0
                    total, weight, count = (
                        total + w * (values[entry] - offsets[t]),
                        weight + w,
                        count + (row[t] > floor),
                    )
            out[cell, 0], out[cell, 1], out[cell, 2] = total, weight, count


@kernel(f"void(f8[:, ::1], i4[::1], i4[::1], {_SPARSE}, i8, i8, f8, b1, f8[:, ::1])")
def sum_nearest_for_each_row(
    weights: Floats,
    cell_starts: Ints,
    columns: Ints,
    sparse: Sparse,
    n_columns: int,
    k: int,
    floor: float,
    missing_counts: bool,
    out: Floats,
) -> None:
    """All cells of a row share its k nearest candidates. `sparse` is candidates x columns; `out` is as above.

    With `missing_counts`, a neighbour without a value adds its weight all the same.
    """
    starts, indices, values = sparse
    everyone = np.arange(weights.shape[1]).astype(np.int32)
    best, places = np.empty(k), np.empty(k, np.int32)
    sums = np.zeros((n_columns, 3))
    for r in range(len(weights)):
        size = _select(weights[r], everyone, floor, best, places)
        all_weights = 0.0
        for n in range(size):
            all_weights += best[n]
            for entry in range(starts[places[n]], starts[places[n] + 1]):
                column = np.uint32(indices[entry])
                sums[column, 0] += best[n] * values[entry]
                sums[column, 1] += best[n]
                sums[column, 2] += 1
        for cell in range(cell_starts[r], cell_starts[r + 1]):
            out[cell, 0] = sums[columns[cell], 0]
            out[cell, 1] = all_weights if missing_counts else sums[columns[cell], 1]
            out[cell, 2] = size if missing_counts else sums[columns[cell], 2]
        sums[:] = 0.0
