"""Compiling inner loops with Numba. Importing it is slow, so import a module of kernels only where it is used."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(signature: str | None = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function with Numba.

    The function releases the GIL, divides by zero as NumPy does, and is cached on disk if possible.

    With a signature it is compiled at import, and otherwise at its first call. `options` go to `numba.njit`.
    """
    options = {"nogil": True, "error_model": "numpy"} | options

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(signature, cache=True, **options)(function)
        except RuntimeError:  # Numba found no folder that it may write, as in a read-only container.
            return njit(signature, **options)(function)

    return compiled
