"""A Recommender on disk: JSON and arrays, never pickles. docs/formats.md describes the files.

The ratings and the config are the lasting part. The fitted arrays only mean something to the code that made
them, so other code fits the config again.
"""

import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from jester_eval.common.errors import UserError, describe
from jester_eval.common.files import remove, replacing
from jester_eval.common.progress import notice
from jester_eval.common.settings import build
from jester_eval.data import Ratings
from jester_eval.data.packing import pack, unpack
from jester_eval.evaluation.intervals import Calibration
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.provenance import code_digest, content_digest, files_in, named_paths
from jester_eval.recommending.recommender import Recommender
from jester_eval.recommending.state import Decoder, Encoder, NotPlain, relocated

FORMAT = 2
DESCRIPTION = "model.json"
_FORMAT_1_ARRAYS = "arrays.npz"
_PART = re.compile(r"arrays(-[0-9a-f]+)?\.npz|input-[0-9a-f]+")


def save(recommender: Recommender, folder: str | Path) -> None:
    """The new parts get new names, and the description that lists them is replaced last, in one step."""
    if not isinstance(recommender, Recommender):
        raise UserError(f"A {type(recommender).__name__} is no fitted model. Save what api.fit returns.")
    model, ratings, folder = recommender.predictor.model, recommender.ratings, Path(folder).expanduser()
    earlier_parts = _parts_to_replace(folder)
    fitted, arrays = _fitted_state(model, ratings)
    inputs = named_paths(model)
    if holding := [text for text, path in inputs.items() if folder.resolve().is_relative_to(path.resolve())]:
        raise UserError(f"The model reads the folder {holding[0]}, so it cannot be saved inside it. Choose another.")
    saved: dict[str, Any] = {
        "format": FORMAT,
        "model": model.config(),
        "code": code_digest(model),
        "fitted": fitted,
        "seed": recommender.seed,
        "min_ratings": recommender.min_ratings,
        "arrays": f"arrays-{uuid.uuid4().hex[:16]}.npz",
        "inputs": {text: _place_for(path) for text, path in inputs.items()},
    }
    try:
        with replacing(folder / DESCRIPTION) as scratch:
            np.savez(folder / saved["arrays"], widths=recommender.calibration.widths, **pack(ratings), **arrays)
            for text, path in inputs.items():
                _copy_input(path, folder / saved["inputs"][text])
            scratch.write_text(json.dumps(saved, default=os.fspath))
    finally:
        for part in (_parts(saved) | earlier_parts) - _parts_to_replace(folder):
            remove(folder / part)


def load(folder: str | Path) -> Recommender:
    folder = Path(folder).expanduser()
    saved = _read_description(folder)
    if saved is None:
        raise UserError(f"{folder} holds no saved model. Give the folder that has its {DESCRIPTION}.")
    if saved["format"] > FORMAT:
        raise UserError(f"The model in {folder} was saved by a later jester-eval. Upgrade to load it.")
    try:
        with (folder / saved.get("arrays", _FORMAT_1_ARRAYS)).open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        ratings = unpack(arrays) if saved["format"] > 1 else _format_1_ratings(saved, arrays)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise UserError(f"The model in {folder} is damaged ({describe(error)}). Copy or save it again.") from None
    moved = {text: str(folder.resolve() / copy) for text, copy in saved.get("inputs", {}).items()}
    model = build(relocated(saved["model"], moved), Model)
    same_code = saved["code"] == code_digest(model)
    if not same_code:
        notice(f"{model.label} was saved by other code, so it is fitted again from its ratings and config.")
    if same_code and saved["fitted"]:
        predictor = Predictor(Decoder(ratings, arrays, moved).decode(saved["fitted"]), ratings)
    else:
        predictor = Predictor.fit(model, ratings)
    return Recommender(predictor, saved.get("seed", 0), saved.get("min_ratings", 0), Calibration(arrays["widths"]))


def _fitted_state(model: Model, ratings: Ratings) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    encoder = Encoder(ratings)
    try:
        return encoder.encode(model), encoder.arrays
    except NotPlain:
        return None, {}


def _place_for(named: Path) -> str:
    return f"input-{content_digest(named)}/{(named if named.is_file() else named.resolve()).name}"


def _copy_input(source: Path, target: Path) -> None:
    """Its folder is named by the content, so a file that is there already is right."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
    for file in files_in(source):
        if not (copy := target / file.relative_to(source)).exists():
            with replacing(copy) as scratch:
                shutil.copyfile(file, scratch)


def _read_description(folder: Path) -> dict[str, Any] | None:
    try:
        saved = json.loads((folder / DESCRIPTION).read_bytes())
    except (OSError, ValueError):
        return None
    match saved:
        case {"format": int(), "model": {"_target_": str()}}:
            return saved
    return None


def _parts_to_replace(folder: Path) -> set[str]:
    """The files of the model that is in that folder now, if any."""
    if saved := _read_description(folder):
        return _parts(saved)
    if (folder / DESCRIPTION).exists():
        raise UserError(f"{folder / DESCRIPTION} is no saved model's, so it stays. Save into another folder.")
    return set()


def _parts(saved: dict[str, Any]) -> set[str]:
    names = [saved.get("arrays", _FORMAT_1_ARRAYS), *(Path(copy).parts[0] for copy in saved.get("inputs", {}).values())]
    return set(filter(_PART.fullmatch, names))


def _format_1_ratings(saved: dict[str, Any], arrays: dict[str, Any]) -> Ratings:
    user_ids, item_ids = (np.array(saved[key], dtype=object) for key in ("user_ids", "item_ids"))
    ratings = Ratings(arrays["starts"], arrays["items"], arrays["values"], user_ids, item_ids, tuple(saved["scale"]))
    return ratings.with_texts(saved["texts"]) if saved["texts"] else ratings
