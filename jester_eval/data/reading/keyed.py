"""A table with a row for each user or each item, such as one of texts or features."""

from dataclasses import dataclass

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.columns import cell_number
from jester_eval.data.reading.tables import Table


@dataclass(frozen=True)
class Keyed:
    key: int
    """The column of ids."""
    start: int
    names: list[str]
    """Empty texts where there is no header."""
    key_is_named: bool


def find_key(table: Table, kind: str, ids: set[str], chosen: str | None = None) -> Keyed:
    """By a usual name, or else by holding the most of the ids. `chosen` is what the ratings call the column."""
    matches = [len(ids.intersection(row.cells[column] for row in table.head)) for column in range(table.width)]
    widest = max(sum(map(bool, row.cells)) for row in table.head)
    best, header = matches.index(max(matches)), None
    for row in headers.candidates(table):
        if row.cells[best] in ids and not table.has_names:
            break
        found = headers.find(row.cells, kind, chosen) or headers.matching(row.cells, kind)
        found = [column for column in found if matches[column] or not matches[best]] or headers.named(row.cells, "id")
        filled = [*filter(None, row.cells)]
        if found and len(filled) > 1:
            return Keyed(found[0], row.number + 1, row.cells, True)
        is_words = len(filled) >= widest - 1 and len(filled) > 1 and all(cell_number(cell) is None for cell in filled)
        header = header or (row if table.has_names or (is_words and matches[best]) else None)
    columns = [[row.cells[column] for row in table.head] for column in range(table.width)]
    rivals = [n for n, cells in enumerate(columns) if matches[n] > matches[best] / 2 and len(set(cells)) == len(cells)]
    if len(rivals) > 1 and headers.is_unnamed(columns[0][0]):  # Row numbers look like ids.
        raise UserError(
            f"Columns {rivals[0] + 1} and {rivals[1] + 1} of {table.name} could both hold the ids. Name one {kind}."
        )
    return Keyed(best, header.number + 1, header.cells, False) if header else Keyed(best, 0, [""] * table.width, False)
