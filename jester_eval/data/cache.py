"""Parsed data sets on disk, as plain arrays. A damaged entry is rebuilt."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.common.progress import notice
from jester_eval.data.ratings import Ratings

# Raise this when a change to the readers alters what a named data set holds.
_VERSION = 1


def cache_folder() -> Path:
    return Path(os.environ.get("JESTER_EVAL_CACHE") or platformdirs.user_cache_dir("jester-eval")).expanduser()


def cached(name: str, key: object, parse: Callable[[], Ratings]) -> Ratings:
    """Several processes may parse at once: each renames a whole file into place, and all are equal."""
    digest = hashlib.sha256(json.dumps([_VERSION, key]).encode()).hexdigest()[:12]
    path = cache_folder() / f"{name}-{digest}.npz"
    # Damage fails the archive's checksums or its headers, with any of a dozen exception types.
    with suppress(Exception):
        return _read(path)
    ratings = parse()
    try:
        _write(ratings, path)
    except UserError:
        notice(f"Cannot write to {path.parent}, so the data is parsed anew each time. Set JESTER_EVAL_CACHE.")
    return ratings


def _read(path: Path) -> Ratings:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        users, items, scale, texts, notes = json.loads(stored["labels"].tobytes())
        arrays = stored["starts"], stored["items"], stored["values"]
    ids = np.array(users, dtype=object), np.array(items, dtype=object)
    return Ratings(*arrays, *ids, tuple(scale), texts and tuple(texts), tuple(notes))


def _write(ratings: Ratings, path: Path) -> None:
    labels = [ratings.user_ids.tolist(), ratings.item_ids.tolist(), ratings.scale, ratings.texts, ratings.notes]
    encoded = np.frombuffer(json.dumps(labels).encode(), dtype=np.uint8)
    with replacing(path) as scratch:
        np.savez(scratch, starts=ratings.starts, items=ratings.items, values=ratings.values, labels=encoded)
