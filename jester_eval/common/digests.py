"""Short fingerprints of plain data and arrays."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """Each part is an array, bytes, or anything that JSON can hold. Stored runs hold these, so keep the rule."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(np.ascontiguousarray(part).data)
        else:
            state.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return state.hexdigest()[:16]
