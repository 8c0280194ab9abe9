"""The parts of a PyTorch network as nodes for `state.py`. PyTorch is imported only for a model that uses it."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

_NAMESPACES = ("torch", "torch.nn.functional")
"""Where the data types and the activation functions that a network may hold are found by name."""


def is_network_class(kind: type) -> bool:
    """Whether a class derives from `torch.nn.Module`."""
    torch = sys.modules.get("torch")
    return torch is not None and issubclass(kind, torch.nn.Module)


def encode(value: Any, store: Callable[[np.ndarray], str]) -> dict[str, Any] | None:
    """Return the node for a tensor, a device, a data type or one of PyTorch's functions. None for anything else."""
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    if type(value) in (torch.Tensor, torch.nn.Parameter):
        try:
            array = value.detach().numpy()
        except TypeError:  # It is sparse, lies on a GPU, or has a data type that NumPy lacks.
            return None
        is_parameter = type(value) is torch.nn.Parameter
        return {"tensor": store(array), "is_parameter": is_parameter, "requires_grad": value.requires_grad}
    if type(value) is torch.device:
        return {"device": str(value)}
    name = str(value).removeprefix("torch.") if type(value) is torch.dtype else getattr(value, "__name__", "")
    for namespace in _NAMESPACES:
        if vars(sys.modules[namespace]).get(name) is value:
            return {"torch_name": name, "namespace": namespace}
    return None


def decode(node: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    """Return the value that `encode` described."""
    torch = import_module("torch")
    match node:
        case {"tensor": name, "is_parameter": is_parameter, "requires_grad": requires_grad}:
            tensor = torch.from_numpy(arrays[name])
            return torch.nn.Parameter(tensor, requires_grad) if is_parameter else tensor.requires_grad_(requires_grad)
        case {"device": name}:
            return torch.device(name)
        case {"torch_name": name, "namespace": namespace} if namespace in _NAMESPACES:
            return getattr(import_module(namespace), name)
    raise ValueError(f"the fitted state has an unknown part: {', '.join(node)}")
