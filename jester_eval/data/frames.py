"""Ratings from a pandas DataFrame."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.columns import cell_text
from jester_eval.data.reading.load import table_ratings
from jester_eval.data.reading.tables import frame_table
from jester_eval.data.reading.texts import with_texts
from jester_eval.data.source import Source


class FrameOptions(TableOptions, Source):
    """The settings of `data=file`, without those that concern the file itself."""


def from_frame(
    frame: pd.DataFrame,
    *,
    scale: tuple[float, float] | None = None,
    texts: Mapping[Any, str] | pd.Series | None = None,
    users: pd.DataFrame | None = None,
    items: pd.DataFrame | None = None,
    test: pd.DataFrame | None = None,
    name: str = "frame",
    **options: Any,
) -> Ratings:
    """Read a long frame, or a wide one with the users in its index.

    `texts` maps each item to its text. `users` and `items` hold features, with the ids in a column or the index.
    `test` holds the test ratings of a train and test pair. `options` are the other settings of `FrameOptions`.
    """
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"The ratings must be a pandas DataFrame, not a {type(frame).__name__}.")
    if texts is not None and not isinstance(texts, Mapping | pd.Series):
        raise UserError(f"texts must map each item to its text, and a {type(texts).__name__} does not. Use a dict.")
    settings = FrameOptions(scale=scale, name=name, **options)
    test_table = None if test is None else frame_table(test, "the test set")
    ratings = table_ratings(settings, frame_table(frame, "the DataFrame"), test_table)
    if texts is not None:
        ratings = with_texts(ratings, {cell_text(item): cell_text(text) for item, text in texts.items()}, "texts")
    return settings.finish(ratings, users, items)
