"""A table of users or items, with each column taken as numbers, categories or texts, or left out."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from jester_eval.common.arrays import Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.features import Features
from jester_eval.data.reading.columns import NOT_RATED, numbers
from jester_eval.data.reading.dates import either_order_seconds, is_date
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.keyed import Keyed, find_key
from jester_eval.data.reading.tables import Table
from jester_eval.data.reading.texts import plain_text

_GENRES = "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror"
_GENRES += " Musical Mystery Romance Sci-Fi Thriller War Western"
# MovieLens's files have no header.
_KNOWN_HEADERS = {
    "u.user": ["id", "age", "gender", "occupation", "zip code"],
    "u.item": ["id", "title", "release date", "video release date", "url", *_GENRES.split()],
    "users.dat": ["id", "gender", "age", "occupation", "zip code"],
    "movies.dat": ["id", "title", "genres"],
}
_TEXT = re.compile(r"text|title|descr|summary|overview|plot|synopsis|^(item|movie|product|book|joke)?name$|^bio$")
_LISTS = re.compile(r"genre|^tags?$|keyword|categor")
_CODES = re.compile(r"(?i:occupation|code$|^(id|isbn\d*|index)$|[\W_]id$)|[a-z]I[dD]$")
_POSTCODES = re.compile(r"^zip|postcode|postalcode|^plz$")
_RATINGS = re.compile(r"rating|stars|^(avg|average|mean|user)?score$|^vote(average|count|s)$|reviewcount")
_AMOUNT = re.compile(r"[$€£¥]? ?([-+]?\d(?:[\d.,' ]*\d)?) ?([%$€£]|[A-Za-z]{1,7})?")
_UNKNOWN = {*NOT_RATED, "#div/0!", "#value!", "#ref!", "?", "-", "\\n", "(no genres listed)"}
_FEW_CATEGORIES = 20


def table_features(table: Table, kind: str, ids: Ids, chosen: str | None = None) -> tuple[Features, list[str]]:
    """An entry for each of the ids, and notes on what was taken. `kind` is user or item."""
    keyed = find_key(table, kind, set(ids), chosen)
    if not any(keyed.names) and len(known := _KNOWN_HEADERS.get(Path(table.name).name, [])) == table.width:
        keyed = replace(keyed, names=known)
    if keyed.key_is_named:
        table.require_even(keyed.start, 0, max(column for column, name in enumerate(keyed.names) if name) + 1)
    columns = {}
    for column, name in enumerate(keyed.names):
        is_index = column == 0 and any(keyed.names) and is_unnamed(name)
        if column != keyed.key and not is_index and (name or table.first_filled(column, keyed.start) is not None):
            cells = table.ids(column, keyed.start)
            known_cells = np.array(["" if cell.lower() in _UNKNOWN else cell for cell in cells.names], dtype=object)
            columns[name if name and name not in columns else f"column {column + 1}"] = known_cells[cells.codes]
    rows = _rows(table, keyed, kind, ids, list(columns.values()))

    typed = {name: _typed(name, cells.tolist(), table.delimiter == ";") for name, cells in columns.items()}
    features = reduce(or_, (found for found in typed.values() if isinstance(found, Features)), Features())
    left = [f"{name} ({found})" for name, found in typed.items() if isinstance(found, str)]
    if not any(re.search("year|date", plain(name)) for name in features.numbers):
        features |= _years_in_titles(features)
    if not features:
        raise UserError(
            f"{table.name} has no column of numbers, categories or texts beside the ids, so add one. "
            f"Left out: {shown(left) or 'nothing'}."
        )
    taken: dict[str, Iterable[str]] = {
        "numbers": features.numbers,
        "categories": features.categories,
        "texts": features.texts,
    }
    listed = "; ".join(f"{use}: {', '.join(names)}" for use, names in [*taken.items(), ("left out", left)] if names)
    notes = [*table.notes, f"The {kind}s' features in {table.name} are {listed}."]
    if missing := np.count_nonzero(rows < 0):
        notes.append(f"{missing:,} of {len(ids):,} {kind}s have no row in {table.name}.")
    return features.take(rows), notes


def _rows(table: Table, keyed: Keyed, kind: str, ids: Ids, columns: list[Ids]) -> Ints:
    """The row of each id, or -1."""
    keys, wanted = table.ids(keyed.key, keyed.start), set(ids)
    rows: dict[str, int] = {}
    for row in range(len(keys.codes)):
        first = rows.setdefault(keys[row], row) if keys[row] in wanted else row
        if first != row and any(column[first] != column[row] for column in columns):
            raise UserError(
                f"In {table.name}, {kind} {keys[row]!r} has a second, different row on "
                f"{table.place(keyed.start + row)}. Keep one row for each {kind}, and list categories as A|B."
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


def _typed(name: str, cells: list[str], decimal_comma: bool) -> Features | str:
    """The column as a feature, or else why it is none."""
    filled, word = [*filter(None, cells)], plain(name)
    if not filled:
        return "empty"

    def mostly(pattern: str) -> bool:
        return sum(bool(re.search(pattern, cell)) for cell in filled) > len(filled) / 2

    values = _amounts(cells, decimal_comma)
    is_numeric = np.isfinite(values).sum() >= 0.95 * len(filled)
    if mostly(r"^(https?://|www\.)"):
        return "addresses"
    if is_numeric and _RATINGS.search(word):
        return "made from ratings, so it would leak them"
    is_code = (
        _CODES.search(name) or _POSTCODES.search(word) or (is_numeric and any(re.match(r"0\d", c) for c in filled))
    )
    is_list = _LISTS.search(word) or (not _TEXT.search(word) and any("|" in cell for cell in filled))
    if _TEXT.search(word) and not is_code and not is_list and not (is_numeric and "title" not in word):
        return Features(texts={name: tuple(map(plain_text, cells))})
    if is_numeric and not is_code and not (is_list and len(set(filled)) > 2):
        return Features(numbers={name: np.where(np.isinf(values), np.nan, values)})
    if (
        not is_numeric
        and all(map(is_date, filled[:5]))
        and np.isfinite(years := _years(cells)).sum() >= 0.95 * len(filled)
    ):
        return Features(numbers={name: years})
    if is_list:
        separator = r"\|" if any("|" in cell for cell in filled) else "[,;]"
        lists = ((part.strip(" []'\"") for part in re.split(separator, cell)) for cell in cells)
        return Features(categories={name: tuple(tuple(dict.fromkeys(filter(None, parts))) for parts in lists)})
    repeats = len(set(filled)) <= len(filled) / 2
    if not repeats and not is_code and mostly(r"\S\s+\S"):
        return Features(texts={name: tuple(map(plain_text, cells))})
    if repeats or (not is_code and (len(set(filled)) <= _FEW_CATEGORIES or not mostly(r"\d"))):
        return Features(categories={name: tuple((cell,) if cell else () for cell in cells)})
    return "codes that seldom repeat"


def _amounts(cells: list[str], decimal_comma: bool) -> Floats:
    """Unlike a rating, a feature may have separators of thousands, and a unit that all its cells share."""
    found = [_AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell)) for cell in cells]
    if len({match[2] for match in found if match} - {None}) < 2:
        cells = [match[1] if match else cell for match, cell in zip(found, cells, strict=True)]
    marks = {match[1] for cell in cells if (match := re.search(r"([.,])(\d\d?|\d{4,})$", cell))}
    decimal_comma = marks == {","} or (decimal_comma and not marks)
    thousands = re.compile(rf"(?<=\d)[ '{'.' if decimal_comma else ','}](?=\d{{3}}\b)")
    return numbers(pa.chunked_array([[thousands.sub("", cell) for cell in cells]], pa.string()), [], decimal_comma)


def _years(dates: list[str]) -> Floats:
    """Whole years, for which the order of day and month does not matter."""
    return pd.to_datetime(either_order_seconds(dates), unit="s").year.to_numpy(float)


def _years_in_titles(features: Features) -> Features:
    """As in `Toy Story (1995)`."""
    for texts in features.texts.values():
        years = np.array([float(year[1]) if (year := re.search(r"\((\d{4})\)$", text)) else np.nan for text in texts])
        if np.isfinite(years).mean() > 0.5:
            return Features(numbers={"year": years})
    return Features()
