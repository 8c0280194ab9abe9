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
    """Capped, so that the latest data and split always fit."""
    return min(value.roles.nbytes if isinstance(value, Split) else 16 * len(value), _CACHE_BYTES // 2)


# A worker gets a new copy of the study for each job, so the cache lives here. The sweep's id is part of each key.
_built: LRUCache[tuple[str, str], Any] = LRUCache(_CACHE_BYTES, _size)


class Inputs:
    def __init__(self, sweep_id: str) -> None:
        self._sweep_id = sweep_id
        self.provided: dict[str, Callable[[], Any]] = {}
        """By key, how to get what no file holds: a DataFrame's ratings, or for a remote worker, the driver's files."""

    def ratings(self, spec: Spec) -> Ratings:
        return self._once(data_key(spec), spec.data.load)

    def split(self, spec: Spec) -> Split:
        return self._once(split_key(spec), lambda: spec.split.split(self.ratings(spec), spec.seed, spec.repeats))

    def release(self) -> None:
        for key in [key for key in _built if key[0] == self._sweep_id]:
            del _built[key]

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        if (self._sweep_id, key) not in _built:
            _built[self._sweep_id, key] = self.provided.get(key, make)()
        return _built[self._sweep_id, key]


def data_key(spec: Spec) -> str:
    return json.dumps(spec.data.config())


def split_key(spec: Spec) -> str:
    return json.dumps([data_key(spec), spec.split.config(), spec.seed, spec.repeats])
