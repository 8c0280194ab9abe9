"""The inner loops of neighbour search, compiled by Numba on first import and cached on disk.

A query has few ratings and each cell has its own neighbours, so matrix products would mostly multiply zeros.
A sparse matrix arrives as its (indptr, indices, data). In a dense one, NaN is a missing cell; an empty one
means that the data is too sparse to have one.
"""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.jit import kernel

Sparse = tuple[Ints, Ints, Floats]
Averagings = tuple[Ints, Floats, Ints]
"""The columns of some `Averaging`s, sorted by k."""
COSINE, WHOLE_COSINE, PEARSON, MSD = range(4)

_SPARSE = "Tuple((i4[::1], i4[::1], f8[::1]))"
_SEARCH = f"f8[:, ::1], {_SPARSE}, i4[::1], i4[::1], Tuple((i8[::1], f8[::1], i8[::1])), f8[:, ::1], i4[::1], {_SPARSE}"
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
def _moments(measure: int, min_support: int) -> int:
    """How many of the six running sums are needed."""
    return 6 if measure >= PEARSON or min_support > 1 else 3 if measure == COSINE else 1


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
    moments = _moments(measure, min_support)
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


@kernel(f"{_SPARSE}(i4[::1], {_SPARSE}, {_SPARSE}, f8[::1], i8, i8, i8)")
def overlapping_similarities(
    rows: Ints, queries: Sparse, sparse: Sparse, norms: Floats, measure: int, min_support: int, most_pairs: int
) -> Sparse:
    """The same, for just the candidates that share a feature with each row. They come in no order."""
    starts, features, values = queries
    feature_starts, candidates, candidate_values = sparse
    moments, sums, met_by = _moments(measure, min_support), np.zeros((6, len(norms))), np.full(len(norms), -1)
    out_starts, met, out = np.zeros(len(rows) + 1, np.int32), np.empty(most_pairs, np.int32), np.empty(most_pairs)
    size = 0
    for r in range(len(rows)):
        first, squares = size, 0.0
        for entry in range(starts[rows[r]], starts[rows[r] + 1]):
            a, b = feature_starts[features[entry]], feature_starts[features[entry] + 1]
            _add_sparse(values[entry], candidates[a:b], candidate_values[a:b], sums, moments)
            squares += values[entry] ** 2
            for other in candidates[a:b]:
                if met_by[other] != r:
                    met_by[other], met[size] = r, other
                    size += 1
        gathered = np.empty((6, size - first))
        for moment in range(moments):
            for n in range(size - first):
                gathered[moment, n], sums[moment, met[first + n]] = sums[moment, met[first + n]], 0.0
        _finish(gathered, measure, min_support, np.sqrt(squares), norms[met[first:size]], out[first:size])
        out_starts[r + 1] = size
    return out_starts, met[:size], out[:size]


@kernel()
def _select(weights: Floats, among: Ints, floor: float, k: int, best: Floats, places: Ints) -> int:
    """Fill `best` with the k largest weights[among] above `floor`, and `places` with their places in `among`.

    Returns how many there are. Of equal weights the earlier wins.
    """
    size = 0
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
    bar = best[-1] if _select(weights, sample, floor, depth, best, places) == depth else np.nextafter(floor, np.inf)
    chosen, keys, size = np.empty(n, np.int32), np.empty(n), 0
    for t in range(n):
        if weights[t] >= bar:
            chosen[size], keys[size] = t, -weights[t]
            size += 1
    return chosen[np.argsort(keys[:size], kind="mergesort")]


@kernel()
def _contenders(weights: Floats, among: Ints, best: Floats, places: Ints) -> Ints:
    """Those that `best` has room for and all that tie with them, sorted, so that ties fall as in a dense row."""
    size = _select(weights, among, 0.0, len(best), best, places)
    chosen = among[weights[among] >= best[size - 1]] if size else among[:0]
    return chosen[np.argsort(chosen, kind="mergesort")]


@kernel(inline="always")
def _mean(total: float, weight: float, count: int, damping: float, min_count: int) -> float:
    """NaN where there are too few neighbours, or their weights cancel."""
    return total / (weight + damping) if count >= min_count and abs(weight + damping) > 1e-12 else np.nan


@kernel()
def _row_of_weights(dense: Floats, sparse: Sparse, r: int, spare: Floats) -> Floats:
    """For rows taken in order. A sparse one is laid out in `spare`, which starts as NaN, in place of the last."""
    if dense.size:
        return dense[r]
    starts, candidates, weights = sparse
    for entry in range(starts[max(r - 1, 0)], starts[r]):
        spare[candidates[entry]] = np.nan
    for entry in range(starts[r], starts[r + 1]):
        spare[candidates[entry]] = weights[entry]
    return spare


@kernel(f"void({_SEARCH}, f8[:, ::1], f8[::1], i8, f8)")
def average_for_each_cell(
    weights: Floats,
    sparse_weights: Sparse,
    cell_starts: Ints,
    columns: Ints,
    averagings: Averagings,
    means: Floats,
    counts: Ints,
    sparse: Sparse,
    dense: Floats,
    offsets: Floats,
    shortlist_k: int,
    floor: float,
) -> None:
    """Each cell takes the nearest candidates that have a value in its column, and averages value - offset.

    `sparse` and `dense` are columns x candidates. Fills means[cell, averaging], and the last one's count.
    """
    (starts, candidates, values), (ks, dampings, min_counts) = sparse, averagings
    best, places = np.empty(ks[-1]), np.empty(ks[-1], np.int32)
    spare = np.full(0 if weights.size else len(offsets), np.nan)
    for r in range(len(cell_starts) - 1):
        row = _row_of_weights(weights, sparse_weights, r, spare)
        shortlist = _shortlist(row, floor, shortlist_k) if shortlist_k else places[:0]
        for cell in range(cell_starts[r], cell_starts[r + 1]):
            column = columns[cell]
            total, weight, count, done, k = 0.0, 0.0, 0, 0, ks[0]
            for other in shortlist:
                value = dense[column, other]
                if value == value:
                    total, weight, count = total + row[other] * (value - offsets[other]), weight + row[other], count + 1
                    if count == k:
                        while done < len(ks) and ks[done] == count:
                            means[cell, done] = _mean(total, weight, count, dampings[done], min_counts[done])
                            done += 1
                        if done == len(ks):
                            break
                        k = ks[done]
            if done < len(ks):
                first, last, selective = starts[column], starts[column + 1], done
                while selective < len(ks) and ks[selective] < last - first:
                    selective += 1
                if selective > done:
                    size = _select(row, candidates[first:last], floor, ks[selective - 1], best, places)
                    total, weight, count = 0.0, 0.0, 0
                    for n in range(done, selective):
                        while count < min(ks[n], size):
                            entry = np.uint32(first + places[count])
                            total += best[count] * (values[entry] - offsets[np.uint32(candidates[entry])])
                            weight, count = weight + best[count], count + 1
                        means[cell, n] = _mean(total, weight, count, dampings[n], min_counts[n])
                if selective < len(ks):
                    total, weight, count = 0.0, 0.0, 0
                    for n in range(last - first):
                        entry = np.uint32(first + n)
                        t = np.uint32(candidates[entry])
                        w = row[t] if row[t] > floor else 0.0
                        total += w * (values[entry] - offsets[t])
                        weight, count = weight + w, count + (row[t] > floor)
                    for n in range(selective, len(ks)):
                        means[cell, n] = _mean(total, weight, count, dampings[n], min_counts[n])
            counts[cell] = count


@kernel(f"void({_SEARCH}, i8, b1)")
def average_for_each_row(
    weights: Floats,
    sparse_weights: Sparse,
    cell_starts: Ints,
    columns: Ints,
    averagings: Averagings,
    means: Floats,
    counts: Ints,
    sparse: Sparse,
    n_columns: int,
    missing_counts: bool,
) -> None:
    """All cells of a row share its nearest candidates of positive weight. `sparse` is candidates x columns.

    With `missing_counts`, a neighbour without a value adds its weight all the same.
    """
    (starts, indices, values), (ks, dampings, min_counts) = sparse, averagings
    n_candidates = len(starts) - 1
    everyone, spare = np.arange(n_candidates).astype(np.int32), np.full(n_candidates, np.nan)
    best, places = np.empty(ks[-1]), np.empty(ks[-1], np.int32)
    sums = np.zeros((n_columns, 3))
    for r in range(len(cell_starts) - 1):
        row, among = _row_of_weights(weights, sparse_weights, r, spare), everyone
        if not weights.size:
            among = _contenders(row, sparse_weights[1][sparse_weights[0][r] : sparse_weights[0][r + 1]], best, places)
        size = _select(row, among, 0.0, ks[-1], best, places)
        all_weights, taken = 0.0, 0
        for n in range(len(ks)):
            while taken < min(ks[n], size):
                other, w = among[places[taken]], best[taken]
                for entry in range(starts[other], starts[other + 1]):
                    column = np.uint32(indices[entry])
                    sums[column, 0] += w * values[entry]
                    sums[column, 1] += w
                    sums[column, 2] += 1
                all_weights, taken = all_weights + w, taken + 1
            for cell in range(cell_starts[r], cell_starts[r + 1]):
                column = np.uint32(columns[cell])
                weight, count = (all_weights, taken) if missing_counts else (sums[column, 1], int(sums[column, 2]))
                means[cell, n], counts[cell] = _mean(sums[column, 0], weight, count, dampings[n], min_counts[n]), count
        for other in among[places[:size]]:
            for entry in range(starts[other], starts[other + 1]):
                column = np.uint32(indices[entry])
                sums[column, 0] = sums[column, 1] = sums[column, 2] = 0.0
