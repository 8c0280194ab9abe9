"""Cutting work into blocks, and spreading the blocks over the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_info

BLOCK_CELLS = 4_000_000
"""The most cells in one dense block: 32 MB."""

T = TypeVar("T")


def blocks(n_rows: int, row_cells: int, cells: int = BLOCK_CELLS) -> list[slice]:
    step = max(1, cells // max(1, row_cells))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


@cache
def n_threads() -> int:
    """As many as BLAS may use, so that one limit (a launcher's, or OMP_NUM_THREADS) governs both."""
    return min((pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"), default=1)


def in_threads(work: Callable[[slice], T], parts: Sequence[slice]) -> Iterator[T]:
    """Results in order. The work must release the GIL to gain from this."""
    if len(parts) == 1:
        yield work(parts[0])
        return
    with ThreadPoolExecutor(n_threads()) as pool:
        yield from pool.map(work, parts)
