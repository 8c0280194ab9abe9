"""A run's settings as flat keys and text, for MLflow and for CSV files."""

import json
from pathlib import PurePath
from typing import Any

from jester_eval.common.errors import printable
from jester_eval.common.settings import TARGET, flatten
from jester_eval.runs.record import Record


def settings_of(record: Record) -> dict[str, Any]:
    """Return a run's settings under flat keys such as `model.rank`.

    A tuned setting has the value `tuned`, since the value in its config was never fitted.
    """
    config = record.config | {"model": record.model_config | dict.fromkeys(record.plan.tune, "tuned")}
    path = PurePath(record.data_config.get("path") or "")
    # The data's name includes its folder, since jan/ratings.csv and feb/ratings.csv share a name.
    name = PurePath(path.parent.name, path.name).as_posix() if path.name == record.data.name else record.data.name
    flat = flatten(config) | {"data.name": name}
    return {key: value for key, value in flat.items() if not key.endswith(TARGET)}


def choices_of(record: Record) -> dict[str, Any]:
    """Return what the fits decided: each fold's tuned values, and what the model used besides the ratings."""
    chosen: dict[str, Any] = {f"tuned.{key}": [fold[key] for fold in record.chosen] for key in record.plan.tune}
    return chosen | ({"side_information": ", ".join(record.side_information)} if record.side_information else {})


def as_text(value: Any) -> str:
    """Write a setting's value in full: text as it is, and anything else as JSON."""
    return printable(value) if isinstance(value, str) else json.dumps(value)
