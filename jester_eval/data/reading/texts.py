"""Item texts."""

import html
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from jester_eval.common.errors import UserError
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading import headers, limits
from jester_eval.data.reading.archives import locate, members
from jester_eval.data.reading.columns import cell_number
from jester_eval.data.reading.formats import open_table, readable
from jester_eval.data.reading.tables import Table

_TEXT = re.compile(r"text|title|name|descr|genre|tag|keyword|summary|overview|plot|content|categor|joke")
_NOT_TEXT = re.compile(r"(.*(url|link|timestamp)|date|id|index)")


def with_texts(ratings: Ratings, texts: Mapping[str, str], name: str) -> Ratings:
    found = tuple(" ".join(texts.get(item, "").split()) for item in ratings.item_ids)
    if not any(texts.values()):
        raise UserError(f"There are no texts in {name}. Give it a column of item ids and a column of texts.")
    if not any(found):
        raise UserError(
            f"No item has a text in {name}: its ids are like {list(texts)[-1][:40]!r}, and those of the ratings "
            f"like {ratings.item_ids[0]!r}. Give it a column of the same ids and a column of texts."
        )
    notes = (f"{found.count(''):,} of {len(found):,} items have no text in {name}.",) if "" in found else ()
    return replace(ratings.with_texts(found), notes=ratings.notes + notes)


def read_texts(
    path: str | Path, ratings: Ratings, sheet: str | None = None, encoding: str | None = None, column: str | None = None
) -> Ratings:
    """`column` is what the ratings call their item column, which the texts may call the same."""
    with readable(str(path)):
        texts = _joke_pages(path)
    if not texts:
        with open_table(
            path, fewest_columns=2, sheet=sheet, sheet_setting="data.texts_sheet", encoding=encoding
        ) as table:
            texts = _table_texts(table, set(ratings.item_ids), column)
            ratings = replace(ratings, notes=ratings.notes + table.notes)
    return with_texts(ratings, texts, str(path))


def title_and_genres(title: str, genres: list[str], flags: Iterable[int | str]) -> str:
    chosen = [genre for genre, flag in zip(genres, flags, strict=True) if int(flag) and genre != "unknown"]
    return " ".join([title, *chosen])


def movielens_texts(path: Path) -> dict[str, str]:
    with zipfile.ZipFile(path) as archive:
        genre_rows, movies = (
            [line.split("|") for line in archive.read(f"ml-100k/{name}").decode("latin-1").split("\n") if line.strip()]
            for name in ("u.genre", "u.item")
        )
    genres = [row[0] for row in genre_rows]
    return {row[0]: title_and_genres(row[1], genres, row[-len(genres) :]) for row in movies}


def _joke_pages(path: str | Path) -> dict[str, str]:
    """Jester's own archive has a web page for each joke."""
    file, member = locate(path)
    if member or not file.is_file() or not zipfile.is_zipfile(file):
        return {}
    texts = {}
    with zipfile.ZipFile(file) as archive:
        limits.require_sane_expansion(sum(one.file_size for one in archive.infolist()), file.stat().st_size, str(path))
        for name in members(archive):
            if number := re.search(r"\binit(\d+)\.html$", name):
                joke = re.search(r"begin of joke *-->(.*)<!-- *end of joke", archive.read(name).decode("latin-1"), re.S)
                texts[f"j{number[1]}"] = html.unescape(re.sub(r"<[^>]*>", " ", joke[1])) if joke else ""
    return texts


def _table_texts(table: Table, items: set[str], item_column: str | None) -> dict[str, str]:
    """An item's text joins the columns that are named like texts, or else all that hold words."""
    used = [column for column in range(table.width) if any(row.cells[column] for row in table.head)]
    if len(used) == 1:
        return _texts_in_order(table, used[0])
    start, key, names = _start_and_key(table, used, items, item_column)
    # The first row may be a header under unusual names.
    body = [row for row in table.head if row.number >= start]
    wanted = [
        column
        for column in used
        if column != key
        and not _NOT_TEXT.fullmatch(headers.plain(names[column]))
        and not _holds_no_words([row.cells[column] for row in body[len(body) > 1 :]])
    ]
    wanted = [column for column in wanted if _TEXT.search(headers.plain(names[column]))] or wanted
    ids, *parts = (table.ids(column) for column in table.read([key, *wanted], start))
    texts: dict[str, str] = {}
    for row in range(len(ids.codes)):
        # Unquoted commas cut a text into cells, and MovieLens lists genres as A|B.
        text = " ".join(filter(None, (part[row] for part in parts))).replace("|", " ")
        if ids[row] and text and texts.setdefault(ids[row], text) != text:
            raise UserError(
                f"In {table.name}, item {ids[row]!r} has a second, different text on {table.place(start + row)}. "
                "Keep one row for each item."
            )
    return texts


def _start_and_key(
    table: Table, used: list[int], items: set[str], item_column: str | None
) -> tuple[int, int, list[str]]:
    """The first row of texts, the column of ids, and the header if there is one."""
    matches = {column: len(items.intersection(row.cells[column] for row in table.head)) for column in used}
    best = max(used, key=matches.__getitem__)
    for row in headers.candidates(table):
        found = headers.find(row.cells, "item", item_column) or headers.matching(row.cells, "item")
        found = [column for column in found if matches[column] or not matches[best]] or headers.named(row.cells, "id")
        if row.cells[best] in items and not table.has_names:
            break
        if found and sum(map(bool, row.cells)) > 1:
            return row.number + 1, found[0], row.cells
    # A header under unusual names needs no skipping: it is the text of an item that nobody rated.
    return int(table.has_names), best, [""] * table.width


def _holds_no_words(cells: list[str]) -> bool:
    filled = list(filter(None, cells))
    return len(filled) == len(cells) > 0 and all(
        cell_number(cell) is not None or cell.startswith(("http:", "https:")) for cell in filled
    )


def _texts_in_order(table: Table, column: int) -> dict[str, str]:
    """Jester's way: row N is the text of jN."""
    first = table.head[0]
    header = table.has_names or headers.plain(first.cells[column]) in ("text", "texts", "joke", "jokes", "joketext")
    if headers.matching(first.cells, "item") and not headers.plain(first.cells[column]).startswith("joke"):
        raise UserError(f"{table.name} has one column, {first.cells[column]!r}. Add a column with each item's text.")
    texts = table.ids(table.read([column], first.number + header)[0])
    return {f"j{row + 1}": texts[row] for row in range(len(texts.codes))}
