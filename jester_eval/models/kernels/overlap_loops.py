"""A compiled loop for very sparse data, where most pairs of rows share nothing and have no similarity."""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.similarity_loops import SPARSE, Sparse, add_sparse, finish_similarities, sums_needed


@kernel(f"{SPARSE}(i4[::1], {SPARSE}, {SPARSE}, f8[::1], i8, i8, i8)")
def overlapping_similarities(
    rows: Ints, queries: Sparse, sparse: Sparse, norms: Floats, measure: int, min_support: int, most_pairs: int
) -> Sparse:
    """Return the similarities of some rows of `queries` to the candidates that share a feature with them, unsorted."""
    starts, features, values = queries
    feature_starts, candidates, candidate_values = sparse
    n_sums, sums, last_met_by = sums_needed(measure, min_support), np.zeros((6, len(norms))), np.full(len(norms), -1)
    out_starts, met, out = np.zeros(len(rows) + 1, np.int32), np.empty(most_pairs, np.int32), np.empty(most_pairs)
    size = 0
    for r in range(len(rows)):
        first, squares = size, 0.0
        for entry in range(starts[rows[r]], starts[rows[r] + 1]):
            a, b = feature_starts[features[entry]], feature_starts[features[entry] + 1]
            add_sparse(values[entry], candidates[a:b], candidate_values[a:b], sums, n_sums)
            squares += values[entry] ** 2
            for other in candidates[a:b]:
                if last_met_by[other] != r:
                    last_met_by[other], met[size] = r, other
                    size += 1
        gathered = np.empty((6, size - first))
        for which in range(n_sums):
            for n in range(size - first):
                gathered[which, n], sums[which, met[first + n]] = sums[which, met[first + n]], 0.0
        finish_similarities(gathered, measure, min_support, np.sqrt(squares), norms[met[first:size]], out[first:size])
        out_starts[r + 1] = size
    return out_starts, met[:size], out[:size]
