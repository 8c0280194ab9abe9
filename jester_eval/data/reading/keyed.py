"""Finding the ids in a table that has a row for each user or each item, such as one of texts or features."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.ids import IdIndex
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.tables import Table


@dataclass(frozen=True)
class Keyed:
    """A table of users or items, as `kind` says, whose column of ids is known. Its data begins at row `start`."""

    table: Table
    kind: str
    key: int
    """The column of ids."""
    start: int
    names: list[str]
    """The names of the columns, which are empty where there is no header."""
    key_is_named: bool

    def rows(self, columns: list[int], ids: Collection[str]) -> pd.DataFrame:
        """Return those columns as text, indexed by id. The table is refused if it has none of the data's `ids`."""
        table, kind = self.table, self.kind
        frame = pd.DataFrame({c: table.ids(c, self.start) for c in (self.key, *columns)}).astype(object)
        frame = frame[(frame[self.key] != "") & (frame[columns] != "").any(axis=1)].drop_duplicates()
        keys = pd.Series(IdIndex(list(ids)).respelled(frame.pop(self.key).tolist()), frame.index, dtype=object)
        if len(again := keys[keys.duplicated() & keys.isin(ids)]):
            raise UserError(
                f"In {table.name}, {kind} {again.iloc[0]!r} has a second, different row on "
                f"{table.place(self.start + again.index[0])}. Keep one row for each {kind}, and list categories as A|B."
            )
        if len(keys) and not keys.isin(ids).any():
            raise UserError(
                f"No {kind} has a row in {table.name}: its ids are like {keys.iloc[-1][:40]!r}, and those of the "
                f"ratings like {min(ids)!r}. Give it a column named {kind} with the same ids."
            )
        return frame.set_index(keys)[~keys.duplicated().to_numpy()]


def find_key(table: Table, kind: str, ids: set[str], chosen: str | None = None) -> Keyed:
    """Find the column of ids by its name, or else as the one that holds most of the data's `ids`.

    `chosen` is what the ratings call their column of these ids.
    """
    columns = list(zip(*table.head.values(), strict=True))
    index = IdIndex(list(ids))
    matches = [np.count_nonzero(index.positions(set(cells)) >= 0) for cells in columns]
    widest = max(sum(map(bool, cells)) for cells in table.head.values())
    best, start, names = matches.index(max(matches)), 0, [""] * len(columns)
    for row, cells in headers.candidates(table):
        if cells[best] in index and not table.names:
            break
        found = headers.find(cells, kind, chosen) or headers.find(cells, kind)
        found = [column for column in found if matches[column] or not matches[best]] or headers.find(cells, kind, "id")
        filled = [*filter(None, cells)]
        if found and len(filled) > 1:
            return Keyed(table, kind, found[0], row + 1, cells, True)
        is_words = len(filled) >= max(widest - 1, 2) and not np.isfinite(text_numbers(filled)).any()
        if not start and (table.names or (is_words and matches[best])):
            start, names = row + 1, cells
    rivals = [n for n, cells in enumerate(columns) if matches[n] > matches[best] / 2 and len(set(cells)) == len(cells)]
    if len(rivals) > 1 and headers.is_unnamed(columns[0][0]):  # Row numbers look like ids.
        raise UserError(
            f"Columns {rivals[0] + 1} and {rivals[1] + 1} of {table.name} could both hold the ids. Name one {kind}."
        )
    return Keyed(table, kind, best, start, names, False)
