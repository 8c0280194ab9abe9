"""Reading a table of users or items as their features."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.features import Features
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.feature_types import typed_feature, years_in_titles
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.keyed import find_key
from jester_eval.data.reading.leaks import leaking_columns
from jester_eval.data.reading.tables import Table

_GENRES = "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror"
_GENRES += " Musical Mystery Romance Sci-Fi Thriller War Western"
# MovieLens's files have no header.
_KNOWN_HEADERS = {
    "u.user": ["id", "age", "gender", "occupation", "zip code"],
    "u.item": ["id", "title", "release date", "video release date", "url", *_GENRES.split()],
    "users.dat": ["id", "gender", "age", "occupation", "zip code"],
    "movies.dat": ["id", "title", "genres"],
}


def table_features(
    table: Table, kind: str, ratings: Ratings, id_column: str | None = None, trusted: Collection[str] = ()
) -> tuple[Features, list[str]]:
    """Return the features of the ratings' users or items, as `kind` says, and notes on what each column became.

    `id_column` is what the ratings call their column of these ids. A `trusted` column is never taken for a leak.
    """
    ids = ratings.user_ids if kind == "user" else ratings.item_ids
    rows = _named_rows(table, kind, set(ids), id_column)
    typed = {name: typed_feature(name, cells.tolist(), table.delimiter == ";") for name, cells in rows.items()}
    left_out = {name: found for name, found in typed.items() if isinstance(found, str)}
    features = reduce(or_, (found for found in typed.values() if isinstance(found, Features)), Features())
    if not any(re.search("year|date", plain(name)) for name in features.numbers):
        features |= years_in_titles(features)
    if not features:
        raise UserError(
            f"{table.name} has no column of numbers, categories or texts beside the ids, so add one. "
            f"Left out: {shown(_with_reasons(left_out)) or 'nothing'}."
        )
    positions = rows.index.get_indexer(ids)
    features = features.take(positions)
    leaks = leaking_columns(_without(features, trusted), ratings, kind)
    features = _without(features, leaks)

    uses = {"numbers": [*features.numbers], "categories": [*features.categories], "texts": [*features.texts]}
    listed = [f"{use}: {', '.join(names)}" for use, names in uses.items() if names]
    listed += [f"left out: {', '.join(_with_reasons(left_out | leaks))}"] if left_out or leaks else []
    note = f"The {kind}s' features in {table.name} are {'; '.join(listed)}."
    if leaks:
        note += " List a column in data.trusted_features only if it was known before any of this data was collected."
    notes = [*table.notes, note]
    if missing := np.count_nonzero(positions < 0):
        notes.append(f"{missing:,} of {len(ids):,} {kind}s have no row in {table.name}.")
    return features, notes


def _named_rows(table: Table, kind: str, ids: set[str], id_column: str | None) -> pd.DataFrame:
    """Return the table's cells as text, with a row for each id and a distinct name for each column."""
    keyed = find_key(table, kind, ids, id_column)
    if not any(keyed.names) and len(known := _KNOWN_HEADERS.get(Path(table.name).name, [])) == len(keyed.names):
        keyed = replace(keyed, names=known)
    if keyed.key_is_named:
        table.require_even(keyed.start, 0, table.width(keyed.start - 1))
    first = 1 if any(keyed.names) and is_unnamed(keyed.names[0]) else 0  # Skip a column of row numbers.
    columns = [column for column in range(first, len(keyed.names)) if column != keyed.key]
    rows = keyed.rows(columns, ids)
    names: dict[int, str] = {}
    for column in columns:
        if (name := keyed.names[column]) or any(rows[column]):
            names[column] = name if name and name not in names.values() else f"column {column + 1}"
    return rows[list(names)].rename(columns=names)


def _without(features: Features, names: Collection[str]) -> Features:
    numbers = {name: column for name, column in features.numbers.items() if name not in names}
    categories = {name: column for name, column in features.categories.items() if name not in names}
    return Features(numbers, categories, features.texts)


def _with_reasons(reasons: dict[str, str]) -> list[str]:
    return [f"{name} ({reason})" for name, reason in reasons.items()]
