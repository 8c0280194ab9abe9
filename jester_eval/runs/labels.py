"""Settings as the short text that names a run."""

import json
from collections.abc import Container
from typing import Any

from jester_eval.common import catalog
from jester_eval.common.errors import printable
from jester_eval.models import Model


def pairs(values: dict[str, Any], skip: Container[str] = ()) -> list[str]:
    """Write each setting as `key=value`, apart from those in `skip`."""
    return [f"{key}={short(value)}" for key, value in values.items() if key not in skip]


def short(value: Any) -> str:
    """Write a setting's value briefly. A model, such as a hybrid's member, reads like `svd:rank=5`."""
    if isinstance(value, Model):
        return ":".join([value.label, *pairs(catalog.changes(value), skip={"seed"})])
    if isinstance(value, list | tuple):
        return f"[{','.join(map(short, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return printable(value) if isinstance(value, str) else json.dumps(value)
