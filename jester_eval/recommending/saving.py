"""A Recommender on disk: JSON and arrays, never pickles. docs/formats.md describes the files.

The ratings and the config are the lasting part. The fitted arrays only mean something to the code that made
them, so other code fits the config again.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.common.settings import Settings, build
from jester_eval.data import Ratings
from jester_eval.evaluation.intervals import Calibration
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.provenance import code_digest
from jester_eval.recommending.recommender import Recommender

FORMAT = 1


class _NotPlain(Exception):
    """The fitted state holds something other than arrays and numbers."""


def save(recommender: Recommender, folder: str | Path) -> None:
    model, ratings = recommender.predictor.model, recommender.ratings
    arrays: dict[str, Any] = {}
    try:
        fitted = _encode(model, arrays)
    except _NotPlain:
        fitted, arrays = None, {}
    description = {
        "format": FORMAT,
        "model": model.config(),
        "code": code_digest(model),
        "fitted": fitted,
        "scale": ratings.scale,
        "user_ids": ratings.user_ids.tolist(),
        "item_ids": ratings.item_ids.tolist(),
        "texts": ratings.texts,
    }
    arrays |= {"starts": ratings.starts, "items": ratings.items, "values": ratings.values}
    Path(folder).mkdir(parents=True, exist_ok=True)
    np.savez(Path(folder) / "arrays.npz", widths=recommender.calibration.widths, **arrays)
    (Path(folder) / "model.json").write_text(json.dumps(description))


def load(folder: str | Path) -> Recommender:
    try:
        saved = json.loads((Path(folder) / "model.json").read_text())
    except (OSError, ValueError) as error:
        raise UserError(f"{folder} holds no saved model ({error}). Give the folder that has model.json.") from None
    if saved["format"] > FORMAT:
        raise UserError(f"The model in {folder} was saved by a later jester-eval. Upgrade to load it.")
    with np.load(Path(folder) / "arrays.npz") as archive:
        arrays = dict(archive)
    ids = (np.array(saved[key], dtype=object) for key in ("user_ids", "item_ids"))
    ratings = Ratings(arrays["starts"], arrays["items"], arrays["values"], next(ids), next(ids), tuple(saved["scale"]))
    ratings = ratings.with_texts(saved["texts"]) if saved["texts"] else ratings
    model = build(saved["model"], Model)
    same_code = saved["code"] == code_digest(model)
    if not same_code:
        notice(f"{model.label} was saved by other code, so it is fitted again from its ratings and config.")
    if same_code and saved["fitted"]:
        predictor = Predictor(_decode(saved["fitted"], arrays), ratings)
    else:
        predictor = Predictor.fit(model, ratings)
    return Recommender(predictor, Calibration(arrays["widths"]))


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    match value:
        case np.ndarray() | np.generic() if value.dtype != object:
            arrays[name := f"fitted_{len(arrays)}"] = value
            return {"array": name}
        case None | bool() | int() | float() | str():
            return {"value": value}
        case list():
            return {"list": [_encode(entry, arrays) for entry in value]}
        case dict() if all(isinstance(key, str) for key in value):
            return {"dict": {key: _encode(entry, arrays) for key, entry in value.items()}}
        case Settings():
            state = {key: entry for key, entry in vars(value).items() if key not in value.defaults()}
            return {"settings": value.config(), "state": _encode(state, arrays)}
    raise _NotPlain


def _decode(node: dict[str, Any], arrays: dict[str, Any]) -> Any:
    match node:
        case {"array": name}:
            return arrays[name][()]
        case {"list": entries}:
            return [_decode(entry, arrays) for entry in entries]
        case {"dict": entries}:
            return {key: _decode(entry, arrays) for key, entry in entries.items()}
        case {"settings": config, "state": state}:
            settings = build(config, Settings)
            vars(settings).update(_decode(state, arrays))
            return settings
    return node["value"]
