"""Reading the items' texts."""

import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from bs4 import BeautifulSoup

from jester_eval.common.errors import UserError
from jester_eval.data.ids import IdIndex
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading import headers, limits
from jester_eval.data.reading.archives import locate, without_litter
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.delimited import UNUSED_DELIMITER
from jester_eval.data.reading.formats import read_table, readable
from jester_eval.data.reading.keyed import Keyed, find_key
from jester_eval.data.reading.tables import Table, extent

_TEXT = re.compile(r"text|title|name|descr|genre|tag|keyword|summary|overview|plot|content|categor|joke")
_NOT_TEXT = re.compile(r"(.*(url|link|timestamp)|date|id|index)")
_HTML = re.compile(r"</\w+>|<(br|p|hr|li|img)\b[^<>]*>|&#?\w+;", re.I)


def plain_text(text: str) -> str:
    """Put a text on one line, and remove its HTML. A lone word in angle brackets, such as <groan>, stays."""
    return " ".join((BeautifulSoup(f"<p>{text}", "html.parser").get_text(" ") if _HTML.search(text) else text).split())


def with_texts(ratings: Ratings, texts: Mapping[str, str], name: str) -> Ratings:
    """Add texts, given by item id, to the ratings. `name` says in messages where they came from."""
    texts = dict(zip(IdIndex(ratings.item_ids).respelled(list(texts)), texts.values(), strict=True))
    found = tuple(plain_text(texts.get(item, "")) for item in ratings.item_ids)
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
    """Add the texts of a file to the ratings. `column` is what the ratings call their column of items."""
    with readable(str(path)):
        if texts := _joke_pages(path):
            return with_texts(ratings, texts, str(path))
    items = set(ratings.item_ids)
    table = read_table(path, fewest_columns=2, sheet=sheet, sheet_setting="data.texts_sheet", encoding=encoding)
    keyed = find_key(table, "item", items, column)
    keys = [*filter(None, table.ids(keyed.key, min(table.head) + bool(table.names)).categories)]
    has_ids = (
        keyed.key_is_named
        or (IdIndex(ratings.item_ids).positions(keys) >= 0).any()
        or all(re.fullmatch(r"\w*\d\w*", key) for key in keys[1:])
    )
    if table.delimiter and not has_ids:  # Sentences, which their commas or spaces cut into cells.
        table = read_table(path, delimiter=UNUSED_DELIMITER, encoding=encoding)
    used = [column for column, cells in enumerate(zip(*table.head.values(), strict=True)) if any(cells)]
    texts = _texts_in_order(table, used[0]) if len(used) == 1 else _texts_by_id(keyed, items)
    return with_texts(replace(ratings, notes=(*ratings.notes, *table.notes)), texts, str(path))


def _joke_pages(path: str | Path) -> dict[str, str]:
    """Return the texts of Jester's own archive, which has a web page for each joke. Any other file gives none."""
    file, member = locate(path)
    if member or not file.is_file() or not zipfile.is_zipfile(file):
        return {}
    texts = {}
    with zipfile.ZipFile(file) as archive:
        limits.require_sane_size(sum(one.file_size for one in archive.infolist()), file.stat().st_size, str(path))
        for name in without_litter(archive.namelist()):
            if number := re.search(r"\binit(\d+)\.html$", name):
                joke = re.search(r"begin of joke *-->(.*)<!-- *end of joke", archive.read(name).decode("latin-1"), re.S)
                texts[f"j{number[1]}"] = f"<p>{joke[1]}</p>" if joke else ""
    return texts


def _texts_by_id(keyed: Keyed, items: set[str]) -> dict[str, str]:
    """Join each item's cells in the columns that are named like texts, or else in all that hold words."""
    names = [headers.plain(name) if keyed.key_is_named else "" for name in keyed.names]
    if last := extent(names):  # Unquoted commas cut the last column's text into cells past the header's end.
        names[last:] = [names[last - 1]] * (len(names) - last)
    body = [cells for row, cells in keyed.table.head.items() if row >= keyed.start]
    wanted = []
    for column, cells in enumerate(zip(*body[len(body) > 1 :], strict=True)):  # The first row may be a header.
        numbers = text_numbers([cell for cell in cells if not re.match("https?:", cell)])
        if column != keyed.key and not _NOT_TEXT.fullmatch(names[column]) and not np.isfinite(numbers).all():
            wanted.append(column)
    rows = keyed.rows([column for column in wanted if _TEXT.search(names[column])] or wanted, items)
    return {item: " ".join(parts).replace("|", " ") for item, *parts in rows.itertuples()}  # Genres are listed as A|B.


def _texts_in_order(table: Table, column: int) -> dict[str, str]:
    """Give row N to the item jN, which is how Jester lists its jokes."""
    top = min(table.head)
    name = headers.plain(table.head[top][column])
    if headers.find([name], "item") and not name.startswith("joke"):
        raise UserError(f"{table.name} has one column, {name!r}. Add a column with each item's text.")
    header = bool(table.names) or name in ("text", "texts", "joke", "jokes", "joketext")
    return {f"j{row}": text for row, text in enumerate(table.ids(column, top + header), 1)}
