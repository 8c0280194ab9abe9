"""Cutting work into blocks, and spreading the blocks over the cores."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

BLOCK_CELLS = 4_000_000
"""The most cells in one dense block: 32 MB."""


def blocks(n_rows: int, row_cells: int, cells: int = BLOCK_CELLS) -> list[slice]:
    """Cut `n_rows` rows of `row_cells` cells each into slices of at most `cells` cells, but at least one row."""
    step = max(1, cells // max(1, row_cells))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def uneven_blocks(row_cells: np.ndarray, cells: int = BLOCK_CELLS) -> list[slice]:
    """Cut rows of different sizes into slices of about `cells` cells. Only a slice's last row may pass that."""
    numbers = (np.cumsum(row_cells) - row_cells) // cells
    edges = [*np.flatnonzero(np.diff(numbers, prepend=-1)).tolist(), len(row_cells)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


@cache
def n_threads() -> int:
    """Return how many threads to use.

    It is the number that BLAS may use, so that one limit, such as OMP_NUM_THREADS, governs both.
    """
    if pools := _blas().info():
        return min(pool["num_threads"] for pool in pools)
    # Apple's Accelerate is not visible. The joblib and Ray launchers both set this variable in their workers.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = os.cpu_count() or 1
    return min(int(limit) or cores, cores) if limit.isdecimal() else cores


def serial_blas() -> AbstractContextManager[object]:
    """Return a context in which BLAS uses one thread.

    On small matrices its threads cost more than they gain, and on a busy machine they can be a hundred times slower.
    """
    n_threads()
    return _blas().limit(limits=1)


def _blas() -> ThreadpoolController:
    return _find_blas("scipy.linalg" in sys.modules)


@cache
def _find_blas(with_scipy: bool) -> ThreadpoolController:
    """Find the BLAS libraries that are loaded.

    `with_scipy` is only a key for the cache. SciPy loads a BLAS of its own, so the search is repeated after that.
    """
    return ThreadpoolController().select(user_api="blas")


def in_threads[P, T](work: Callable[[P], T], parts: Sequence[P]) -> Iterator[T]:
    """Run `work` on each part in threads, and yield the results in order. The work must release the GIL to gain."""
    with serial_blas():
        if len(parts) < 2:
            yield from map(work, parts)
            return
        pool, wait = ThreadPoolExecutor(n_threads(), thread_name_prefix="kernel"), True
        try:
            yield from pool.map(work, parts)
        except KeyboardInterrupt:
            wait = False  # A part may have minutes to go.
            raise
        finally:
            pool.shutdown(wait, cancel_futures=True)
