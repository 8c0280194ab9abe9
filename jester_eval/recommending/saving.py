"""A Recommender on disk: JSON and arrays, never pickles. docs/formats.md describes the files.

The ratings and the config are the lasting part. The fitted arrays only mean something to the code that made
them, so other code fits the config again.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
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
from jester_eval.provenance import (
    code_digest,
    content_digest,
    files_in,
    mention_undeclared_files,
    named_paths,
    relocated,
)
from jester_eval.provenance.earlier_releases import relocated_by_0_2
from jester_eval.provenance.inputs import own_classes
from jester_eval.recommending.recommender import Recommender
from jester_eval.recommending.state import CannotEncode, Decoder, Encoder

FORMAT = 3
DESCRIPTION = "model.json"
_FORMAT_1_ARRAYS = "arrays.npz"
_PART = re.compile(r"arrays-[0-9a-f]{16}\.npz|(input|state)-[0-9a-f]{16}")
"""The names of the files and folders that lie beside the description."""


def save(recommender: Recommender, folder: str | Path) -> None:
    """Save a fitted model into a folder, in place of any model that is there.

    The new parts get new names, and the description that lists them is replaced last, in one step. A save that fails
    or is killed therefore leaves the earlier model whole.
    """
    if not isinstance(recommender, Recommender):
        raise UserError(f"A {type(recommender).__name__} is no fitted model. Save what api.fit returns.")
    folder = Path(folder).expanduser()
    mention_undeclared_files(recommender.predictor.model)
    inputs = named_paths(recommender.predictor.model)
    if holding := [text for text, path in inputs.items() if folder.resolve().is_relative_to(path.resolve())]:
        raise UserError(f"The model reads the folder {holding[0]}, so it cannot be saved inside it. Choose another.")
    # Besides the earlier model's parts, there may be some that a killed save left behind.
    parts = _parts_in_use(folder) | {path.name for path in folder.glob("*") if _PART.fullmatch(path.name)}
    try:
        with replacing(folder / DESCRIPTION) as description:
            saved = _write_parts(recommender, inputs, description.parent)
            description.write_text(json.dumps(saved, default=os.fspath))
            parts |= _parts(saved)
            _move_parts(_parts(saved), description.parent, folder)
    finally:
        for part in parts - _parts_in_use(folder):
            remove(folder / part)


def load(folder: str | Path) -> Recommender:
    """Load a saved model. It is fitted again only if its code has changed, or if its fit could not be saved."""
    folder = Path(folder).expanduser()
    saved = _read_description(folder)
    if saved is None:
        raise UserError(f"{folder} holds no saved model. Give the folder that has its {DESCRIPTION}.")
    if saved["format"] > FORMAT:
        raise UserError(f"The model in {folder} was saved by a later jester-eval. Upgrade to load it.")
    with _reporting_damage(folder):
        with (folder / saved.get("arrays", _FORMAT_1_ARRAYS)).open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
        ratings = unpack(arrays) if saved["format"] > 1 else _format_1_ratings(saved, arrays)
    moved = {text: str(folder.resolve() / copy) for text, copy in saved.get("inputs", {}).items()}
    relocate = relocated if saved["format"] > 2 else relocated_by_0_2
    model = build(relocate(saved["model"], moved), Model)
    same_code = saved["format"] == FORMAT and saved["code"] == code_digest(model)
    if not same_code:
        notice(f"{model.label} was saved by other code, so it is fitted again from its ratings and config.")
    if same_code and saved["fitted"]:
        decoder = Decoder(ratings, arrays, folder.resolve() / (saved["state"] or ""), moved)
        with _reporting_damage(folder):
            fitted = decoder.decode(saved["fitted"])
        predictor = Predictor(fitted, ratings)
    else:
        predictor = Predictor.fit(model, ratings)
    return Recommender(predictor, saved.get("seed", 0), saved.get("min_ratings", 0), Calibration(arrays["widths"]))


def _write_parts(recommender: Recommender, inputs: dict[str, Path], folder: Path) -> dict[str, Any]:
    """Write everything but the description into an empty folder, and return the description."""
    model, ratings = recommender.predictor.model, recommender.ratings
    arrays_file, state_folder = f"arrays-{token_hex(8)}.npz", f"state-{token_hex(8)}"
    fitted, arrays = _fitted_state(model, ratings, folder / state_folder)
    np.savez(folder / arrays_file, widths=recommender.calibration.widths, **pack(ratings), **arrays)
    copies = {text: _place_for(path) for text, path in inputs.items()}
    for text, path in inputs.items():
        _copy_input(path, folder / copies[text])
    return {
        "format": FORMAT,
        "model": model.config(),
        "code": code_digest(model),
        "fitted": fitted,
        "seed": recommender.seed,
        "min_ratings": recommender.min_ratings,
        "arrays": arrays_file,
        "state": state_folder if fitted and (folder / state_folder).exists() else None,
        "inputs": copies,
    }


def _move_parts(parts: set[str], source: Path, target: Path) -> None:
    """Move the parts into the model's folder, file by file.

    An input's folder is named by its content, so it may be there already, and in use by the earlier model.
    """
    for part in parts:
        for path in [source / part, *sorted((source / part).rglob("*"))]:
            place = target / path.relative_to(source)
            if path.is_dir():
                place.mkdir(exist_ok=True)
            else:
                path.replace(place)


def _fitted_state(model: Model, ratings: Ratings, folder: Path) -> tuple[dict[str, Any] | None, dict[str, Any]]:
    """Return the layout of what the model has learned, and its arrays. The layout is None if that cannot be saved."""
    encoder = Encoder(ratings, folder)
    try:
        return encoder.encode(model), encoder.arrays
    except CannotEncode as error:
        if own_classes(model):  # The remedy is open only to a model's author.
            notice(
                f"The fit of {model.label} cannot be saved, since it holds {error}. Each load will fit it again. "
                "To avoid that, give its class the methods save_state and load_state."
            )
        return None, {}


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    """Turn the errors of reading a missing or damaged file into one message."""
    try:
        yield
    except UserError:
        raise
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise UserError(f"The model in {folder} is damaged ({describe(error)}). Copy or save it again.") from error


def _place_for(named: Path) -> str:
    """Return the path, inside the saved model, for the copy of a file or folder that a setting names."""
    return f"input-{content_digest(named)}/{(named if named.is_file() else named.resolve()).name}"


def _copy_input(source: Path, target: Path) -> None:
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
    for file in files_in(source):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _read_description(folder: Path) -> dict[str, Any] | None:
    try:
        saved = json.loads((folder / DESCRIPTION).read_bytes())
    except OSError, ValueError:
        return None
    match saved:
        case {"format": int(), "model": {"_target_": str()}}:
            return saved
    return None


def _parts_in_use(folder: Path) -> set[str]:
    """Return the parts of the model that is in the folder now.

    Raise a UserError if its model.json is another tool's.
    """
    if saved := _read_description(folder):
        return _parts(saved)
    if (folder / DESCRIPTION).exists():
        raise UserError(f"{folder / DESCRIPTION} is no saved model's, so it stays. Save into another folder.")
    return set()


def _parts(saved: dict[str, Any]) -> set[str]:
    """Return the names of the files and folders that a description lists."""
    inputs = [Path(copy).parts[0] for copy in saved.get("inputs", {}).values()]
    names = [saved.get("arrays", _FORMAT_1_ARRAYS), saved.get("state") or "", *inputs]
    return {name for name in names if name == _FORMAT_1_ARRAYS or _PART.fullmatch(name)}


def _format_1_ratings(saved: dict[str, Any], arrays: dict[str, Any]) -> Ratings:
    user_ids, item_ids = (np.array(saved[key], dtype=object) for key in ("user_ids", "item_ids"))
    ratings = Ratings(arrays["starts"], arrays["items"], arrays["values"], user_ids, item_ids, tuple(saved["scale"]))
    return ratings.with_texts(saved["texts"]) if saved["texts"] else ratings
