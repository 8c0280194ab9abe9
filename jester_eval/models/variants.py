"""Sharing one fit among the variants of a model that tuning tries."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from jester_eval.common.arrays import Floats
from jester_eval.models.base import Model

SearchSpace = dict[str, str | list[Any]]


def settings_but(model: Model, *fields: str) -> Hashable:
    """Return a key that is equal for models whose settings agree, apart from the named ones."""
    return repr({field: value for field, value in model.values().items() if field not in fields})


def predict_in_groups[M: Model](
    variants: Sequence[M], key: Callable[[M], Hashable], predict_group: Callable[[list[M]], Iterable[Floats]]
) -> Iterator[Floats]:
    """Yield each variant's predictions, in order. `predict_group` is called once for all variants with an equal key."""
    keys = [key(variant) for variant in variants]
    started: dict[Hashable, Iterator[Floats]] = {}
    for place, own in enumerate(keys):
        if own not in started:
            started[own] = iter(predict_group([v for v, other in zip(variants, keys, strict=True) if other == own]))
        yield next(started[own])
        if own not in keys[place + 1 :]:
            del started[own]
