"""The cache folder, which keeps the results of slow work between commands. Any of its files may be deleted."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from jester_eval.common.errors import UserError
from jester_eval.common.files import remove, replacing
from jester_eval.common.progress import notice_once


def cache_folder() -> Path:
    """Return the folder that JESTER_EVAL_CACHE names, or else the system's usual place for caches."""
    return Path(os.environ.get("JESTER_EVAL_CACHE") or platformdirs.user_cache_dir("jester-eval")).expanduser()


def cached_file[T](
    name: str, compute: Callable[[], T], read: Callable[[Path], T], write: Callable[[Path, T], object]
) -> T:
    """Read a value from the cache's file `name`. If that is missing or damaged, compute the value and write it there.

    The name must change whenever the value would. Several processes may then compute it at once without harm, since
    each renames a whole file into place.
    """
    path = cache_folder() / name
    with suppress(Exception):  # Readers raise a dozen kinds of exception for a damaged file.
        value = read(path)
        mark_as_used(path)
        return value
    value = compute()
    try:
        with replacing(path) as scratch:
            write(scratch, value)
    except UserError:
        notice_once(f"Cannot write to {cache_folder()}, so slow work is repeated each time. Set JESTER_EVAL_CACHE.")
    return value


def mark_as_used(path: Path) -> None:
    """Move an entry to the front of the order in which `keep_newest` keeps them."""
    with suppress(OSError):
        os.utime(path)


def keep_newest(pattern: str, most_entries: int, most_bytes: float = float("inf")) -> None:
    """Remove the least recently used entries that match a glob pattern. The newest stays, however large it is."""
    with suppress(OSError):  # Another process may be removing entries too.
        entries = sorted(cache_folder().glob(pattern), key=lambda entry: -entry.stat().st_mtime_ns)
        total_bytes = 0
        for position, entry in enumerate(entries):
            total_bytes += entry.stat().st_size
            if position > 0 and (position >= most_entries or total_bytes > most_bytes):
                remove(entry)
