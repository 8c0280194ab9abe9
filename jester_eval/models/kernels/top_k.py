"""A product of two sparse matrices that keeps only the largest entries of each row.

The whole product is never held, so the memory needed is that of the result. This module imports Numba, which is
slow, so import it only where it is used.
"""

import numpy as np
import scipy.sparse

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import in_threads, uneven_blocks
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.products import compiled_parts

Csr = tuple[Ints, Ints, Floats]
"""A sparse matrix as the compiled loops take it: its `indptr`, `indices` and `data`."""
CSR = "Tuple((i4[::1], i4[::1], f4[::1]))"
"""The same type in a Numba signature."""

_BLOCK_WORK = 2_000_000
"""How many multiplications a thread takes on at a time."""
_SPARE_KEYS = 256
"""Room for this many more entries than twice k is filled before the smaller ones are thrown away."""

# Multiplying by an odd number shuffles the 32-bit integers, and multiplying by its inverse undoes that.
_SHUFFLE = 0x61C88647
_UNSHUFFLE = pow(_SHUFFLE, -1, 2**32)
_ROW_SHIFT = 0x3C6EF35F
_LOW_BITS = 2**32 - 1


def top_k_product(
    left: scipy.sparse.sparray,
    right: scipy.sparse.sparray,
    k: int,
    *,
    row_divisors: Floats | None = None,
    column_divisors: Floats | None = None,
    shrinkage: float = 0.0,
    keep_diagonal: bool = False,
) -> scipy.sparse.csr_array:
    """Return the `k` largest positive entries in each row of `left @ right`, as float32.

    Before they are compared, entry (i, j) is divided by `row_divisors[i] * column_divisors[j] + shrinkage`.
    Entry (i, i) is left out unless `keep_diagonal` is true. The columns within a row are not sorted.

    Ties are broken by a hash of the row and the column. It favours neither low nor high item numbers, which can
    tell which items are new. One thread computes each row, so the number of threads cannot change the result.
    """
    (n_rows, _), (_, n_columns) = left.shape, right.shape
    left_parts, right_parts, k = csr_parts(left), csr_parts(right), min(k, n_columns)
    by_row, by_column = _divisors(row_divisors, n_rows), _divisors(column_divisors, n_columns)
    work = _multiplications(left_parts, right_parts)

    def keep_largest(rows: slice) -> Csr:
        room = int(np.minimum(work[rows], k).sum())
        kept = np.zeros(rows.stop - rows.start, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
        _fill_rows(left_parts, right_parts, rows.start, work, by_row, by_column, shrinkage, keep_diagonal, k, kept)
        counts, columns, values = kept
        return counts, columns[: counts.sum()], values[: counts.sum()]

    parts = list(in_threads(keep_largest, uneven_blocks(work, _BLOCK_WORK) or [slice(0, 0)]))
    counts, columns, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    starts = np.append(0, np.cumsum(counts)).astype(scipy.sparse.get_index_dtype(maxval=len(values)))
    return scipy.sparse.csr_array((values, columns, starts), shape=(n_rows, n_columns))


def csr_parts(matrix: scipy.sparse.sparray) -> Csr:
    """Return the matrix's arrays row by row and in single precision, as this module's loops take them."""
    return compiled_parts(matrix.tocsr(), np.float32)


def _divisors(given: Floats | None, length: int) -> Floats:
    return np.ones(length, np.float32) if given is None else np.array(given, np.float32)


@kernel(f"i8[::1]({CSR}, {CSR})")
def _multiplications(left: Csr, right: Csr) -> Ints:
    """Count the multiplications that each row of the product needs."""
    (starts, middles, _), right_starts = left, right[0]
    counts = np.zeros(len(starts) - 1, np.int64)
    for row in range(len(counts)):
        for n in range(starts[row], starts[row + 1]):
            counts[row] += right_starts[middles[n] + 1] - right_starts[middles[n]]
    return counts


@kernel(f"void({CSR}, {CSR}, i8, f4[::1])")
def add_product_row(left: Csr, right: Csr, row: int, sums: Floats) -> None:
    """Add one row of `left @ right` to the dense array `sums`."""
    (starts, middles, weights), (right_starts, columns, values) = left, right
    for n in range(starts[row], starts[row + 1]):
        middle, weight = middles[n], weights[n]
        # With unsigned positions, Numba leaves out its check for negative ones.
        for m in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
            sums[np.uint32(columns[m])] += weight * values[m]


@kernel()
def _add_and_list_columns(left: Csr, right: Csr, row: int, sums: Floats, reached: Ints) -> int:
    """Do as `add_product_row` does, list in `reached` the columns that got a value, and return their number."""
    (starts, middles, weights), (right_starts, columns, values) = left, right
    count = 0
    for n in range(starts[row], starts[row + 1]):
        middle, weight = middles[n], weights[n]
        for m in range(np.uint64(right_starts[middle]), np.uint64(right_starts[middle + 1])):
            column = np.uint32(columns[m])
            reached[np.uint64(count)] = column
            count += sums[column] == 0
            sums[column] += weight * values[m]
    return count


@kernel()
def move_largest_first(keys: Ints, count: int, k: int) -> None:
    """Reorder the first `count` keys, which all differ, so that the k largest come first, with their least last.

    This is quickselect. Its inner loop has no branch, since the processor could not predict one.
    """
    low, high = 0, count - 1
    while low < high:
        middle = (low + high) // 2
        pivot, keys[middle] = keys[middle], keys[high]
        split = low
        for n in range(np.uint64(low), np.uint64(high)):
            key = keys[n]
            keys[n] = keys[np.uint64(split)]
            keys[np.uint64(split)] = key
            split += key > pivot
        keys[high] = keys[split]
        keys[split] = pivot
        if split >= k - 1:
            high = split - 1
        if split <= k - 1:
            low = split + 1


@kernel(f"void({CSR}, {CSR}, i8, i8[::1], f4[::1], f4[::1], f4, b1, i8, {CSR})")
def _fill_rows(
    left: Csr,
    right: Csr,
    first_row: int,
    work: Ints,
    row_divisors: Floats,
    column_divisors: Floats,
    shrinkage: float,
    keep_diagonal: bool,
    k: int,
    kept: Csr,
) -> None:
    """Fill `kept` with the number, the columns and the values of the largest entries of some rows.

    Each entry becomes one integer key, with its value's bits above its shuffled column. Positive floats sort as their
    bits do, so the keys sort by value and then by the hash that breaks ties.
    """
    (counts, columns, values), n_columns, filled = kept, len(column_divisors), 0
    sums, reached = np.zeros(n_columns, np.float32), np.zeros(n_columns, np.uint32)
    keys = np.zeros(2 * k + _SPARE_KEYS, np.int64)
    for row in range(first_row, first_row + len(counts)):
        # For a row with much work, it is quicker to look at every column than to list those that it reaches.
        is_full = work[row] >= n_columns
        if is_full:
            add_product_row(left, right, row, sums)
        n_reached = n_columns if is_full else _add_and_list_columns(left, right, row, sums, reached)
        if not keep_diagonal and row < n_columns:
            sums[row] = 0

        count, least_key, shift, row_divisor = 0, _LOW_BITS, row * _ROW_SHIFT, row_divisors[row]
        for n in range(n_reached):
            column = np.uint32(n if is_full else reached[n])
            divisor = row_divisor * column_divisors[column] + shrinkage
            value = np.float32(sums[column] / divisor if divisor > 0 else np.float32(0))
            sums[column] = 0
            key = np.int64(value.view(np.int32)) << 32 | (np.int64(column) * _SHUFFLE + shift) & _LOW_BITS
            keys[np.uint64(count)] = key
            count += int(key > least_key)
            if count == len(keys):
                move_largest_first(keys, count, k)
                count, least_key = k, keys[k - 1]
        if count > k:
            move_largest_first(keys, count, k)

        counts[row - first_row] = count = min(count, k)
        for n in range(count):
            columns[filled + n] = ((keys[n] - shift) & _LOW_BITS) * _UNSHUFFLE & _LOW_BITS
            values[filled + n] = np.int32(keys[n] >> 32).view(np.float32)
        filled += count
