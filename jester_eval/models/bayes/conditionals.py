"""The distributions of one side's parameters given the other side's. Users and items play the same part.

A row's vector is its bias followed by its factors. A rating's noise precision is its user's times its item's.
"""

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.models.kernels.posteriors import SparseRows, outer_products, packed, single, solve

USER_NOISE_SHAPE, ITEM_NOISE_SHAPE = 10.0, 15.0
"""The shapes of the gamma priors on the noise precisions. A shape of s weighs as much as 2 s ratings."""


def vectors_given(
    cells: SparseRows,
    values: Floats,
    others: Floats,
    other_precisions: Floats,
    own_precisions: Floats,
    prior: tuple[Floats, Floats],
    normals: Floats,
) -> tuple[Floats, Floats]:
    """Return the mean of each row's vector given the other side's vectors, and a draw of it.

    `prior` holds each row's prior mean times the prior precision matrix, and then that matrix, which all rows share.
    """
    width, roots = others.shape[1], single(np.sqrt(other_precisions)[:, None])
    weighted = with_one(others, 1) * roots
    table, design = outer_products(weighted), single(weighted[:, 1:] * roots)
    prior_targets, prior_precision = single(prior[0]), packed(prior[1])
    scales = single(own_precisions[:, None])
    means, draws = np.empty((2, len(cells), width), np.float32)

    def update(rows: slice) -> None:
        # The first row of the summed triangles is what the others' biases explain.
        sums = cells.sums(rows, table)
        targets = (cells.sums(rows, design, values) - sums[:, 1 : width + 1]) * scales[rows] + prior_targets[rows]
        means[rows], _, deviations = solve(
            sums[:, width + 1 :] * scales[rows] + prior_precision, targets, normals[rows]
        )
        draws[rows] = means[rows] + deviations

    cells.in_blocks(update)
    return means, draws


def residuals(cells: SparseRows, values: Floats, users: Floats, items: Floats) -> Floats:
    """Return each rating minus its prediction, which is both biases plus the product of the factors."""
    errors = np.array(values, np.float32)
    cells.add_dots(-with_one(users, 1), with_one(items, 0), errors)
    return errors


def with_one(vectors: Floats, column: int) -> Floats:
    """Insert a column of ones. In a dot product with the other side's vector, the 1 picks up that side's bias."""
    ones = np.ones((len(vectors), 1), vectors.dtype)
    return np.concatenate([vectors[:, :column], ones, vectors[:, column:]], axis=1)
