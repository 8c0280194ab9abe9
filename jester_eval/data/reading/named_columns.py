"""A table whose header names its columns, such as a split file or another tool's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.formats import read_table
from jester_eval.data.reading.tables import Table, extent


@dataclass(frozen=True)
class NamedColumns:
    """The rows that are not empty, with the columns by role."""

    table: Table
    rows: Ints
    """Where each row is in the table."""
    cells: dict[str, pd.Categorical]
    values: dict[str, Floats]
    """Of the numeric columns. Infinity marks a cell that is no number."""

    def __contains__(self, role: str) -> bool:
        return role in self.cells or role in self.values

    def __len__(self) -> int:
        return len(self.rows)

    def numbers(self, role: str) -> Floats:
        """NaN where the cell is empty or NA."""
        self.refuse(np.isinf(self.values[role]), f"a {role} that is no number", "Mend such cells, or empty them.")
        return self.values[role]

    def positions(self, role: str, known_names: Sequence[str] | Ids) -> Ints:
        """-1 for a name that is not known. Ids must match exactly, and roles in any letter case."""
        known = {name: position for position, name in enumerate(known_names)}
        names = [name.lower() if role == "role" else name for name in self.cells[role].categories]
        return np.array([known.get(name, -1) for name in names], dtype=np.int32)[self.cells[role].codes]

    def fold_numbers(self) -> Ints:
        folds = self.values["fold"]
        whole = (folds >= 0) & (folds < 2**31) & (folds == np.floor(folds))
        self.refuse(~whole, "a fold that is no whole number", "Number the folds from 0 or 1.")
        return folds.astype(np.int64)

    def refuse(self, flagged_rows: Bools, problem: str, remedy: str) -> None:
        """Raise a message that counts the flagged rows and shows the first, if there are any."""
        if count := np.count_nonzero(flagged_rows):
            first = int(flagged_rows.argmax())
            cells = headers.shown([column[first] for column in self.cells.values()])
            raise UserError(
                f"In {self.table.name}, {count:,} {'row has' if count == 1 else 'rows have'} {problem}; "
                f"the first is {self.table.place(self.rows[first])} ({cells}). {remedy}"
            )


def read_named_columns(
    path: str, sheet: str | None, sheet_setting: str, required: list[str], optional: list[str], numeric: list[str]
) -> NamedColumns:
    """The lists hold roles of `headers.NAMES`. `numeric` says which of the others `numbers` will be asked for."""
    table = read_table(path, fewest_columns=len(required), sheet=sheet, sheet_setting=sheet_setting)
    row, columns = _header(table, required, optional)
    start = row + 1
    table.require_even(start, max(columns[role] for role in required) + 1, extent(table.head[row]))
    cells = {role: table.ids(column, start) for role, column in columns.items() if role not in numeric}
    values = {role: table.numbers([columns[role]], start, []) for role in {*numeric, "fold"} & {*columns}}
    empty = [*(column == "" for column in cells.values()), *map(np.isnan, values.values())]
    rows = np.flatnonzero(~np.logical_and.reduce(empty))
    cells = {role: column[rows] for role, column in cells.items()}
    return NamedColumns(table, start + rows, cells, {role: column[rows] for role, column in values.items()})


def _header(table: Table, required: list[str], optional: list[str]) -> tuple[int, dict[str, int]]:
    """The header's row, and the position of each role's column."""
    for row, cells in headers.candidates(table):
        found = {role: headers.find(cells, role) for role in required + optional}
        if all(found[role] for role in required) and all(len(columns) < 2 for columns in found.values()):
            return row, {role: columns[0] for role, columns in found.items() if columns}
    raise UserError(
        f"{table.name} starts with: {headers.shown(table.head[min(table.head)])}. "
        f"Give it a header that names each of {','.join(required)} once."
    )
