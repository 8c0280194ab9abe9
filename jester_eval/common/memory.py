"""Refuse work that cannot fit in memory, before it starts."""

import psutil

from jester_eval.common.errors import UserError


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise UserError(f"{what} needs about {n_bytes / 1e9:,.1f} GB, and {free / 1e9:.1f} GB is free. {remedy}")
