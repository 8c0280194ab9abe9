"""For each of many vectors, the others with which it has the largest dot products.

A pair has one product for both of its vectors, so only half of the matrix of products is computed. This module imports
Numba, which is slow, so import it only where it is used.
"""

import itertools

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads, n_threads
from jester_eval.models.kernels.jit import kernel

_TILE_WIDTH = 512
"""A square of products this wide stays in the processor's cache while it is searched."""


def largest_dots(vectors: Floats, k: int, allowed: Bools) -> tuple[Ints, Floats]:
    """Return, for each vector, the `k` allowed vectors with the largest products, and the least of those products.

    The products are in single precision, and a vector counts among its own. Where fewer than `k` products are
    numbers, -1 fills the empty places and the least product is minus infinity.
    """
    vectors, allowed = np.ascontiguousarray(vectors, dtype=np.float32), np.array(allowed)
    kept, products = np.full((len(vectors), k), -1, np.int32), np.full((len(vectors), k), -np.inf, np.float32)
    least, parts, n_groups = products[:, -1].copy(), blocks(len(vectors), 1, _TILE_WIDTH), 2 * n_threads()

    def search(groups: tuple[int, int]) -> None:
        own, other = groups
        for rows, columns in itertools.product(parts[own::n_groups], parts[other::n_groups]):
            if own != other or rows.start <= columns.start:
                tile = vectors[rows] @ vectors[columns].T
                _search_tile(tile, rows.start, columns.start, allowed, kept, products, least)

    # The vectors are dealt into groups. No group comes twice in one turn, so threads never write to the same row.
    for turn in range(n_groups):
        pairs = [(own, (turn - own) % n_groups) for own in range(n_groups)]
        list(in_threads(search, [(own, other) for own, other in pairs if own <= other]))
    return kept, least


@kernel("void(f4[:, ::1], i8, i8, b1[::1], i4[:, ::1], f4[:, ::1], f4[::1])")
def _search_tile(
    tile: Floats, first_row: int, first_column: int, allowed: Bools, kept: Ints, products: Floats, least: Floats
) -> None:
    """Offer each product of the tile to both of its vectors, whose rows of `kept` run from the largest product down."""
    (n_rows, n_columns), last, least_of_columns = tile.shape, kept.shape[1] - 1, least[first_column:]
    is_large, large = np.zeros(8 * (n_columns // 8 + 1), np.bool_), np.zeros(n_columns + 1, np.int64)
    any_of_eight = is_large.view(np.uint64)
    for r in range(n_rows):
        # Few products are large enough. The first loop has no branch, so the processor tests many at once.
        row, least_of_row, n_large = first_row + r, least[first_row + r], 0
        for c in range(n_columns):
            is_large[c] = (tile[r, c] > least_of_row) | (tile[r, c] > least_of_columns[c])
        for eight in range(len(any_of_eight)):
            if any_of_eight[eight]:
                for c in range(8 * eight, 8 * eight + 8):
                    large[n_large] = c
                    n_large += is_large[c]

        for n in range(n_large):
            column, product = first_column + large[n], tile[r, large[n]]
            # A tile on the diagonal holds each pair twice already.
            for side in range(1 if first_row == first_column else 2):
                owner, other = (column, row) if side else (row, column)
                if product > least[owner] and allowed[other]:
                    place = last
                    while place and products[owner, place - 1] < product:
                        kept[owner, place], products[owner, place] = kept[owner, place - 1], products[owner, place - 1]
                        place -= 1
                    kept[owner, place], products[owner, place] = other, product
                    least[owner] = products[owner, last]
