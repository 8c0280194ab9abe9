"""What is known about users or items apart from their ratings."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Features:
    """Columns by name, each with one entry for each user, or each item, in the numbering of the ratings."""

    numbers: dict[str, Floats] = field(default_factory=dict)
    """The numeric columns, with NaN where a value is unknown."""
    categories: dict[str, tuple[tuple[str, ...], ...]] = field(default_factory=dict)
    """An entry lists its categories, since a film has several genres. It is empty where unknown."""
    texts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The columns of free text, with an empty text where it is unknown."""
    is_new: Bools | None = None
    """Under a cut by time, the entries that came after it. They are encoded, but must not shape the encoding."""

    def __bool__(self) -> bool:
        return bool(self.numbers or self.categories or self.texts)

    def __or__(self, other: Features) -> Features:
        return Features(self.numbers | other.numbers, self.categories | other.categories, self.texts | other.texts)

    @cached_property
    def joined_texts(self) -> tuple[str, ...] | None:
        """Each entry's text columns joined into one text, or None if there are no text columns."""
        return tuple(" ".join(filter(None, parts)) for parts in zip(*self.texts.values(), strict=True)) or None

    def take(self, rows: Ints) -> Features:
        """Return the features of those rows, in that order. Row -1 gives an entry of which nothing is known."""

        if not self:
            return Features()

        def entries(column: tuple[Any, ...], unknown: Any) -> tuple[Any, ...]:
            return tuple(column[row] if row >= 0 else unknown for row in rows.tolist())

        return Features(
            {name: np.append(column, np.nan)[rows] for name, column in self.numbers.items()},
            {name: entries(column, ()) for name, column in self.categories.items()},
            {name: entries(column, "") for name, column in self.texts.items()},
            None if self.is_new is None else np.append(self.is_new, True)[rows],
        )

    def as_plain(self) -> dict[str, Any]:
        """Return the features as dicts and lists, which JSON can hold."""
        numbers = {name: column.tolist() for name, column in self.numbers.items()}
        return {"numbers": numbers, "categories": self.categories, "texts": self.texts}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Features:
        """Rebuild the features from what `as_plain` returned."""
        return cls(
            {name: np.array(column, dtype=float) for name, column in plain["numbers"].items()},
            {name: tuple(map(tuple, column)) for name, column in plain["categories"].items()},
            {name: tuple(column) for name, column in plain["texts"].items()},
        )
