"""A compiled average over neighbours that are chosen for each cell, among the candidates that have a value there."""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.averaging_loops import SEARCH, Averagings, row_of_weights, select_nearest, weighted_mean
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.similarity_loops import Sparse


@kernel(inline="always")
def _nearest_first(candidates: Ints, weights: Floats) -> Ints:
    """Return the candidates in order of falling weight. Those of equal weight keep their order.

    This is a merge sort. Numba's own takes over a second to compile, a quarter of the time for all of these loops.
    """
    count, run = len(candidates), 1
    merged = np.empty(count, np.int32)
    unsigned = np.uint32  # Numba does not check an unsigned position for being negative.
    while run < count:
        for start in range(0, count, 2 * run):
            middle, end = min(start + run, count), min(start + 2 * run, count)
            left, right = start, middle
            for place in range(start, end):
                if right == end or (
                    left < middle
                    and weights[unsigned(candidates[unsigned(left)])] >= weights[unsigned(candidates[unsigned(right)])]
                ):
                    merged[unsigned(place)], left = candidates[unsigned(left)], left + 1
                else:
                    merged[unsigned(place)], right = candidates[unsigned(right)], right + 1
        candidates, merged, run = merged, candidates, 2 * run
    return candidates


@kernel()
def _shortlist(weights: Floats, floor: float, k: int) -> Ints:
    """Return the nearest candidates, nearest first. There are enough of them for most cells to find k among them.

    The least weight on the shortlist is estimated from a sample, which is quicker than sorting all weights.
    """
    n = len(weights)
    step = max(1, n // 256)
    sample = np.empty((n + step - 1) // step, np.int32)
    for place in range(len(sample)):
        sample[place] = place * step
    depth = max(1, len(sample) * min(n, max(8 * k, n // 20)) // n)
    best, places = np.empty(depth), np.empty(depth, np.int32)
    is_full = select_nearest(weights, sample, floor, depth, best, places) == depth
    least = best[-1] if is_full else np.nextafter(floor, np.inf)
    chosen, size = np.empty(n, np.int32), 0
    for candidate in range(n):
        if weights[candidate] >= least:
            chosen[size] = candidate
            size += 1
    return _nearest_first(chosen[:size], weights)


@kernel(f"void({SEARCH}, f8[:, ::1], f8[::1], i8, f8)")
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
    """For each cell, average `value - offset` over the nearest candidates that have a value in the cell's column.

    `sparse` and `dense` both hold the values, as columns by candidates. Only weights above `floor` count.
    If `shortlist_k` is not 0, each row first tries a shortlist made for that many neighbours, which needs `dense`.
    """
    (starts, candidates, values), (ks, dampings, min_counts) = sparse, averagings
    best, places = np.empty(ks[-1]), np.empty(ks[-1], np.int32)
    spare = np.full(0 if weights.size else len(offsets), np.nan)

    # There are three ways to find a cell's neighbours. Each fills in some of its means, and returns the number of
    # neighbours under the last one. As inner functions they are compiled in place, so that a call costs nothing.

    def from_shortlist(row: Floats, shortlist: Ints, cell: int) -> tuple[int, int]:
        """Walk down the shortlist until it ends or every k is reached. Also return how many means that filled in."""
        column, total, weight, count, done, k = columns[cell], 0.0, 0.0, 0, 0, ks[0]
        for other in shortlist:
            value = dense[column, other]
            if np.isnan(value):
                continue
            total, weight, count = total + row[other] * (value - offsets[other]), weight + row[other], count + 1
            if count == k:
                while done < len(ks) and ks[done] == count:
                    means[cell, done] = weighted_mean(total, weight, count, dampings[done], min_counts[done])
                    done += 1
                if done == len(ks):
                    break
                k = ks[done]
        return count, done

    def from_nearest(row: Floats, first: int, last: int, cell: int, done: int, stop: int) -> int:
        """Fill in the means from `done` to `stop`, by choosing the nearest of the entries from `first` to `last`."""
        size = select_nearest(row, candidates[first:last], floor, ks[stop - 1], best, places)
        total, weight, count = 0.0, 0.0, 0
        for n in range(done, stop):
            while count < min(ks[n], size):
                entry = np.uint32(first + places[count])
                total += best[count] * (values[entry] - offsets[np.uint32(candidates[entry])])
                weight, count = weight + best[count], count + 1
            means[cell, n] = weighted_mean(total, weight, count, dampings[n], min_counts[n])
        return count

    def from_all(row: Floats, first: int, last: int, cell: int, done: int) -> int:
        """Fill in the means from `done` on, whose k is so large that they take all of those entries."""
        total, weight, count = 0.0, 0.0, 0
        for n in range(last - first):
            entry = np.uint32(first + n)
            other = np.uint32(candidates[entry])
            own_weight = row[other] if row[other] > floor else 0.0
            total += own_weight * (values[entry] - offsets[other])
            weight, count = weight + own_weight, count + (row[other] > floor)
        for n in range(done, len(ks)):
            means[cell, n] = weighted_mean(total, weight, count, dampings[n], min_counts[n])
        return count

    for r in range(len(cell_starts) - 1):
        row = row_of_weights(weights, sparse_weights, r, spare)
        shortlist = _shortlist(row, floor, shortlist_k) if shortlist_k else places[:0]
        for cell in range(cell_starts[r], cell_starts[r + 1]):
            counts[cell], done = from_shortlist(row, shortlist, cell)
            first, last, stop = starts[columns[cell]], starts[columns[cell] + 1], done
            while stop < len(ks) and ks[stop] < last - first:
                stop += 1
            if stop > done:
                counts[cell] = from_nearest(row, first, last, cell, done, stop)
            if stop < len(ks):
                counts[cell] = from_all(row, first, last, cell, stop)
