"""A table of users or items, matched to the ratings."""

import re
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np

from jester_eval.common.arrays import Ids
from jester_eval.common.errors import UserError
from jester_eval.data.features import Features
from jester_eval.data.reading.feature_types import typed_feature, years_in_titles
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.keyed import find_key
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


def table_features(table: Table, kind: str, ids: Ids, chosen: str | None = None) -> tuple[Features, list[str]]:
    """An entry for each of the ids, and notes on what was taken. `kind` is user or item."""
    keyed = find_key(table, kind, set(ids), chosen)
    if not any(keyed.names) and len(known := _KNOWN_HEADERS.get(Path(table.name).name, [])) == len(keyed.names):
        keyed = replace(keyed, names=known)
    if keyed.key_is_named:
        table.require_even(keyed.start, 0, table.width(keyed.start - 1))
    has_index = any(keyed.names) and is_unnamed(keyed.names[0])
    rows = keyed.rows([column for column in range(has_index, len(keyed.names)) if column != keyed.key], set(ids))
    typed: dict[str, Features | str] = {}
    for column, cells in rows.items():
        if (name := keyed.names[column]) or any(cells):
            name = name if name and name not in typed else f"column {column + 1}"
            typed[name] = typed_feature(name, cells.tolist(), table.delimiter == ";")
    features = reduce(or_, (found for found in typed.values() if isinstance(found, Features)), Features())
    left = [f"{name} ({found})" for name, found in typed.items() if isinstance(found, str)]
    if not any(re.search("year|date", plain(name)) for name in features.numbers):
        features |= years_in_titles(features)
    if not features:
        raise UserError(
            f"{table.name} has no column of numbers, categories or texts beside the ids, so add one. "
            f"Left out: {shown(left) or 'nothing'}."
        )
    uses = {use: [*getattr(features, use)] for use in ("numbers", "categories", "texts")} | {"left out": left}
    listed = "; ".join(f"{use}: {', '.join(names)}" for use, names in uses.items() if names)
    notes = [*table.notes, f"The {kind}s' features in {table.name} are {listed}."]
    positions = rows.index.get_indexer(ids)
    if missing := np.count_nonzero(positions < 0):
        notes.append(f"{missing:,} of {len(ids):,} {kind}s have no row in {table.name}.")
    return features.take(positions), notes
