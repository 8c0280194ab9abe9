"""Ratings as named arrays, for an .npz file with no pickles. The cache and saved models both use this."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from jester_eval.data.events import Log
from jester_eval.data.features import Features
from jester_eval.data.ratings import Ratings
from jester_eval.data.task import Task

_DESCRIPTION = "description"
_LOG = "log_"


def pack(ratings: Ratings) -> dict[str, Any]:
    """Return an array for each numeric field, and one array that holds the other fields as JSON."""
    ratings = replace(ratings, unfiltered=None)
    values = {field.name: getattr(ratings, field.name) for field in fields(Ratings)}
    if log := values.pop("log"):
        values |= {_LOG + field.name: getattr(log, field.name) for field in fields(Log)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray) and value.dtype != object}
    description = {name: _plain(value) for name, value in values.items() if name not in arrays}
    return arrays | {_DESCRIPTION: np.frombuffer(json.dumps(description).encode(), dtype=np.uint8)}


def unpack(arrays: Mapping[str, Any]) -> Ratings:
    """Rebuild what `pack` took apart. Arrays under other names are ignored, and a missing field takes its default."""
    values = json.loads(arrays[_DESCRIPTION].tobytes())
    names = [field.name for field in fields(Ratings)] + [_LOG + field.name for field in fields(Log)]
    values |= {name: arrays[name] for name in names if name in arrays}
    values |= {name: np.array(values[name], dtype=object) for name in ("user_ids", "item_ids")}
    values |= {name: Features.from_plain(values[name]) for name in ("user_features", "item_features")}
    values |= {name: tuple(values[name]) for name in ("scale", "notes", "minimums") if name in values}
    if values.get("task"):
        values["task"] = Task(**values["task"])
    if of_log := [name for name in values if name.startswith(_LOG)]:
        values["log"] = Log(**{name.removeprefix(_LOG): values.pop(name) for name in of_log})
    return Ratings(**values)


def _plain(value: Any) -> Any:
    if isinstance(value, Features):
        return value.as_plain()
    if isinstance(value, Task):
        return asdict(value)
    return value.tolist() if isinstance(value, np.ndarray) else value
