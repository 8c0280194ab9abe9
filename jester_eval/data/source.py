"""The base class of the `data=` configs."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from pydantic import NonNegativeInt

from jester_eval.common.settings import Settings
from jester_eval.data.cores import core
from jester_eval.data.features import Features
from jester_eval.data.options import Feedback
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.archives import locate


class Source(Settings):
    """A data set and the settings for loading it. A subclass writes `read`."""

    group: ClassVar[str] = "data"
    readable_texts: ClassVar[bool] = True
    """False where the texts are bags of words, which are not worth showing."""

    name: str = ""
    good_rating: float | None = None
    """The lowest rating that counts as liked, for the top-N metrics."""
    feedback: Feedback = "explicit"
    """Implicit feedback is clicks, purchases or plays."""
    min_user_ratings: NonNegativeInt = 1
    min_item_ratings: NonNegativeInt = 1
    users: str | Path | None = None
    """A table of the users' features."""
    items: str | Path | None = None
    users_sheet: str | None = None
    items_sheet: str | None = None
    trusted_features: tuple[str, ...] = ()
    """The columns of those tables that are read even if they look computed from the ratings."""

    def validate(self) -> None:
        self.users, self.items = self.users and str(self.users), self.items and str(self.items)

    @property
    def label(self) -> str:
        """The name of the data in reports."""
        return self.name

    def load(self) -> Ratings:
        """Read the ratings, and apply the settings that every source has."""
        return self.finish(self.read())

    def read(self) -> Ratings:
        """Return the ratings as the source holds them, before `finish` adds features and applies the minimums."""
        raise NotImplementedError

    def files(self) -> list[Path]:
        """List the user's own files that this reads, which no command may overwrite."""
        return [locate(path)[0] for path in (self.users, self.items) if path]

    def finish(self, ratings: Ratings, users: Any = None, items: Any = None) -> Ratings:
        """Apply the settings that every source has. `users` and `items` are DataFrames in place of the files."""
        good_rating = self.good_rating
        if self.feedback == "implicit" and not ratings.implicit:
            notes = (*ratings.notes, "Each rating counts as one interaction.")
            ones = np.ones(len(ratings))
            ratings = replace(ratings, values=ones, scale=(0.0, 1.0), implicit=True, notes=notes, log=None)
            good_rating = None
        if ratings.implicit and good_rating is None:
            good_rating = min(1.0, float(ratings.events.values.min()))
        user_features, user_notes = self._features("user", ratings, users)
        item_features, item_notes = self._features("item", ratings, items)
        ratings = replace(
            ratings,
            user_features=ratings.user_features | user_features,
            item_features=ratings.item_features | item_features,
            notes=(*ratings.notes, *user_notes, *item_notes),
            name=self.label,
            good_rating=good_rating,
        )
        return core(ratings, self.min_user_ratings, self.min_item_ratings)

    def _features(self, kind: str, ratings: Ratings, frame: Any) -> tuple[Features, list[str]]:
        """Read the features of the users or of the items, as `kind` says. Also return notes for the user."""
        settings = self.values()
        if frame is None and not settings[f"{kind}s"]:
            return Features(), []
        from jester_eval.data.reading.features import table_features
        from jester_eval.data.reading.formats import read_table
        from jester_eval.data.reading.tables import frame_table

        if frame is None:
            table = read_table(
                settings[f"{kind}s"],
                fewest_columns=2,
                sheet=settings[f"{kind}s_sheet"],
                sheet_setting=f"data.{kind}s_sheet",
                encoding=settings.get("encoding"),
            )
        else:
            table = frame_table(frame, f"the table of {kind}s")
        return table_features(table, kind, ratings, settings.get(f"{kind}_column"), self.trusted_features)
