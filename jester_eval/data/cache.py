"""Keeping parsed data sets in the cache folder, as plain arrays."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from jester_eval import __version__
from jester_eval.common.cache import cached_file, keep_newest
from jester_eval.common.digests import digest, file_digest
from jester_eval.common.errors import UserError
from jester_eval.data.packing import pack, unpack
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.limits import MAX_BYTES

# Raise this when a change to the readers alters what they give.
_VERSION = 6
LARGE_BYTES = 10_000_000
"""Smaller files are quick to parse, and are not cached."""
MOST_ENTRIES, MOST_BYTES = 8, 4_000_000_000
"""How many of the user's files the cache keeps, and how much room they may take."""


def cached(name: str, key: object, parse: Callable[[], Ratings]) -> Ratings:
    """Return what `parse` returns, from the cache if it has been called with this name and key before."""
    return cached_file(f"{name}-{digest(_VERSION, key)}.npz", parse, _read, _write)


def cached_if_large(paths: list[Path], settings: object, parse: Callable[[], Ratings]) -> Ratings:
    """Return what `parse` makes of the user's files or folders, from the cache if they are large.

    The key is the files' content, so an entry is never out of date.
    """
    try:
        files = [
            file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
        ]
        before = _sizes_and_times(files)
        is_large = LARGE_BYTES <= sum(size for size, _ in before) <= MAX_BYTES
        contents = [(str(file), file_digest(file)) for file in files] if is_large else None
    except OSError:
        contents = None  # Parsing meets the same error, and explains it.
    if contents is None:
        return parse()

    def parse_unchanged() -> Ratings:
        ratings = parse()
        if _sizes_and_times(files) != before:
            raise UserError(f"{paths[0]} changed while it was read. Try again once it is written.")
        return ratings

    ratings = cached("file", [__version__, contents, settings], parse_unchanged)
    keep_newest("file-*.npz", MOST_ENTRIES, MOST_BYTES)
    return ratings


def _read(path: Path) -> Ratings:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return unpack(stored)


def _write(path: Path, ratings: Ratings) -> None:
    np.savez(path, **pack(ratings))


def _sizes_and_times(files: list[Path]) -> list[tuple[int, int]]:
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
