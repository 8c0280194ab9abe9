"""Turning a fitted model into JSON and arrays, and back, without pickles.

The encoder describes each object by a small dict, called a node. It refuses any object that would not come back
exactly as it was.
"""

import dataclasses
import math
import sys
from collections import OrderedDict
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.models import Model
from jester_eval.provenance.inputs import path_fields, with_moved_paths
from jester_eval.recommending import torch_state

Node = dict[str, Any]
_SEQUENCES = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS = {"dict": dict, "OrderedDict": OrderedDict}


class CannotEncode(Exception):
    """The model holds something that the encoder cannot store. The message says what that is."""


class Encoder:
    """Describes objects as nodes. It collects their arrays in `arrays`, and writes any other files under `folder`.

    An object that is met twice is stored once, so that it is still one object after loading. The training set is
    saved anyway, so it is only referred to.
    """

    def __init__(self, train: Ratings, folder: Path) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._folder, self._file_count = folder, 0
        self._numbers = {id(train): 0}
        self._started: dict[int, Any] = {}  # It holds each object, so that Python cannot give its id to another.
        self._unfitted: set[int] = set()

    def encode(self, value: Any) -> Node:
        """Return the node for a value, with the nodes of all that it holds inside."""
        if type(value) is float and not math.isfinite(value):
            return {"float": str(value)}  # JSON has no word for these.
        if value is None or type(value) in (bool, int, float, str):
            return {"value": value}
        if id(value) in self._numbers:
            return {"same": self._numbers[id(value)]}
        if id(value) in self._started:
            raise CannotEncode(f"an object of the type {type(value).__name__} that contains itself")
        self._started[id(value)] = value
        node = self._encode_numbers(value) or self._encode_container(value) or self._encode_instance(value)
        if node is None:
            raise CannotEncode(f"an object of the type {type(value).__name__}")
        return node | {"number": self._numbers.setdefault(id(value), len(self._numbers))}

    def _encode_numbers(self, value: Any) -> Node | None:
        """Encode an array of NumPy, SciPy or PyTorch. Subclasses are refused, since they may behave differently."""
        kind = type(value)
        if kind is np.ndarray and value.dtype == object and all(type(entry) is str for entry in value.flat):
            return {"texts": value.ravel().tolist(), "shape": value.shape}
        if kind is np.ndarray:
            return {"array": self._store(value)}
        if isinstance(value, np.generic):
            return {"scalar": self._store(value)}
        if kind is np.ma.MaskedArray and not value.hardmask:
            return {"masked": [self._store(part) for part in (value.data, np.ma.getmaskarray(value), value.fill_value)]}
        if kind is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
            return {"generator": value.bit_generator.state}
        if kind.__module__.startswith("scipy.sparse.") and scipy.sparse.issparse(value):
            file = self._new_place(".npz")
            # SciPy cannot write the two formats that are meant for building a matrix.
            scipy.sparse.save_npz(file, value.tocsr() if value.format in ("lil", "dok") else value, compressed=False)
            return {"sparse": file.name, "format": value.format}
        return torch_state.encode(value, self._store)

    def _encode_container(self, value: Any) -> Node | None:
        kind = type(value)
        if kind in _SEQUENCES.values():
            return {"sequence": kind.__name__, "entries": [self.encode(entry) for entry in value]}
        if kind in _MAPPINGS.values():
            pairs = [[self.encode(key), self.encode(entry)] for key, entry in value.items()]
            return {"mapping": kind.__name__, "pairs": pairs}
        return {"path": str(value)} if isinstance(value, Path) else None

    def _encode_instance(self, value: Any) -> Node | None:
        """Encode a model, a dataclass or a PyTorch network by its class and its attributes."""
        kind = type(value)
        if not (_is_storable_class(kind) and _is_importable(kind)):
            return None
        name = [kind.__module__, kind.__qualname__]
        if isinstance(value, Settings):
            self._unfitted |= {id(model) for model in _unfitted_models(list(value.values().values()))}
        if isinstance(value, Model) and kind.save_state is not Model.save_state and id(value) not in self._unfitted:
            folder = self._new_place()
            folder.mkdir()
            value.save_state(folder)
            return {"class": name, "settings": self.encode(value.values()), "own_state": folder.name}
        if attribute := _class_attribute(kind):
            raise CannotEncode(f"{kind.__name__}.{attribute}, which belongs to the class and not to the object")
        # A network leaves out what it rebuilds on loading.
        attributes = value.__getstate__() if torch_state.is_network_class(kind) else vars(value)
        return {"class": name, "attributes": {key: self.encode(entry) for key, entry in attributes.items()}}

    def _store(self, array: np.ndarray | np.generic) -> str:
        if array.dtype.hasobject or type(np.asanyarray(array)) is not np.ndarray:
            raise CannotEncode("an array of Python objects")
        self.arrays[name := f"fitted_{len(self.arrays)}"] = np.asarray(array)
        return name

    def _new_place(self, suffix: str = "") -> Path:
        self._folder.mkdir(exist_ok=True)
        self._file_count += 1
        return self._folder / f"{self._file_count}{suffix}"


class Decoder:
    """Rebuilds what an Encoder described. `moved` gives the new place of each file that the model's settings name."""

    def __init__(self, train: Ratings, arrays: dict[str, np.ndarray], folder: Path, moved: dict[str, str]) -> None:
        self._train, self._arrays, self._folder, self._moved = train, arrays, folder, moved
        self._objects: dict[int, Any] = {0: train}

    def decode(self, node: Node) -> Any:
        """Return the value that a node describes."""
        match node:
            case {"value": value}:
                return value
            case {"float": text}:
                return float(text)
            case {"same": number}:
                return self._objects[number]
        return self._objects.setdefault(node["number"], self._decode_object(node))

    def _decode_object(self, node: Node) -> Any:
        """Rebuild an array, a container or an instance from its node."""
        match node:
            case {"array": name}:
                return self._arrays[name]
            case {"texts": texts, "shape": shape}:
                return np.array(texts, dtype=object).reshape(shape)
            case {"scalar": name}:
                return self._arrays[name][()]
            case {"masked": names}:
                data, mask, fill_value = (self._arrays[name] for name in names)
                return np.ma.array(data, mask=mask, fill_value=fill_value[()].item())
            case {"generator": state}:
                generator = np.random.default_rng()
                generator.bit_generator.state = state
                return generator
            case {"sparse": file, "format": sparse_format}:
                return scipy.sparse.load_npz(self._folder / file).asformat(sparse_format)
            case {"sequence": kind, "entries": entries}:
                return _SEQUENCES[kind](map(self.decode, entries))
            case {"mapping": kind, "pairs": pairs}:
                return _MAPPINGS[kind]((self.decode(key), self.decode(entry)) for key, entry in pairs)
            case {"path": text}:
                return Path(text)
            case {"class": [module, name]}:
                return self._decode_instance(getattr(import_module(module), name), node)
        return torch_state.decode(node, self._arrays)

    def _decode_instance(self, kind: Any, node: Node) -> Any:
        """Rebuild a model, a dataclass or a network. Any other class is refused."""
        if not _is_storable_class(kind):
            raise ValueError(f"{kind} is no model, dataclass or network")
        if "own_state" in node:
            model = kind(**self._with_moved_paths(kind, self.decode(node["settings"])))
            model.load_state(self._folder / node["own_state"], self._train)
            return model
        instance = object.__new__(kind)
        attributes = {key: self.decode(entry) for key, entry in node["attributes"].items()}
        if torch_state.is_network_class(kind):
            instance.__setstate__(attributes)
        else:
            vars(instance).update(self._with_moved_paths(kind, attributes))
        return instance

    def _with_moved_paths(self, kind: type, values: dict[str, Any]) -> dict[str, Any]:
        fields = path_fields(kind) if issubclass(kind, Settings) else []
        return values | {field: with_moved_paths(values[field], self._moved) for field in fields}


def _is_storable_class(kind: Any) -> bool:
    """Whether an instance's attributes are all there is to it. Every Settings class is a dataclass too."""
    if not isinstance(kind, type):
        return False
    is_plain_dataclass = dataclasses.is_dataclass(kind) and not getattr(kind, "__slots__", None)
    return is_plain_dataclass or torch_state.is_network_class(kind)


def _is_importable(kind: type) -> bool:
    """Whether a class can be found by its name. One that is defined inside a function cannot."""
    return getattr(sys.modules.get(kind.__module__), kind.__qualname__, None) is kind


def _unfitted_models(value: Any) -> list[Model]:
    """Return the models in a setting's value that have learned nothing, such as the members that a hybrid copies to
    fit.
    """
    if isinstance(value, list | tuple | dict):
        entries = value.values() if isinstance(value, dict) else value
        return [model for entry in entries for model in _unfitted_models(entry)]
    is_unfitted = isinstance(value, Model) and vars(value).keys() == vars(value.replace()).keys()
    return [value] if is_unfitted else []


def _class_attribute(kind: type) -> str | None:
    """Return the name of a value that a user's class holds itself, if any.

    A fit may have changed such a value, and another process would lack the change.
    """
    known_classes = [
        base for base in kind.__mro__ if base.__module__.startswith(("jester_eval.", "torch.", "builtins"))
    ]
    declared = {*getattr(kind, "__dataclass_fields__", {}), *(name for base in known_classes for name in dir(base))}
    for base in kind.__mro__:
        for name, value in vars(base).items():
            if not (name in declared or name.startswith(("__", "_abc_", "_is_protocol")) or hasattr(value, "__get__")):
                return name
    return None
