"""A table of users or items, matched to the ratings."""

import re
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np

from jester_eval.common.arrays import Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.features import Features
from jester_eval.data.reading.columns import Labels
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
    if not any(keyed.names) and len(known := _KNOWN_HEADERS.get(Path(table.name).name, [])) == table.width:
        keyed = replace(keyed, names=known)
    if keyed.key_is_named:
        table.require_even(keyed.start, 0, max(column for column, name in enumerate(keyed.names) if name) + 1)
    keys, columns = table.ids(keyed.key, keyed.start), {}
    for column, name in enumerate(keyed.names):
        is_index = column == 0 and any(keyed.names) and is_unnamed(name)
        if column != keyed.key and not is_index and (name or table.first_filled(column, keyed.start) is not None):
            cells = table.ids(column, keyed.start)
            name = name if name and name not in columns else f"column {column + 1}"
            columns[name] = np.where(keys.is_empty(), "", np.array(cells.names, dtype=object)[cells.codes])
    rows = _rows(table, keyed.start, keys, kind, ids, list(columns.values()))

    typed = {name: typed_feature(name, cells.tolist(), table.delimiter == ";") for name, cells in columns.items()}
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
    if missing := np.count_nonzero(rows < 0):
        notes.append(f"{missing:,} of {len(ids):,} {kind}s have no row in {table.name}.")
    return features.take(rows), notes


def _rows(table: Table, start: int, keys: Labels, kind: str, ids: Ids, columns: list[Ids]) -> Ints:
    """The row of each id, or -1."""
    wanted = set(ids)
    rows: dict[str, int] = {}
    for row in range(len(keys.codes)):
        first = rows.setdefault(keys[row], row) if keys[row] in wanted else row
        if first != row and any(column[first] != column[row] for column in columns):
            raise UserError(
                f"In {table.name}, {kind} {keys[row]!r} has a second, different row on "
                f"{table.place(start + row)}. Keep one row for each {kind}, and list categories as A|B."
            )
    if not any(keys.names):
        raise UserError(f"{table.name} lists no {kind}s. Give it a row for each, with the id in a column named {kind}.")
    if not rows:
        example = next(filter(None, reversed(keys.names)), "")
        raise UserError(
            f"No {kind} has a row in {table.name}: its ids are like {example[:40]!r}, and those of the ratings like "
            f"{ids[0]!r}. Give it a column named {kind} with the same ids."
        )
    return np.array([rows.get(name, -1) for name in ids])
