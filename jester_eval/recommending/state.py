"""A fitted model as JSON and arrays. What would not come back exactly as it was is refused."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from jester_eval.common.settings import TARGET, Settings, locate
from jester_eval.data import Ratings

_SEQUENCES = {"list": list, "tuple": tuple}


class NotPlain(Exception):
    """The state holds something other than arrays, numbers, text and the usual containers."""


class Encoder:
    """An object that is met twice, or the training set, is stored as a reference, so that it stays one object."""

    def __init__(self, train: Ratings) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._numbers, self._open = {id(train): 0}, set[int]()

    def encode(self, value: Any) -> dict[str, Any]:
        if type(value) is float and not math.isfinite(value):
            return {"float": str(value)}  # JSON has no word for these.
        if value is None or type(value) in (bool, int, float, str):
            return {"value": value}
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)]}
        if id(value) in self._open:
            raise NotPlain  # It contains itself.
        self._open.add(id(value))
        node = self._encode_object(value)
        return node | {"number": self._numbers.setdefault(id(value), len(self._numbers))}

    def _encode_object(self, value: Any) -> dict[str, Any]:
        """Types must match exactly, since a subclass such as np.matrix or defaultdict behaves differently."""
        kind = type(value)
        if kind is np.ndarray:
            return {"array": self._store(value)}
        if isinstance(value, np.generic):
            return {"scalar": self._store(value)}
        if kind is np.ma.MaskedArray and not value.hardmask:
            return {"masked": [self._store(part) for part in (value.data, np.ma.getmaskarray(value), value.fill_value)]}
        if kind in _SEQUENCES.values():
            return {"sequence": kind.__name__, "entries": [self.encode(entry) for entry in value]}
        if kind is dict:
            return {"dict": [[self.encode(key), self.encode(entry)] for key, entry in value.items()]}
        if isinstance(value, Path):
            return {"path": str(value)}
        if isinstance(value, Settings) and not _has_class_state(kind):
            state = {key: self.encode(entry) for key, entry in vars(value).items()}
            return {"settings": value.config()[TARGET], "state": state}
        raise NotPlain

    def _store(self, array: np.ndarray | np.generic) -> str:
        if array.dtype.hasobject or type(np.asanyarray(array)) is not np.ndarray:
            raise NotPlain
        self.arrays[name := f"fitted_{len(self.arrays)}"] = np.asarray(array)
        return name


class Decoder:
    """`moved` gives the new place of each file that the model's settings name."""

    def __init__(self, train: Ratings, arrays: dict[str, np.ndarray], moved: dict[str, str]) -> None:
        self._arrays, self._moved = arrays, moved
        self._objects: dict[int, Any] = {0: train}

    def decode(self, node: dict[str, Any]) -> Any:
        match node:
            case {"value": value}:
                return value
            case {"float": text}:
                return float(text)
            case {"same": number}:
                return self._objects[number]
        return self._objects.setdefault(node["number"], self._decode_object(node))

    def _decode_object(self, node: dict[str, Any]) -> Any:
        match node:
            case {"array": name}:
                return self._arrays[name]
            case {"scalar": name}:
                return self._arrays[name][()]
            case {"masked": names}:
                data, mask, fill_value = (self._arrays[name] for name in names)
                return np.ma.array(data, mask=mask, fill_value=fill_value[()].item())
            case {"sequence": kind, "entries": entries}:
                return _SEQUENCES[kind](map(self.decode, entries))
            case {"dict": pairs}:
                return {self.decode(key): self.decode(entry) for key, entry in pairs}
            case {"path": text}:
                return Path(text)
        settings = object.__new__(locate(node["settings"], "model"))
        state = {key: self.decode(entry) for key, entry in node["state"].items()}
        vars(settings).update(state | relocated({field: state[field] for field in settings.defaults()}, self._moved))
        return settings


def relocated(value: Any, moved: dict[str, str]) -> Any:
    """Settings' values, with each file that has moved named by its new place."""
    if not moved:
        return value
    if type(value) is dict:
        return {key: entry if key == "name" else relocated(entry, moved) for key, entry in value.items()}
    if type(value) in _SEQUENCES.values():
        return type(value)(relocated(entry, moved) for entry in value)
    return type(value)(moved[str(value)]) if isinstance(value, str | Path) and str(value) in moved else value


def _has_class_state(cls: type[Settings]) -> bool:
    """Whether a user's class holds values itself. A fit may have set them, and another process would lack them."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("jester_eval.")]
    declared = {*cls.defaults(), *dir(ours[0])}
    return any(
        not (name in declared or name.startswith(("__", "_abc_")) or hasattr(value, "__get__"))
        for base in cls.__mro__
        if base not in ours
        for name, value in vars(base).items()
    )
