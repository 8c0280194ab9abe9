"""What the neighbour models hand to the search. Unlike the search, this is quick to import."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from jester_eval.common.arrays import Floats, Ints

DENSE_FROM = 0.15
"""From this share of filled cells, the search is quicker on a dense copy of the matrix."""


class Averaging(NamedTuple):
    """How to average the k nearest neighbours: `sum(weight * value) / (sum(weight) + damping)`."""

    k: int | None
    """None takes all neighbours."""
    damping: float = 0.0
    min_count: int = 1
    """With fewer neighbours than this, the average is NaN."""

    def at_most(self, available: int) -> Averaging:
        """Return the same averaging, with k no larger than the number of neighbours that there can be."""
        return self._replace(k=min(self.k or available, available))


@dataclass(frozen=True)
class Weights:
    """How near each row is to each candidate, worked out for a block of rows at a time."""

    block: Callable[[Ints], Any]
    """Computes the weights of some rows: an array with NaN where there is no weight, or else a CSR matrix."""
    overlaps: Ints | None = None
    """If `block` gives CSR matrices, the most entries that each row can have. Otherwise None."""

    def dense(self, rows: Ints) -> Floats:
        """Return the weights of those rows as an array, with NaN where there is no weight."""
        block = self.block(rows)
        if self.overlaps is None:
            return block
        dense = np.full(block.shape, np.nan)
        dense[np.repeat(np.arange(len(rows)), np.diff(block.indptr)), block.indices] = block.data
        return dense

    def from_0_to_1(self) -> Self:
        """Map cosines onto 0 to 1 by (1 + cosine) / 2, as recommenderlab does."""

        def changed(rows: Ints) -> Any:
            block = self.block(rows)
            values = block if self.overlaps is None else block.data
            values += 1
            values *= 0.5
            return block

        return replace(self, block=changed)

    def with_self_weight(self, own_candidates: Ints, weight: float) -> Self:
        """Set the weight of each row to itself. A weight of NaN keeps a row from being its own neighbour.

        `own_candidates[row]` is the candidate that is the row itself, or -1 if there is none.
        """

        def changed(rows: Ints) -> Any:
            block, own = self.block(rows), own_candidates[rows]
            if self.overlaps is None:
                block[own >= 0, own[own >= 0]] = weight
            else:
                block.data[block.indices == np.repeat(own, np.diff(block.indptr))] = weight
            return block

        return replace(self, block=changed)
