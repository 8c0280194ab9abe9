"""`data=file`: the user's own ratings."""

import io
from pathlib import Path

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.archives import locate


class File(TableOptions):
    path: str | Path | None = None
    """A file, or one inside a zip, as in `archive.zip/ratings.csv`."""
    texts: str | Path | None = None
    sheet: str | None = None
    """The sheet of a workbook, or the object of an .rda file."""
    texts_sheet: str | None = None
    delimiter: str | None = None
    encoding: str | None = None

    def validate(self) -> None:
        super().validate()
        if not self.path:
            raise UserError("data=file needs a file of ratings. Add data.path=FILE.")
        self.path, self.texts = str(self.path), self.texts and str(self.texts)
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
        return Path(str(self.path)).name if self.name in ("", "file") else self.name

    def read(self) -> Ratings:
        from jester_eval.data.reading.load import load_file

        return load_file(self)

    def files(self) -> list[Path]:
        return [locate(path)[0] for path in (self.path, self.texts) if path]
