"""The ratings or interactions that a table holds, before they are checked."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.ids import IdIndex
from jester_eval.data.reading.tables import Table


@dataclass
class Cells:
    """The filled cells of a table in any layout, in the order of its rows, with what reading it has found out."""

    tables: list[Table]
    """One table, or a training table and a test table."""
    frame: pd.DataFrame
    """The columns are user, item, rating and row (in the table), and perhaps time and in_test_file."""
    written: Callable[[int], str]
    """Returns the text of a cell, given its label in the frame's index."""
    layout: str = "long"
    header: list[str] = field(default_factory=list)
    """The names of the table's columns, which are empty where it has no header."""
    filters: set[str] = field(default_factory=set)
    """The keys of `data.keep` that were applied."""
    day_first: bool | None = None
    has_clock: bool = True
    """False where the times only give an order."""
    why_undated: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The name of the table, or of both, for a message."""
        return " and ".join(table.name for table in self.tables)

    @property
    def values(self) -> np.ndarray:
        """The ratings or amounts. NaN marks an empty cell, and infinity one that holds no number."""
        return self.frame["rating"].to_numpy()

    @property
    def wide(self) -> bool:
        """Whether the table has a column for each item or for each user."""
        return self.layout not in ("long", "sequences")

    @property
    def unit(self) -> str:
        """The word for what a note counts: rows in the long layout, and otherwise cells."""
        return "rows" if self.layout == "long" else "cells"

    def described(self, kind: str) -> str:
        """Describe the users or the items by their number and an example, for a message."""
        names = [*filter(None, self.frame[kind].cat.categories)] or [""]
        return f"{kind}s ({len(names):,}, such as {names[0][:40]!r})"

    def texts(self, column: int) -> pd.Categorical:
        """Return what that column of the table holds in each cell's row."""
        rows = self.frame["row"].to_numpy()
        if not len(rows):
            return pd.Categorical([])
        return self.tables[0].ids(column, rows[0])[rows - rows[0]].remove_unused_categories()

    def drop(self, flagged: Any, note: str = "") -> None:
        """Remove the flagged cells. If there are any, add the note, with their number in the place of `{}`."""
        if count := np.count_nonzero(flagged):
            self.frame = self.frame[~np.asarray(flagged)]
            self.notes += [note.replace("{}", f"{count:,}", 1)] if note else []

    def refuse(self, flagged: Any, problem: str, remedy: str) -> None:
        """Raise a message that counts the flagged cells and shows the first, if there are any."""
        if count := np.count_nonzero(flagged):
            cell = self.frame.iloc[np.argmax(flagged)]
            table = self.tables[int(cell.get("in_test_file", 0))]
            value = repr(self.written(cell.name)[:40]) if np.isinf(cell.rating) else f"{cell.rating:.12g}"
            place = table.place(cell["row"]) + (f" of {table.name}" if len(self.tables) > 1 else "")
            raise UserError(
                f"In {self.name}, {count:,} {'cell holds' if count == 1 else 'cells hold'} {problem}; the first is "
                f"{value} on {place} (user {cell['user'][:40]!r}, item {cell['item'][:40]!r}). {remedy}"
            )

    def set_order(self, positions: np.ndarray, note: str) -> None:
        """Give the cells times that say only which of them came first."""
        self.frame = self.frame.assign(time=positions.astype(np.float64))
        self.has_clock = False
        self.notes.append(note)

    def add_test(self, test: Cells) -> None:
        """Append the cells of a test table. If the times are only an order, they count on from the last one here."""
        frames = [self.frame.assign(in_test_file=False), test.frame.assign(in_test_file=True)]
        if not self.has_clock and len(self.frame):
            frames[1]["time"] += self.frame["time"].max() + 1
        ids = {}
        for kind in ("user", "item"):
            own, others = (frame[kind].array for frame in frames)
            spellings = pd.Index(IdIndex(own.categories).respelled(others.categories), dtype=object)
            ids[kind] = pd.api.types.union_categoricals([own, others.rename_categories(spellings)])
        if "time" in self.frame and "time" not in test.frame:
            has_none = len(test.header) < len(self.header) or not test.why_undated
            self.why_undated = f"{test.name} has none. Give it a column of times too." if has_none else test.why_undated
        self.frame = pd.concat(frames, join="inner", ignore_index=True).assign(**ids)
        self.tables += test.tables
        self.filters |= test.filters
        self.notes += [f"In {test.name}: {note}" for note in test.notes if note not in self.notes or "Skipped" in note]
