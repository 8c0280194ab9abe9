"""`data=file`, which reads the user's own ratings or interactions."""

import io
from functools import partial
from pathlib import Path

from jester_eval.common.errors import UserError
from jester_eval.data.cache import cached_if_large
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.archives import locate
from jester_eval.data.source import Source


class File(TableOptions, Source):
    """A file of ratings or interactions, with the settings that say how to read it."""

    path: str | Path | None = None
    """A file, or one inside a zip, as in `archive.zip/ratings.csv`, or a folder of parts."""
    test: str | Path | None = None
    """The test file of a train and test pair, for `split=fixed`."""
    texts: str | Path | None = None
    sheet: str | None = None
    """The sheet of a workbook, or the object of an .rda file."""
    test_sheet: str | None = None
    texts_sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None

    def validate(self) -> None:
        """Refuse settings that no file could be read with."""
        super().validate()
        if not self.path:
            raise UserError("data=file needs a file of ratings. Add data.path=FILE.")
        self.path, self.test, self.texts = (path and str(path) for path in (self.path, self.test, self.texts))
        if self.delimiter in ("tab", r"\t"):
            self.delimiter = "\t"
        if self.delimiter is not None and (not self.delimiter or set(self.delimiter) & set('"\r\n')):
            raise UserError(f"data.delimiter={self.delimiter!r} cannot separate cells. Use one such as ';' or tab.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise UserError(f"data.encoding={self.encoding} is unknown. Use a name such as utf-8 or cp1250.") from None

    @property
    def label(self) -> str:
        """The name of the data in reports: the config's name, or else the file's."""
        return Path(str(self.path)).name if self.name in ("", "file") else self.name

    def read(self) -> Ratings:
        """Read the file, any test file, and the item texts."""
        ratings = self._cached_ratings()
        if self.texts:
            from jester_eval.data.reading.texts import read_texts

            return read_texts(self.texts, ratings, self.texts_sheet, self.encoding, self.item_column)
        return ratings

    def files(self) -> list[Path]:
        """List the files that this reads, which no command may overwrite."""
        return [locate(path)[0] for path in (self.path, self.test, self.texts) if path] + super().files()

    def _cached_ratings(self) -> Ratings:
        """Parse the files, unless the cache holds the result for the same content and settings."""
        applied_later = {*Source.defaults(), "texts", "texts_sheet"} - {"feedback"}
        settings = {key: value for key, value in self.values().items() if key not in applied_later}
        return cached_if_large([locate(path)[0] for path in (self.path, self.test) if path], settings, self._parse)

    def _parse(self) -> Ratings:
        from jester_eval.data.reading.formats import read_table
        from jester_eval.data.reading.load import table_ratings

        read = partial(
            read_table,
            fewest_columns=2 if self.implicit else 3,
            delimiter=self.delimiter,
            encoding=self.encoding,
            whole_lines=self.layout == "sequences",
        )
        table = read(str(self.path), sheet=self.sheet)
        if not self.test:
            return table_ratings(self, table)
        return table_ratings(
            self, table, read(self.test, sheet=self.test_sheet or self.sheet, sheet_setting="data.test_sheet")
        )
