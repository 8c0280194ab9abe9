"""A compiled average over neighbours that are chosen once for a whole row, as recommenderlab chooses them."""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.averaging_loops import SEARCH, Averagings, row_of_weights, select_nearest, weighted_mean
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.similarity_loops import Sparse


@kernel()
def _nearest_with_ties(weights: Floats, among: Ints, best: Floats, places: Ints) -> Ints:
    """Return the nearest candidates and any that tie with them, sorted, so that ties are broken as in a dense row."""
    size = select_nearest(weights, among, 0.0, len(best), best, places)
    chosen = among[weights[among] >= best[size - 1]] if size else among[:0]
    return chosen[np.argsort(chosen, kind="mergesort")]


@kernel(f"void({SEARCH}, i8, b1)")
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
    missing_is_zero: bool,
) -> None:
    """For each cell, average the values of its row's nearest candidates. Only positive weights count.

    `sparse` holds the values, as candidates by columns. With `missing_is_zero`, a neighbour that has no value in a
    column counts as having 0 there.
    """
    (starts, indices, values), (ks, dampings, min_counts) = sparse, averagings
    n_candidates = len(starts) - 1
    everyone, spare = np.arange(n_candidates).astype(np.int32), np.full(n_candidates, np.nan)
    best, places = np.empty(ks[-1]), np.empty(ks[-1], np.int32)
    sums = np.zeros((n_columns, 3))
    for r in range(len(cell_starts) - 1):
        row, among = row_of_weights(weights, sparse_weights, r, spare), everyone
        if not weights.size:
            among = _nearest_with_ties(
                row, sparse_weights[1][sparse_weights[0][r] : sparse_weights[0][r + 1]], best, places
            )
        size = select_nearest(row, among, 0.0, ks[-1], best, places)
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
                weight, count = (all_weights, taken) if missing_is_zero else (sums[column, 1], int(sums[column, 2]))
                means[cell, n], counts[cell] = (
                    weighted_mean(sums[column, 0], weight, count, dampings[n], min_counts[n]),
                    count,
                )
        for other in among[places[:size]]:
            for entry in range(starts[other], starts[other + 1]):
                column = np.uint32(indices[entry])
                sums[column, 0] = sums[column, 1] = sums[column, 2] = 0.0
