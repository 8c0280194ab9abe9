"""The events behind the rating matrix. A user can buy, click or rate one item several times."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints

MergeRule = Literal["sum", "mean", "last"]
"""How the events of one user and one item become one cell of the matrix."""


@dataclass(frozen=True, eq=False)
class Log:
    """Every event of a matrix in which some cells stand for several. The events lie in the order of their cells."""

    rule: MergeRule
    starts: Ints
    """The events of cell c lie at `starts[c]:starts[c + 1]`."""
    values: Floats
    times: Floats | None = None
    in_test_file: Bools | None = None

    @property
    def sizes(self) -> Ints:
        """The number of events in each cell."""
        return np.diff(self.starts)

    def take(self, cells: Ints) -> Log | None:
        """Return the log of those cells, or None if none of them has a repeat."""
        starts, positions = gather_rows(self.starts, cells)
        if len(positions) == len(cells):
            return None
        times, in_test_file = entries_at(self.times, positions), entries_at(self.in_test_file, positions)
        return Log(self.rule, starts, self.values[positions], times, in_test_file)

    def cell_values(self) -> Floats:
        """Merge the values of each cell's events."""
        last_values = self.values[self.starts[1:] - 1]
        if self.rule == "last":
            return last_values
        sums = np.add.reduceat(self.values, self.starts[:-1], dtype=np.longdouble).astype(np.float64)
        merged = sums / self.sizes if self.rule == "mean" else sums
        return np.where(self.sizes > 1, merged.round(12), last_values)

    def cell_times(self) -> Floats | None:
        """Date each cell: a count by its first event, and a rating by the event that settled it."""
        return entries_at(self.times, self.starts[:-1] if self.rule == "sum" else self.starts[1:] - 1)

    def earliest_events(self) -> Ints:
        """Return the position of each cell's earliest event."""
        if self.rule != "last" or self.times is None:  # Under the other rules, a cell's events are sorted by time.
            return self.starts[:-1]
        cells = np.repeat(np.arange(len(self.sizes)), self.sizes)
        return np.lexsort((self.times, cells))[self.starts[:-1]]


@dataclass(frozen=True, eq=False)
class History:
    """Each user's events, oldest first, with repeats. Events that share a time are in the order of their items."""

    starts: Ints
    """The events of user u lie at `starts[u]:starts[u + 1]` of the other arrays."""
    users: Ints
    items: Ints
    values: Floats
    times: Floats | None

    def __len__(self) -> int:
        return len(self.items)

    def items_of(self, user: int) -> Ints:
        """Return one user's items, oldest first."""
        return self.items[self.starts[user] : self.starts[user + 1]]


def gather_rows(starts: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Pick some rows of a ragged array. Return their new starts, and the old position of each of their entries.

    A row may be picked twice, and row -1 is an empty one.
    """
    counts = np.where(rows < 0, 0, starts[rows + 1] - starts[rows])
    new_starts = np.concatenate([[0], counts.cumsum()])
    return new_starts, np.repeat(starts[rows] - new_starts[:-1], counts) + np.arange(new_starts[-1])


def entries_at(column: np.ndarray | None, positions: Ints) -> np.ndarray | None:
    """Index a column that the data may lack."""
    return None if column is None else column[positions]
