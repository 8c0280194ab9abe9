"""A sweep's data and splits, each built once in a process."""

import json
from collections.abc import Callable
from typing import Any

from cachetools import LRUCache

from jester_eval.data import Ratings
from jester_eval.runs.spec import Spec
from jester_eval.splits import Split

_CACHE_BYTES = 2_000_000_000


def _size(value: Ratings | Split) -> int:
    """Estimate the bytes that a cached value takes. The estimate is capped, so the latest data and split always fit."""
    return min(value.roles.nbytes if isinstance(value, Split) else 16 * len(value), _CACHE_BYTES // 2)


# A worker gets a new copy of the study for each job, so the cache lives here. The sweep's id is part of each key.
_built: LRUCache[tuple[str, str], Any] = LRUCache(_CACHE_BYTES, _size)


class Inputs:
    """Loads the data and makes the splits of one sweep, and caches them for its other jobs."""

    def __init__(self, sweep_id: str) -> None:
        self._sweep_id = sweep_id
        self.provided: dict[str, Callable[[], Any]] = {}
        """Functions, by key, that supply what this process cannot load itself, such as a DataFrame's ratings."""

    def ratings(self, spec: Spec) -> Ratings:
        """Return the spec's data."""
        return self._once(data_key(spec), spec.data.load)

    def split(self, spec: Spec) -> Split:
        """Return the spec's folds."""
        return self._once(split_key(spec), lambda: spec.split.split(self.ratings(spec), spec.seed, spec.repeats))

    def release(self) -> None:
        """Drop this sweep's data and splits from the cache."""
        for key in [key for key in _built if key[0] == self._sweep_id]:
            del _built[key]

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        if (self._sweep_id, key) not in _built:
            _built[self._sweep_id, key] = self.provided.get(key, make)()
        return _built[self._sweep_id, key]


def data_key(spec: Spec) -> str:
    """Return a key that is equal for specs that load the same data."""
    return json.dumps(spec.data.config())


def split_key(spec: Spec) -> str:
    """Return a key that is equal for specs that have the same folds."""
    return json.dumps([data_key(spec), spec.split.config(), spec.seed, spec.repeats])
