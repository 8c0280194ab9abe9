"""What a `data=` config makes."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from jester_eval.common.settings import Settings
from jester_eval.data.ratings import Ratings


class Source(Settings):
    group: ClassVar[str] = "data"
    readable_texts: ClassVar[bool] = True
    """False where the texts are bags of words, which are not worth showing."""

    name: str = ""
    good_rating: float | None = None
    """The lowest rating that counts as liked, for the top-N metrics."""

    def load(self) -> Ratings:
        return replace(self.read(), name=self.label, good_rating=self.good_rating)

    @property
    def label(self) -> str:
        return self.name

    def read(self) -> Ratings:
        raise NotImplementedError

    def files(self) -> list[Path]:
        """The user's own files that this reads, which no command may overwrite."""
        return []
