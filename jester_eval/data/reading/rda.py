"""R's .rda and .rds files, which hold a recommenderlab rating matrix or a data frame."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import rdata

from jester_eval.common.errors import UserError, suggest
from jester_eval.data.reading.tables import Columnar, Table, frame_table
from jester_eval.data.reading.texts import title_and_genres


class RatingMatrix(Columnar):
    """A sparse matrix as a long table."""

    def __init__(self, name: str, matrix: Any, others: dict[str, Any]) -> None:
        users, items = (
            [f"{prefix}{number + 1}" for number in range(size)] if names is None else self.as_typed(names.tolist())
            for prefix, names, size in zip("uj", matrix.Dimnames, matrix.Dim, strict=True)
        )
        item_codes = np.repeat(np.arange(len(items), dtype=np.int32), np.diff(matrix.p))
        columns = pa.array(users).take(matrix.i), pa.array(items).take(item_codes), np.asarray(matrix.x, dtype=float)
        super().__init__(name, ["user", "item", "rating"], [pa.chunked_array([column]) for column in columns])
        self.users, self.texts = users, _texts(items, others)

    def place(self, row: int) -> str:
        return f"entry {row}"


def rda_table(name: str, path: Path, chosen: str | None, setting: str) -> Table:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About every S4 class that has no Python counterpart.
        content = rdata.read_rda(path, default_encoding="utf-8")
    objects = {str(key): value for key, value in content.items()} if isinstance(content, dict) else {"": content}
    matrices = [key for key, value in objects.items() if hasattr(getattr(value, "data", None), "x")]
    frames = [key for key, value in objects.items() if isinstance(value, pd.DataFrame)]
    if not matrices + frames:
        raise UserError(f"{name} holds no realRatingMatrix and no data frame. Save the ratings as one of those.")
    if chosen is None:
        chosen, *rest = matrices or frames
        if rest:
            raise UserError(
                f"{name} holds several tables ({', '.join([chosen, *rest])}). Name one with {setting}=NAME."
            )
    if chosen in matrices:
        if isinstance(getattr(objects[chosen], "normalize", None), dict):
            raise UserError(
                f"The matrix in {name} is normalized, so it holds no ratings. Call denormalize() and save it."
            )
        return RatingMatrix(name, objects[chosen].data, objects)
    if chosen in frames:
        return frame_table(objects[chosen], name)
    raise UserError(f"{name} holds no table named '{chosen}'. {suggest(chosen, matrices + frames)}")


def _texts(items: list[str], objects: dict[str, Any]) -> dict[str, str] | None:
    """recommenderlab stores the texts beside the matrix, in the order of its columns."""
    if len(jokes := objects.get("JesterJokes", ())) == len(items):
        return dict(zip(items, map(str, np.asarray(jokes)), strict=True))
    if len(movies := objects.get("MovieLenseMeta", ())) == len(items):
        genres = movies.drop(columns=["title", "year", "url"], errors="ignore")
        rows = zip(items, movies["title"], genres.to_numpy(), strict=True)
        return {item: title_and_genres(title, list(genres.columns), flags) for item, title, flags in rows}
    return None
