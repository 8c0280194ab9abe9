"""What tables in any layout offer as ratings, in the order of their rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.errors import UserError
from jester_eval.data.reading.columns import Labels, labels


@dataclass
class Cells:
    name: str
    users: Labels
    items: Labels
    values: Floats
    """NaN where there is no rating, which is also how one is dropped. Infinity where there is no number."""
    place: Callable[[int], str]
    """A cell's line or row."""
    first_non_number: str = ""
    wide: bool = False
    times: Floats | None = None
    why_undated: str = ""
    in_test_file: Bools | None = None
    notes: list[str] = field(default_factory=list)

    def refuse(self, flagged: Bools, problem: str, remedy: str) -> None:
        """Raise a message that counts the flagged cells and shows the first, if there are any."""
        if count := np.count_nonzero(flagged):
            first = int(flagged.argmax())
            value = repr(self.first_non_number[:40]) if np.isinf(self.values[first]) else f"{self.values[first]:.12g}"
            raise UserError(
                f"In {self.name}, {count:,} {'cell holds' if count == 1 else 'cells hold'} {problem}; the first is "
                f"{value} on {self.place(first)} (user {self.users[first][:40]!r}, item {self.items[first][:40]!r}). "
                f"{remedy}"
            )


def described(ids: Labels) -> str:
    """How many ids there are, and the first."""
    names = [name for name in ids.names if name]
    return f"({len(names):,}, such as {names[0][:40]!r})" if names else "(none)"


def paired(train: Cells, test: Cells) -> Cells:
    size = len(train.values)
    users, items = (
        labels(first.names + second.names, np.append(first.codes, second.codes + len(first.names)))
        for first, second in ((train.users, test.users), (train.items, test.items))
    )
    undated = [cells for cells in (train, test) if cells.times is None]
    one_undated = f"{undated[0].name} has none. Give it a column of times too." if len(undated) == 1 else ""
    return Cells(
        f"{train.name} and {test.name}",
        users,
        items,
        np.append(train.values, test.values),
        lambda cell: (
            f"{train.place(cell)} of {train.name}" if cell < size else f"{test.place(cell - size)} of {test.name}"
        ),
        train.first_non_number or test.first_non_number,
        train.wide,
        None if train.times is None or test.times is None else np.append(train.times, test.times),
        train.why_undated or test.why_undated or one_undated,
        np.arange(size + len(test.values)) >= size,
        train.notes + [f"In {test.name}: {note}" for note in test.notes if note not in train.notes],
    )
