"""Parsed data sets on disk, as plain arrays. A damaged entry is rebuilt."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.common.progress import notice
from jester_eval.data.packing import pack, unpack
from jester_eval.data.ratings import Ratings

# Raise this when a change to the readers alters what a named data set holds.
_VERSION = 2


def cache_folder() -> Path:
    return Path(os.environ.get("JESTER_EVAL_CACHE") or platformdirs.user_cache_dir("jester-eval")).expanduser()


def cached(name: str, key: object, parse: Callable[[], Ratings]) -> Ratings:
    """Several processes may parse at once: each renames a whole file into place, and all are equal."""
    path = cache_folder() / f"{name}-{digest(_VERSION, key)}.npz"
    # Damage fails the archive's checksums or its headers, with any of a dozen exception types.
    with suppress(Exception), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return unpack(stored)
    ratings = parse()
    try:
        with replacing(path) as scratch:
            np.savez(scratch, **pack(ratings))
    except UserError:
        notice(f"Cannot write to {path.parent}, so the data is parsed anew each time. Set JESTER_EVAL_CACHE.")
    return ratings
