"""What the neighbour models hand to the search. Unlike the search, this is quick to import."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from jester_eval.common.arrays import Floats, Ints


class Averaging(NamedTuple):
    """sum of weight * value / (sum of weights + damping) over the k nearest; NaN if fewer than `min_count`."""

    k: int | None
    """None takes all."""
    damping: float = 0.0
    min_count: int = 1


@dataclass(frozen=True)
class Weights:
    """How near each row is to each candidate, worked out for a block of rows at a time."""

    block: Callable[[Ints], Any]
    """Those rows x candidates: an array with NaN where a weight is undefined, or a CSR matrix without those."""
    overlaps: Ints | None = None
    """Only with CSR matrices: for each row, a bound on its entries."""

    def dense(self, rows: Ints) -> Floats:
        block = self.block(rows)
        if self.overlaps is None:
            return block
        dense = np.full(block.shape, np.nan)
        dense[np.repeat(np.arange(len(rows)), np.diff(block.indptr)), block.indices] = block.data
        return dense

    def from_0_to_1(self) -> Self:
        """Cosines as recommenderlab weights them: (1 + cosine) / 2."""

        def changed(rows: Ints) -> Any:
            block = self.block(rows)
            values = block if self.overlaps is None else block.data
            values += 1
            values *= 0.5
            return block

        return replace(self, block=changed)

    def with_own(self, own_candidates: Ints, weight: float) -> Self:
        """`own_candidates[row]` is the candidate that is the row itself, or -1. A weight of NaN leaves it out."""

        def changed(rows: Ints) -> Any:
            block, own = self.block(rows), own_candidates[rows]
            if self.overlaps is None:
                block[own >= 0, own[own >= 0]] = weight
            else:
                block.data[block.indices == np.repeat(own, np.diff(block.indptr))] = weight
            return block

        return replace(self, block=changed)
