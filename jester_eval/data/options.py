"""The settings that say how a table holds ratings."""

from typing import Literal

from jester_eval.common.errors import UserError
from jester_eval.data.source import Source

OutOfScale = Literal["error", "drop", "clip"]


class TableOptions(Source):
    scale: tuple[float, float] | None = None
    """The lowest and the highest possible rating. Inferred if not given."""
    layout: Literal["auto", "long", "wide", "jester"] = "auto"
    header: bool | None = None
    user_column: str | None = None
    """A name, or a position from 1. In the wide layout, 0 says that there is none."""
    item_column: str | None = None
    rating_column: str | None = None
    missing: str | list[str] | None = None
    """What stands for "not rated", besides an empty cell, NA, NaN and NULL."""
    duplicates: Literal["error", "first", "last", "mean"] = "error"
    out_of_scale: OutOfScale = "error"
    non_numbers: Literal["error", "drop"] = "error"

    def validate(self) -> None:
        if self.scale and self.scale[0] >= self.scale[1]:
            raise UserError("data.scale must list the lowest rating and then a higher one, such as [1,5].")
        if self.out_of_scale != "error" and not self.scale:
            raise UserError(f"data.out_of_scale={self.out_of_scale} needs a scale, such as data.scale=[1,5].")

    @property
    def markers(self) -> list[str]:
        return [self.missing] if isinstance(self.missing, str) else self.missing or []
