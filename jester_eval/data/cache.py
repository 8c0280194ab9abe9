"""Parsed data sets on disk, as plain arrays. A damaged entry is rebuilt."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from jester_eval import __version__
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.common.progress import notice
from jester_eval.data.packing import pack, unpack
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.limits import MAX_BYTES

# Raise this when a change to the readers alters what they give.
_VERSION = 5
LARGE_BYTES = 10_000_000
MOST_ENTRIES, MOST_BYTES = 8, 4_000_000_000
"""Of users' files. The entries that were used longest ago make room, but the newest always stays."""


def cache_folder() -> Path:
    return Path(os.environ.get("JESTER_EVAL_CACHE") or platformdirs.user_cache_dir("jester-eval")).expanduser()


def cached(name: str, key: object, parse: Callable[[], Ratings]) -> Ratings:
    """Several processes may parse at once: each renames a whole file into place, and all are equal."""
    path = cache_folder() / f"{name}-{digest(_VERSION, key)}.npz"
    # Damage fails the archive's checksums or its headers, with any of a dozen exception types.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        ratings = unpack(stored)
        with suppress(OSError):
            os.utime(path)
        return ratings
    ratings = parse()
    try:
        with replacing(path) as scratch:
            np.savez(scratch, **pack(ratings))
    except UserError:
        notice(f"Cannot write to {path.parent}, so the data is parsed anew each time. Set JESTER_EVAL_CACHE.")
    return ratings


def cached_if_large(paths: list[Path], settings: object, parse: Callable[[], Ratings]) -> Ratings:
    """For users' files and folders. The key is their content, so an entry is never stale."""
    try:
        files = [
            file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
        ]
        before = _states(files)
        is_large = LARGE_BYTES <= sum(size for size, _ in before) <= MAX_BYTES
        contents = [(str(file), _checksum(file)) for file in files] if is_large else None
    except OSError:
        contents = None  # Parsing names the cause.
    if contents is None:
        return parse()

    def parse_unchanged() -> Ratings:
        ratings = parse()
        if _states(files) != before:
            raise UserError(f"{paths[0]} changed while it was read. Try again once it is written.")
        return ratings

    ratings = cached("file", [__version__, contents, settings], parse_unchanged)
    with suppress(OSError):  # Another process may be removing entries too.
        entries = sorted(cache_folder().glob("file-*.npz"), key=lambda entry: -entry.stat().st_mtime_ns)
        for count, size in enumerate(np.cumsum([entry.stat().st_size for entry in entries])):
            if count >= MOST_ENTRIES or (count and size > MOST_BYTES):
                entries[count].unlink()
    return ratings


def _states(files: list[Path]) -> list[tuple[int, int]]:
    return [(state.st_size, state.st_mtime_ns) for state in map(Path.stat, files)]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
