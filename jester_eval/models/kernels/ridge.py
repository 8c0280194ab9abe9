"""Many small ridge regressions at once: one for each row of a sparse matrix."""

from collections.abc import Iterator
from importlib import import_module
from types import ModuleType

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads


def loops() -> ModuleType:
    """Import and return the module of compiled loops. The import is slow, so it waits until they are needed."""
    return import_module("jester_eval.models.kernels.ridge_loops")


def equal_length_rows(starts: Ints, width: int) -> Iterator[tuple[Ints, Ints]]:
    """Yield batches of a sparse matrix's rows that have equally many entries. Empty rows are left out.

    Each batch is the rows' numbers and a table of the positions of their entries. `width` is the number of cells that
    the caller makes for each entry, and limits the size of a batch.
    """
    counts = np.diff(starts)
    order = np.argsort(counts, kind="stable")
    lengths, firsts = np.unique(counts[order], return_index=True)
    for length, rows in zip(lengths.tolist(), np.split(order, firsts[1:]), strict=False):
        for part in blocks(len(rows), length * width, 500_000) if length else []:
            yield rows[part], starts[rows[part], None] + np.arange(length)


def ridge_rows(
    targets: scipy.sparse.csr_array,
    features: Floats,
    penalty: float | Floats,
    scales: Floats | None = None,
    compiled: bool = False,
) -> Floats:
    """Fit a ridge regression to each row of `targets`, and return the weights.

    A row's weights w minimise `sum((target - features[column] . w)^2) + penalty * |w|^2` over its stored cells. The
    penalty is one number, or one for each row. An empty row gets w = 0.

    `scales` multiplies the features, with which it must broadcast. Only the features in use are multiplied, so that one
    user's fit makes no pass over all items.

    `compiled` takes compiled loops in place of NumPy. In CPU time they are 2 to 7 times as fast on Jester and
    MovieLens, at ranks 10 to 40. Loading them takes 0.26 s, however, so they only pay for many regressions.
    """
    rank = features.shape[1]
    weights = np.zeros((targets.shape[0], rank))
    penalties = np.broadcast_to(penalty, len(weights))
    if compiled:
        loops().fill_weights(targets, features if scales is None else features * scales, penalties, weights)
        return weights

    def solve(batch: tuple[Ints, Ints]) -> None:
        rows, entries = batch
        x, y = features.take(targets.indices[entries], axis=0), targets.data[entries][:, :, None]
        if scales is not None:
            x *= np.broadcast_to(scales, features.shape)[targets.indices[entries]]
        x_t = x.transpose(0, 2, 1)
        ridge = penalties[rows, None, None] * np.eye(min(rank, entries.shape[1]))
        if entries.shape[1] < rank:  # The dual form has the smaller system.
            weights[rows] = (x_t @ np.linalg.solve(x @ x_t + ridge, y))[:, :, 0]
        else:
            weights[rows] = np.linalg.solve(x_t @ x + ridge, x_t @ y)[:, :, 0]

    list(in_threads(solve, list(equal_length_rows(targets.indptr, rank))))
    return weights
