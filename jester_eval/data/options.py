"""The settings that say how a table holds ratings."""

from typing import ClassVar, Literal

from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings

Feedback = Literal["explicit", "implicit"]
OutOfScale = Literal["error", "drop", "clip"]


class TableOptions(Settings):
    group: ClassVar[str] = "data"

    feedback: Feedback = "explicit"
    scale: tuple[float, float] | None = None
    """The lowest and the highest possible rating. Inferred if not given."""
    layout: Literal["auto", "long", "wide", "wide_items", "jester"] = "auto"
    header: bool | None = None
    user_column: str | None = None
    """A name, or a position from 1. In the wide layout, 0 says that there is none."""
    item_column: str | None = None
    rating_column: str | None = None
    """For implicit feedback, the column of counts; 0 says that there is none."""
    time_column: str | None = None
    day_first: bool | None = None
    """Whether 05/01/2024 is in January."""
    time_format: str | None = None
    """A pattern such as `%d.%m.%y`, or what the numbers count: seconds, milliseconds, days or excel."""
    missing: str | list[str] | None = None
    """What stands for "not rated", besides an empty cell, NA, N/A, NaN and NULL."""
    duplicates: Literal["error", "first", "last", "latest", "mean"] = "error"
    overlap: Literal["error", "keep_train", "keep_test", "keep_both"] = "error"
    """For a (user, item) that is in both files of a train and test pair."""
    summaries: Literal["auto", "drop", "keep"] = "auto"
    """For a wide table's rows and columns that may hold the others' means or sums."""
    out_of_scale: OutOfScale = "error"
    non_numbers: Literal["error", "drop"] = "error"

    def validate(self) -> None:
        super().validate()
        if self.implicit and self.scale:
            raise UserError("data.feedback=implicit counts interactions, which have no scale. Remove data.scale.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise UserError("data.scale must list the lowest rating and then a higher one, such as [1,5].")
        if self.out_of_scale != "error" and not self.scale:
            raise UserError(f"data.out_of_scale={self.out_of_scale} needs a scale, such as data.scale=[1,5].")

    @property
    def implicit(self) -> bool:
        return self.feedback == "implicit"

    @property
    def markers(self) -> list[str]:
        return [self.missing] if isinstance(self.missing, str) else self.missing or []
