"""What a table in any layout offers as ratings, in the order of its rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.reading.tables import Table


@dataclass
class Cells:
    tables: list[Table]
    """One, or a train and a test table."""
    frame: pd.DataFrame
    """user, item, rating, the row in the table, and perhaps time and in_test_file."""
    written: Callable[[int], str]
    """The text of a cell, by its first position in the frame."""
    wide: bool = False
    why_undated: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return " and ".join(table.name for table in self.tables)

    @property
    def values(self) -> np.ndarray:
        return self.frame["rating"].to_numpy()

    def described(self, kind: str) -> str:
        names = [*filter(None, self.frame[kind].cat.categories)] or [""]
        return f"{kind}s ({len(names):,}, such as {names[0][:40]!r})"

    def drop(self, flagged: Any, note: str = "") -> None:
        """`note` has a field for their number."""
        if count := np.count_nonzero(flagged):
            self.frame = self.frame[~np.asarray(flagged)]
            self.notes += [note.format(f"{count:,}")] if note else []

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

    def add_test(self, test: "Cells") -> None:
        frames = [self.frame.assign(in_test_file=False), test.frame.assign(in_test_file=True)]
        ids = {kind: pd.api.types.union_categoricals([frame[kind] for frame in frames]) for kind in ("user", "item")}
        self.why_undated = self.why_undated or test.why_undated
        if ("time" in self.frame) != ("time" in test.frame):
            undated = test if "time" in self.frame else self
            self.why_undated = self.why_undated or f"{undated.name} has none. Give it a column of times too."
        self.frame = pd.concat(frames, join="inner", ignore_index=True).assign(**ids)
        self.tables += test.tables
        self.notes += [f"In {test.name}: {note}" for note in test.notes if note not in self.notes]
