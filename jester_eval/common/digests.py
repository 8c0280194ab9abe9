"""Fingerprints of plain data, arrays and files."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """Return a short fingerprint of the parts, each of which is an array, bytes, or anything that JSON can hold.

    Stored runs hold these fingerprints, so the way they are computed must not change.
    """
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
