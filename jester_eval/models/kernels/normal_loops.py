"""The compiled loops of `posteriors`. All arrays are C-ordered, with float32 numbers and int32 positions."""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.jit import kernel

_LEAST_PIVOT = np.float32(1e-6)
_ZERO, _ONE = np.float32(0), np.float32(1)


@kernel(fastmath={"contract"})
def add_sparse_product(starts: Ints, columns: Ints, values: Floats, table: Floats, sums: Floats, tiles: int) -> None:
    """Add the product of a CSR matrix and `table` to `sums`, in one pass for each of `tiles` parts of the table.

    Adding four of the table's rows at once makes it faster than SciPy's.
    """
    firsts = starts[:-1].copy()
    for tile in range(1, tiles + 1):
        limit = len(table) * tile // tiles
        for row in range(len(sums)):
            total, end = sums[row], firsts[row] if tile < tiles else starts[row + 1]
            while end < starts[row + 1] and columns[end] < limit:
                end += 1
            last = end - 1
            for entry in range(firsts[row], end, 4):
                a, b = table[columns[entry]], table[columns[min(entry + 1, last)]]
                c, d = table[columns[min(entry + 2, last)]], table[columns[min(entry + 3, last)]]
                of_a = values[entry]
                of_b = values[entry + 1] if entry + 1 < end else _ZERO
                of_c = values[entry + 2] if entry + 2 < end else _ZERO
                of_d = values[entry + 3] if entry + 3 < end else _ZERO
                for k in range(len(total)):
                    total[k] += (of_a * a[k] + of_b * b[k]) + (of_c * c[k] + of_d * d[k])
            firsts[row] = end


@kernel(fastmath=True)
def add_cell_dots(starts: Ints, columns: Ints, left: Floats, right: Floats, dots: Floats) -> None:
    """For each cell of a CSR matrix, add the dot product of `left[row]` and `right[column]` to `dots`."""
    for row in range(len(left)):
        for entry in range(starts[row], starts[row + 1]):
            total, column = _ZERO, columns[entry]
            for k in range(left.shape[1]):
                total += left[row, k] * right[column, k]
            dots[entry] += total


@kernel()
def add_outer_products(vectors: Floats, triangles: Floats) -> None:
    """Add the packed upper triangle of each vector's outer product to its row of `triangles`."""
    for row in range(len(vectors)):
        place = np.uint64(0)  # Numba does not check an unsigned index for being negative.
        for i in range(vectors.shape[1]):
            factor = vectors[row, i]
            for j in range(i, vectors.shape[1]):
                triangles[row, place] += factor * vectors[row, np.uint64(j)]
                place += np.uint64(1)


@kernel(fastmath={"contract"})
def sweep(triangles: Floats, targets: Floats, normals: Floats, places: Ints, lanes: int) -> None:
    """Solve many small symmetric systems in place, with the sweep operator (Goodnight, 1979).

    Each packed matrix A becomes its inverse, each target b becomes A^-1 b, and each vector of standard normals becomes
    a draw from N(0, A^-1). `places[i, j]` is the position of cell (i, j) in a packed matrix, and `lanes` systems are
    solved side by side.
    """
    size, n_cells = targets.shape[1], triangles.shape[1]
    matrix = np.empty((n_cells, lanes), np.float32)
    solution = np.empty((size, lanes), np.float32)
    draw = np.empty((size, lanes), np.float32)
    column = np.empty((size, lanes), np.float32)
    scaled = np.empty((size, lanes), np.float32)
    pivots = np.empty((3, lanes), np.float32)
    for first in range(0, len(targets), lanes):
        # Spare lanes repeat the last row, so that every row goes through the same instructions.
        for lane in range(lanes):
            row = min(first + lane, len(targets) - 1)
            for cell in range(n_cells):
                matrix[cell, lane] = triangles[row, cell]
            for i in range(size):
                solution[i, lane], draw[i, lane] = targets[row, i], normals[row, i]
        for pivot in range(size):
            for i in range(size):
                source, copy = matrix[places[i, pivot]], column[i]
                for lane in range(lanes):
                    copy[lane], source[lane] = source[lane], _ZERO
            for lane in range(lanes):
                inverse = _ONE / max(column[pivot, lane], _LEAST_PIVOT)
                pivots[0, lane], pivots[1, lane] = inverse, solution[pivot, lane]
                pivots[2, lane] = draw[pivot, lane] * np.sqrt(inverse)
                column[pivot, lane], solution[pivot, lane], draw[pivot, lane] = -_ONE, _ZERO, _ZERO
            for i in range(size):
                for lane in range(lanes):
                    scaled[i, lane] = column[i, lane] * pivots[0, lane]
                    solution[i, lane] -= scaled[i, lane] * pivots[1, lane]
            for i in range(pivot + 1):
                for lane in range(lanes):
                    draw[i, lane] -= column[i, lane] * pivots[2, lane]
            for i in range(size):
                for j in range(i, size):
                    target, left, right = matrix[places[i, j]], scaled[i], column[j]
                    for lane in range(lanes):
                        target[lane] -= left[lane] * right[lane]
        for lane in range(min(lanes, len(targets) - first)):
            for cell in range(n_cells):
                triangles[first + lane, cell] = -matrix[cell, lane]
            for i in range(size):
                targets[first + lane, i], normals[first + lane, i] = solution[i, lane], draw[i, lane]
