"""A sweep's data and splits, each built once in a process."""

import json
from collections.abc import Callable
from typing import Any

from cachetools import LRUCache

from jester_eval.cli.commands.evaluate import Evaluate
from jester_eval.data import Ratings
from jester_eval.splits import Split

_CACHE_BYTES = 2_000_000_000


def _size(value: Ratings | Split) -> int:
    """Capped, so that the latest data and split always fit."""
    return min(value.roles.nbytes if isinstance(value, Split) else 16 * len(value), _CACHE_BYTES // 2)


# A worker gets a new copy of the task for each job, so the cache lives here. The sweep's id is part of each key.
_built: LRUCache[tuple[str, str], Any] = LRUCache(_CACHE_BYTES, _size)


class Inputs:
    def __init__(self, sweep_id: str) -> None:
        self._sweep_id = sweep_id
        self.shipped: dict[str, Callable[[], Any]] = {}
        """How a worker that cannot read the driver's files gets what was made from them."""

    def ratings(self, job: Evaluate) -> Ratings:
        return self._once(data_key(job), job.data.load)

    def split(self, job: Evaluate) -> Split:
        return self._once(split_key(job), lambda: job.split.split(self.ratings(job), job.seed))

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        if (self._sweep_id, key) not in _built:
            _built[self._sweep_id, key] = self.shipped.get(key, make)()
        return _built[self._sweep_id, key]


def data_key(job: Evaluate) -> str:
    return json.dumps(job.data.config())


def split_key(job: Evaluate) -> str:
    return json.dumps([data_key(job), job.split.config(), job.seed])
