"""Reading R's .rda and .rds files, which hold a recommenderlab rating matrix or a data frame."""

import io
import warnings
from typing import Any

import numpy as np
import pandas as pd
import rdata

from jester_eval.common.errors import UserError
from jester_eval.data.reading.columns import arrow_column, cell_text, labels
from jester_eval.data.reading.tables import Table, frame_table, one_table


def _integer64(doubles: Any, _: Any) -> Any:
    """Convert R's integer64, which keeps its integers in the bits of doubles and uses the lowest one for NA."""
    values = np.asarray(doubles, dtype=np.float64).view(np.int64)
    return pd.arrays.IntegerArray(values, values == np.iinfo(np.int64).min)


_CLASSES = {
    **rdata.conversion.DEFAULT_CLASS_MAP,
    "integer64": _integer64,
    "Date": lambda days, _: pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D").to_numpy(),
    "POSIXct": lambda seconds, _: pd.to_datetime(np.ma.filled(seconds.astype(float), np.nan), unit="s").to_numpy(),
}


def rda_objects(content: bytes) -> dict[str, Any]:
    """Return the file's objects by name. The one object of an .rds file has the empty name."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About every S4 class that has no Python counterpart.
        found = rdata.read_rda(io.BytesIO(content), default_encoding="utf-8", constructor_dict=_CLASSES)
    return {str(key): value for key, value in found.items()} if isinstance(found, dict) else {"": found}


def rda_table(name: str, content: bytes, chosen: str | None, setting: str) -> Table:
    """Return the `chosen` object, or else the only likely one, as a table. `setting` is the one that chooses."""
    objects = rda_objects(content)
    frames = [key for key, value in objects.items() if isinstance(value, pd.DataFrame)]
    matrices = [
        key for key in objects if key not in frames and "RatingMatrix" in str(getattr(objects[key], "class", ""))
    ]
    if not matrices + frames:
        raise UserError(f"{name} holds no rating matrix and no data frame. Save the ratings as one of those.")
    likely = (matrices or frames) if setting == "data.sheet" else (frames or matrices)
    chosen = one_table(name, matrices + frames, likely, chosen, setting)
    if chosen in frames:
        return frame_table(objects[chosen], name)
    if isinstance(getattr(objects[chosen], "normalize", None), dict):
        raise UserError(f"The matrix in {name} is normalized, so it holds no ratings. Call denormalize() and save it.")
    return _long_table(name, objects[chosen].data, objects)


def _long_table(name: str, matrix: Any, objects: dict[str, Any]) -> Table:
    """Return a recommenderlab matrix as a table of user, item and rating."""
    binary = hasattr(matrix, "itemInfo")  # A binaryRatingMatrix holds arules' itemMatrix, which has an item a row.
    cells = matrix.data if binary else matrix
    codes, sizes = [cells.i, np.repeat(np.arange(cells.Dim[1]), np.diff(cells.p))], list(cells.Dim)
    names = [matrix.itemsetInfo.get("itemsetID"), matrix.itemInfo.get("labels")] if binary else matrix.Dimnames
    codes, sizes = (codes[::-1], sizes[::-1]) if binary else (codes, sizes)
    users, items = (
        [f"{prefix}{number + 1}" for number in range(size)] if ids is None else [*map(cell_text, ids.tolist())]
        for prefix, ids, size in zip("uj", names, sizes, strict=True)
    )
    values = np.ones(len(cells.i)) if binary else np.asarray(cells.x, dtype=float)
    columns = [arrow_column(cells) for cells in (labels(users, codes[0]), labels(items, codes[1]), values)]
    return Table(name, columns, ["user", "item", "rating"], texts=_texts(items, objects))


def _texts(items: list[str], objects: dict[str, Any]) -> dict[str, str] | None:
    """Return the item texts that recommenderlab stores beside the matrix, in the order of its columns."""
    if len(jokes := objects.get("JesterJokes", ())) == len(items):
        return dict(zip(items, map(str, np.asarray(jokes)), strict=True))
    if len(movies := objects.get("MovieLenseMeta", ())) == len(items):
        genres = movies.drop(columns=["title", "year", "url", "unknown"], errors="ignore")
        rows = zip(items, movies["title"], genres.to_numpy(bool), strict=True)
        return {item: " ".join([title, *genres.columns[flags]]) for item, title, flags in rows}
    return None
