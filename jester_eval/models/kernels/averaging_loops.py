"""What the two compiled ways of averaging over neighbours share. They are in `cell_averages` and `row_averages`.

Both take a block of weights, with a row for each query and a column for each candidate. It is either dense, with NaN
where there is no weight, or sparse, and the other form is then empty. Row r's cells are those from `cell_starts[r]`
to `cell_starts[r + 1]`. Each cell's mean under each averaging goes into `means`, and its neighbours under the last
averaging are counted in `counts`.
"""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.similarity_loops import SPARSE, Sparse

Averagings = tuple[Ints, Floats, Ints]
"""The `k`, `damping` and `min_count` of some `Averaging`s, each as an array, in order of k."""
_AVERAGINGS = "Tuple((i8[::1], f8[::1], i8[::1]))"
SEARCH = f"f8[:, ::1], {SPARSE}, i4[::1], i4[::1], {_AVERAGINGS}, f8[:, ::1], i4[::1], {SPARSE}"
"""The Numba types of the arguments with which both loops start."""


@kernel()
def select_nearest(weights: Floats, among: Ints, floor: float, k: int, best: Floats, places: Ints) -> int:
    """Fill `best` with the k largest weights[among] above `floor`, and `places` with their places in `among`.

    Return how many were found. Of two equal weights, the earlier one wins.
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


@kernel(inline="always")
def weighted_mean(total: float, weight: float, count: int, damping: float, min_count: int) -> float:
    """Return the damped mean, or NaN if there are too few neighbours or their weights cancel out."""
    return total / (weight + damping) if count >= min_count and abs(weight + damping) > 1e-12 else np.nan


@kernel()
def row_of_weights(dense: Floats, sparse: Sparse, r: int, spare: Floats) -> Floats:
    """Return row r of the weights as a dense array. The rows must be asked for in order.

    A sparse row is written into `spare`, which starts as all NaN, after the row before it has been wiped out.
    """
    if dense.size:
        return dense[r]
    starts, candidates, weights = sparse
    for entry in range(starts[max(r - 1, 0)], starts[r]):
        spare[candidates[entry]] = np.nan
    for entry in range(starts[r], starts[r + 1]):
        spare[candidates[entry]] = weights[entry]
    return spare
