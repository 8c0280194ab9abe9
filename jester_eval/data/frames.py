"""Ratings from a pandas DataFrame."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.checks import checked_ratings
from jester_eval.data.reading.columns import cell_text
from jester_eval.data.reading.layouts import table_cells
from jester_eval.data.reading.tables import frame_table
from jester_eval.data.reading.texts import with_texts


def from_frame(
    frame: pd.DataFrame,
    *,
    scale: tuple[float, float] | None = None,
    texts: Mapping[Any, str] | pd.Series | None = None,
    **options: Any,
) -> Ratings:
    """Read a long frame, or a wide one with the users in its index. `options` are those of `TableOptions`."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"The ratings must be a pandas DataFrame, not a {type(frame).__name__}.")
    if texts is not None and not isinstance(texts, Mapping | pd.Series):
        raise UserError(f"texts must map each item to its text, and a {type(texts).__name__} does not. Use a dict.")
    settings = TableOptions(scale=scale, **options)
    ratings = checked_ratings(table_cells(frame_table(frame, "the DataFrame"), settings), settings)
    if texts is None:
        return ratings
    return with_texts(ratings, {cell_text(item): cell_text(text) for item, text in texts.items()}, "texts")
