"""A table whose header names its columns, such as a split file or another tool's predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.ids import IdIndex
from jester_eval.data.reading import headers
from jester_eval.data.reading.formats import read_table
from jester_eval.data.reading.tables import Table


@dataclass(frozen=True)
class NamedColumns:
    """The rows of such a table that are not empty, with a column for each role."""

    table: Table
    frame: pd.DataFrame
    """Indexed by the row in the table. In a numeric column, infinity marks a cell that is no number."""

    def __contains__(self, role: str) -> bool:
        return role in self.frame

    def __len__(self) -> int:
        return len(self.frame)

    def numbers(self, role: str) -> Floats:
        """Return the role's numbers, with NaN where a cell is empty or NA."""
        values = self.frame[role].to_numpy()
        self.refuse(np.isinf(values), f"a {role} that is no number", "Mend such cells, or empty them.")
        return values

    def positions(self, role: str, known_names: Sequence[str] | Ids) -> Ints:
        """Return the position of each row's cell among the known names, or -1. Roles match in any letter case."""
        ids = self.frame[role].array
        names = ids.categories.str.lower() if role == "role" else ids.categories
        return IdIndex(known_names).positions(names).astype(np.int32)[ids.codes]

    def fold_numbers(self) -> Ints:
        """Return each row's fold."""
        folds = self.frame["fold"].to_numpy()
        whole = (folds >= 0) & (folds < 2**31) & (folds == np.floor(folds))
        self.refuse(~whole, "a fold that is no whole number", "Number the folds from 0 or 1.")
        return folds.astype(np.int64)

    def refuse(self, flagged_rows: Bools, problem: str, remedy: str) -> None:
        """Raise a message that counts the flagged rows and shows the first, if there are any."""
        if count := np.count_nonzero(flagged_rows):
            row = int(self.frame.index[flagged_rows.argmax()])
            cells = headers.shown([self.table.text(column, row) for column in range(len(self.table.columns))])
            raise UserError(
                f"In {self.table.name}, {count:,} {'row has' if count == 1 else 'rows have'} {problem}; "
                f"the first is {self.table.place(row)} ({cells}). {remedy}"
            )


def read_named_columns(
    path: str, sheet: str | None, sheet_setting: str, required: list[str], optional: list[str], numeric: list[str]
) -> NamedColumns:
    """Read a table that has a column for each `required` role, and perhaps for the `optional` ones.

    The roles are keys of `headers.NAMES`. Those in `numeric`, and the fold, are read as numbers.
    """
    table = read_table(path, fewest_columns=len(required), sheet=sheet, sheet_setting=sheet_setting)
    for row, names in headers.candidates(table):
        found = {role: columns for role in required + optional if (columns := headers.find(names, role))}
        if found.keys() >= {*required} and all(len(columns) == 1 for columns in found.values()):
            table.require_even(row + 1, max(found[role][0] for role in required) + 1, table.width(row))
            ids = {role: table.ids(found[role][0], row + 1) for role in found if role not in (*numeric, "fold")}
            values = {role: table.numbers(found[role], row + 1, []) for role in found if role not in ids}
            empty = np.all([*(column == "" for column in ids.values()), *map(np.isnan, values.values())], axis=0)
            return NamedColumns(table, pd.DataFrame(ids | values, row + 1 + np.arange(len(empty)))[~empty])
    raise UserError(
        f"{table.name} starts with: {headers.shown(table.head[min(table.head)])}. "
        f"Give it a header that names each of {','.join(required)} once."
    )
