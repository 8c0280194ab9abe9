"""Ratings as named arrays, for an .npz file with no pickles. The cache and saved models both use this."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from jester_eval.data.features import Features
from jester_eval.data.ratings import Ratings

_DESCRIPTION = "description"


def pack(ratings: Ratings) -> dict[str, Any]:
    """An array for each numeric field, and one of JSON for the rest."""
    arrays, description = {}, {}
    for name in (field.name for field in fields(Ratings)):
        value = getattr(ratings, name)
        if isinstance(value, np.ndarray) and value.dtype != object:
            arrays[name] = value
        elif isinstance(value, np.ndarray):
            description[name] = value.tolist()
        else:
            description[name] = value.as_plain() if isinstance(value, Features) else value
    return arrays | {_DESCRIPTION: np.frombuffer(json.dumps(description).encode(), dtype=np.uint8)}


def unpack(arrays: Mapping[str, Any]) -> Ratings:
    """Arrays under other names are ignored."""
    values = json.loads(arrays[_DESCRIPTION].tobytes())
    values |= {name: np.array(values[name], dtype=object) for name in ("user_ids", "item_ids")}
    values |= {name: Features.from_plain(values[name]) for name in ("user_features", "item_features")}
    values |= {name: tuple(values[name]) for name in ("scale", "notes")}
    return Ratings(**values, **{field.name: arrays[field.name] for field in fields(Ratings) if field.name in arrays})
