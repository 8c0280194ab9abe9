"""Turning the name of any setting or metric into a key that MLflow accepts."""

import posixpath
import re
from collections.abc import Mapping

from jester_eval.common.digests import digest

_REFUSED_CHARACTER = re.compile(r"[^\w./ :-]")
_MAX_KEY = 250
_DIGEST_CHARACTERS = 8


def with_valid_keys[T](values: Mapping[str, T]) -> dict[str, T]:
    """Return the same values, under keys that MLflow accepts. The run's own files keep the true names."""
    return {_valid_key(key): value for key, value in values.items()}


def _valid_key(key: str) -> str:
    """Return the key itself if MLflow takes it.

    A changed key ends in a digest of the original, so that no two collide.
    """
    cleaned = _REFUSED_CHARACTER.sub("_", key)
    if posixpath.normpath(cleaned) != cleaned:  # MLflow treats a key as a path, and refuses a//b or a/.
        cleaned = cleaned.replace("/", "_")
    if cleaned == key and len(key) <= _MAX_KEY:
        return key
    return f"{cleaned[: _MAX_KEY - _DIGEST_CHARACTERS - 1]}-{digest(key)[:_DIGEST_CHARACTERS]}"
