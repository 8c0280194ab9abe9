"""The compiled loops of `ridge.ridge_rows`."""

import numpy as np
import scipy.sparse

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import in_threads, uneven_blocks
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.products import compiled_parts

_CHUNK = 128
"""Entries gathered at once: few enough to stay in the fastest cache."""
_FAST = {"reassoc", "contract"}
_ROW_COST = 50
"""Solving a row's system takes about as long as adding up this many of its entries."""
_BLOCK_COST = 50_000


def fill_weights(targets: scipy.sparse.csr_array, features: Floats, penalties: Floats, weights: Floats) -> None:
    """Solve the ridge regression of each row of `targets` into `weights`, which must start at 0."""
    starts, columns, values = compiled_parts(targets)
    features, penalties = (np.require(array, float, ["C", "W"]) for array in (features, penalties))

    def fill(rows: slice) -> None:
        _fill_rows(starts[rows.start : rows.stop + 1], columns, values, features, penalties[rows], weights[rows])

    list(in_threads(fill, uneven_blocks(np.diff(starts) + _ROW_COST, _BLOCK_COST)))


@kernel(fastmath=_FAST)
def _add_products(vectors: Floats, count: int, length: int, products: Floats) -> None:
    """Add the dot products of the first `count` vectors to the lower triangle, in tiles of 4 x 4 sums.

    Both arrays have room for `count` to be rounded up to a whole tile.
    """
    for i in range(0, count, 4):
        for j in range(0, i + 1, 4):
            sums = (0.0, 0.0, 0.0, 0.0)
            row_0 = row_1 = row_2 = row_3 = sums
            for t in range(length):
                right = (vectors[j, t], vectors[j + 1, t], vectors[j + 2, t], vectors[j + 3, t])
                row_0, row_1 = _plus(row_0, vectors[i, t], right), _plus(row_1, vectors[i + 1, t], right)
                row_2, row_3 = _plus(row_2, vectors[i + 2, t], right), _plus(row_3, vectors[i + 3, t], right)
            for n in range(4):
                products[i, j + n] += row_0[n]
                products[i + 1, j + n] += row_1[n]
                products[i + 2, j + n] += row_2[n]
                products[i + 3, j + n] += row_3[n]


@kernel(fastmath=_FAST, inline="always")
def _plus(sums: tuple[float, ...], x: float, y: tuple[float, ...]) -> tuple[float, ...]:
    return sums[0] + x * y[0], sums[1] + x * y[1], sums[2] + x * y[2], sums[3] + x * y[3]


@kernel(fastmath={"contract"})
def _solve(system: Floats, size: int, penalty: float, solution: Floats) -> None:
    """Solve (A + penalty I) w = b by Cholesky's method. `system` holds A's lower triangle, with b as row `size`."""
    for j in range(size):
        pivot = system[j, j] + penalty
        for t in range(j):
            pivot -= system[j, t] * system[j, t]
        system[j, j] = inverse = 1 / np.sqrt(max(pivot, penalty))
        for i in range(j + 1, size + 1):
            value = system[i, j]
            for t in range(j):
                value -= system[i, t] * system[j, t]
            system[i, j] = value * inverse
    for j in range(size - 1, -1, -1):
        solution[j] = weight = system[size, j] * system[j, j]
        for t in range(j):
            system[size, t] -= system[j, t] * weight


@kernel("void(i4[::1], i4[::1], f8[::1], f8[:, ::1], f8[::1], f8[:, ::1])", fastmath={"contract"})
def _fill_rows(
    starts: Ints, columns: Ints, targets: Floats, features: Floats, penalties: Floats, weights: Floats
) -> None:
    """Do the work of `fill_weights` for some rows of a CSR matrix."""
    rank = features.shape[1]
    room = rank + 4
    vectors, system, duals = np.zeros((room, max(rank, _CHUNK))), np.zeros((room, room)), np.zeros(rank)
    for row in range(len(weights)):
        first, last = starts[row], starts[row + 1]
        count = last - first
        system[: min(count, rank) + 4] = 0.0
        if count < rank:  # The dual form has the smaller system.
            for n in range(count):
                for k in range(rank):
                    vectors[n, k] = features[np.uint32(columns[first + n]), k]
            _add_products(vectors, count, rank, system)
            for n in range(count):
                system[count, n] = targets[first + n]
            _solve(system, count, penalties[row], duals)
            for n in range(count):
                for k in range(rank):
                    weights[row, k] += duals[n] * vectors[n, k]
        else:
            for chunk in range(first, last, _CHUNK):
                length = min(_CHUNK, last - chunk)
                for n in range(length):
                    column, vectors[rank, n] = np.uint32(columns[chunk + n]), targets[chunk + n]
                    for k in range(rank):
                        vectors[k, n] = features[column, k]
                _add_products(vectors, rank + 1, length, system)
            _solve(system, rank, penalties[row], weights[row])
