"""The settings that say how a table holds ratings or interactions."""

import re
from dataclasses import field
from typing import Any, ClassVar, Literal

from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings, flatten, plain

Feedback = Literal["explicit", "implicit"]
OutOfScale = Literal["error", "drop", "clip"]
CellValue = str | int | float | bool | None


class TableOptions(Settings):
    """The settings that files and DataFrames share. docs/data.md explains each."""

    group: ClassVar[str] = "data"

    feedback: Feedback = "explicit"
    scale: tuple[float, float] | None = None
    """The lowest and the highest possible rating. It is inferred if it is not given."""
    layout: Literal["auto", "long", "wide", "wide_items", "jester", "sequences"] = "auto"
    header: bool | None = None
    user_column: str | None = None
    """A name, or a position from 1. In the wide layout, 0 says that there is no such column."""
    item_column: str | None = None
    rating_column: str | None = None
    """For implicit feedback, this is the column of amounts, and 0 counts each row once."""
    time_column: str | None = None
    """A name, or a position from 1. With 0, the order of the rows is their order in time."""
    day_first: bool | None = None
    """Whether 05/01/2024 is in January."""
    time_format: str | None = None
    """A pattern such as `%d.%m.%y`, or what the numbers count: seconds, milliseconds, days or excel."""
    keep: dict[Any, Any] = field(default_factory=dict)
    """Lists of values by column. Only the rows that hold a listed value in each of these columns are read."""
    anonymous: str | list[str] | None = None
    """An id that stands for nobody, or several. Their rows are skipped. An empty list says that all ids are real."""
    missing: str | list[str] | None = None
    """What stands for "not rated", besides an empty cell, NA, N/A, NaN and NULL."""
    duplicates: Literal["error", "first", "last", "latest", "mean"] = "error"
    overlap: Literal["error", "keep_train", "keep_test", "keep_both"] = "error"
    """What to do with a (user, item) that is in both files of a train and test pair."""
    summaries: Literal["auto", "drop", "keep"] = "auto"
    """What to do with a wide table's rows and columns that may hold the others' means or sums."""
    out_of_scale: OutOfScale = "error"
    non_numbers: Literal["error", "drop"] = "error"

    def validate(self) -> None:
        """Refuse settings that contradict each other, and bring `keep` into one form."""
        super().validate()
        if self.layout == "sequences":
            self.feedback = "implicit"
        if self.implicit and self.scale:
            raise UserError("data.feedback=implicit counts interactions, which have no scale. Remove data.scale.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise UserError("data.scale must list the lowest rating and then a higher one, such as [1,5].")
        if self.out_of_scale != "error" and not self.scale:
            raise UserError(f"data.out_of_scale={self.out_of_scale} needs a scale, such as data.scale=[1,5].")
        # A command line nests a name that has a dot in it, and `flatten` joins its parts again.
        self.keep = {_unescaped(name): _listed_values(name, values) for name, values in flatten(self.keep).items()}

    @property
    def implicit(self) -> bool:
        """Whether the rows are clicks, purchases or plays, and not ratings."""
        return self.feedback == "implicit"

    @property
    def markers(self) -> list[str]:
        """`missing` as a list."""
        return _as_list(self.missing)

    @property
    def anonymous_ids(self) -> list[str]:
        """`anonymous` as a list."""
        return _as_list(self.anonymous)


def escaped(column: str) -> str:
    """Spell a column's name with the few characters that a key on the command line may have: a space is `_x20_`."""
    return re.sub(r"^\d(?=.*\D)|\W", lambda match: f"_x{ord(match[0]):X}_", column, flags=re.ASCII)


def _unescaped(column: str) -> str:
    return re.sub(r"_x([0-9A-F]{1,5})_", lambda match: chr(int(match[1], 16)), column)


def _listed_values(column: str, values: Any) -> list[CellValue]:
    values = plain(sorted(values, key=str) if isinstance(values, set | frozenset) else values)
    values = values if isinstance(values, list) else [values]
    if not values or not all(isinstance(value, CellValue) for value in values):
        raise UserError(f"data.keep.{_unescaped(column)} must list the values to keep, as in [click,purchase].")
    return values


def _as_list(value: str | list[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else value or []
