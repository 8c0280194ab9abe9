"""Finding the users who would get the same scores, so that a model is asked only once for them all."""

import numpy as np

from jester_eval.common.arrays import Ints
from jester_eval.evaluation.lists.ordering import splitmix
from jester_eval.models import Model, Query


def first_alike(model: Model, query: Query) -> Ints:
    """For each user of the query, return the position of the first who has the same history and asks at the same time.

    Histories are compared by 64-bit hashes. Each user is alone if the model knows users by their numbers, or if they
    have candidates of their own.
    """
    users, candidates = query.users, query.candidates
    if (
        not (model.goes_by_history and model.folds_in)
        or candidates.excluded is not None
        or candidates.among is not None
    ):
        return np.arange(len(users))
    events = query.given.events
    hashes = splitmix(splitmix(events.items.astype(np.uint64) + 1) ^ _bits(events.values))
    if model.reads_times and events.times is not None:
        hashes = splitmix(hashes ^ _bits(events.times))
    running = np.append(np.uint64(0), hashes.cumsum())
    sums = running[events.starts[users + 1]] - running[events.starts[users]]
    if model.reads_times and query.moments is not None:
        sums += splitmix(_bits(query.moments[users]))
    _, firsts, groups = np.unique(sums, return_index=True, return_inverse=True)
    return firsts[groups]


def _bits(numbers: np.ndarray) -> Ints:
    return np.ascontiguousarray(numbers, dtype=np.float64).view(np.uint64)
