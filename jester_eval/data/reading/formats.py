"""The one way in for every file. Its content tells its format, and each format has one parser."""

import io
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import scipy
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from jester_eval.common.errors import UserError, describe, suggest
from jester_eval.data.reading import limits
from jester_eval.data.reading.archives import ZIP, locate, parts, unpack
from jester_eval.data.reading.delimited import delimited_table
from jester_eval.data.reading.tables import Table, arrow_column, arrow_file

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # Undecodable bytes get a message of ours.

_PARQUET = b"PAR1"
_WORKBOOKS = (ZIP, b"\xd0\xcf\x11\xe0")
_R = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0")
_UNSUPPORTED = {
    "ARFF": r"(?i)(\s*%.*\n)*+\s*@relation\b",
    "Netflix Prize text, where a line such as '1:' names the item of the rows below it": (
        r"\s*(\d+:\n\w+[,;\t]\d|\w+:\n(\w+[,;\t]\d.*\n)+\w+:\n)"
    ),
    "one JSON document, and not JSON Lines": r'\s*(\[\s*[\[{]|\{ *\n\s*"|\{"\w+":\{"0":)',
    "lines of Python dicts, and not of JSON": r"\s*\{'\w+':",
    "XML or HTML": r"(?i)\s*<(\?xml|!doctype|html|table)",
    "a SQLite database": "SQLite format 3",
    "Feather": "ARROW1",
    "HDF5": ".HDF\n",
    "a NumPy array": ".NUMPY",
    "a MATLAB file": r"MATLAB \d\.\d MAT",
    "a PDF": "%PDF-",
    "a tar archive": r"(?s).{257}ustar[\0 ]",
    "a 7z, RAR or Zstandard archive": r"7z\xbc\xaf|Rar!\x1a|\(\xb5/\xfd",
    "a pickle": r"\x80[\x02-\x05]",
    "an SPSS or Stata file": r"\$FL[23]|<stata_dta>",
}


def read_table(
    path: str | Path,
    *,
    fewest_columns: int = 3,
    sheet: str | None = None,
    sheet_setting: str = "data.sheet",
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Table:
    name = str(path)
    with readable(name):
        file = locate(path)[0]
        files = parts(file) if file.is_dir() else []
        content = unpack(files[0] if files else path)
        if content.startswith(_PARQUET):
            return _parquet(name, files or [arrow_file(content)], file)
        if content.startswith(_WORKBOOKS) and len(files) < 2:
            return _workbook(name, content, sheet, sheet_setting, fewest_columns)
        if content.startswith(_R) and len(files) < 2:
            from jester_eval.data.reading.rda import rda_table

            return rda_table(name, content, sheet, sheet_setting)
        content = _joined([content, *map(unpack, files[1:])]) if files else content
        _require_supported(name, content)
        text, notes = _decoded(name, content, encoding)
        del content
        if text.startswith("%%MatrixMarket"):
            return _matrix_market(name, text)
        is_json = re.match(r'\s*\{\s*"', text)
        table = _json_lines(name, text) if is_json else delimited_table(name, text, fewest_columns, delimiter)
        table.notes += notes
        return table


@contextmanager
def readable(name: str) -> Iterator[None]:
    """Turn the failures of reading a file into messages."""
    try:
        yield
    except UserError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except Exception as error:  # The parsers have no common exception for a damaged file.
        if isinstance(error, CalamineError) and "limit exceeded" in str(error):
            raise UserError(f"{name} has too many cells in a sheet ({error}). Delete stray, far cells.") from error
        raise UserError(
            f"Cannot read {name} ({describe(error)[:200]}). It may be damaged or locked: save or fetch it again."
        ) from error


def _require_supported(name: str, content: bytes) -> None:
    start = content[:4096].removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n")
    for kind, pattern in _UNSUPPORTED.items():
        if re.match(pattern, start):
            raise UserError(f"{name} is {kind}. That format is not supported: save it as CSV, with a rating a row.")


def _joined(texts: list[bytes]) -> bytes:
    """A first line that all parts share is their header."""
    texts = [text.removesuffix(b"\n") + b"\n" for text in texts if text]
    headers = {text[: text.index(b"\n") + 1] for text in texts}
    return b"".join(texts[:1] + [text.removeprefix(min(headers)) if len(headers) == 1 else text for text in texts[1:]])


def _decoded(name: str, content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, with each line ended by a line feed, and a note if its encoding is a guess."""
    notes, damaged = [], False
    if encoding or not content:
        try:
            text = content.decode(encoding or "utf-8")
        except UnicodeError:
            raise UserError(f"{name} is not all {encoding} text. Save it as UTF-8, or set data.encoding.") from None
    else:
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
        text, used = decoded.unicode_markup or "", str(decoded.original_encoding)
        damaged = decoded.contains_replacement_characters and bool(text)
        if not used.startswith("utf"):
            notes.append(f"{name} is not UTF-8, and was read as {used.title()}. data.encoding names another.")
    if damaged or "\0" in text:
        raise UserError(f"{name} is not delimited text or another supported format. If it is text, set data.encoding.")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    start = 0
    while len(text) - start > limits.MAX_LINE:
        if not (start := text.rfind("\n", start, start + limits.MAX_LINE) + 1):
            limits.require_within(len(text), limits.MAX_LINE, "characters in a line", name)
    return text if text.endswith("\n") else text + "\n", notes


def _parquet(name: str, sources: list, folder: Path) -> Table:
    """pandas stores a frame's index last, or as a bare range. Here it comes first, as in a CSV."""
    sizes = [pq.read_metadata(source) for source in sources]
    limits.require_within(sum(size.num_rows for size in sizes), limits.MAX_ROWS, "rows", name)
    limits.require_room(sum(12 * size.num_rows * size.num_columns for size in sizes), name)
    cells = pq.read_table(folder if folder.is_dir() else sources[0])
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    names, columns = [], []
    for field in index + [field for field in cells.column_names if field not in index]:
        is_range = isinstance(field, dict)
        names.append(field["name"] if is_range else field)
        columns.append(
            arrow_column(field["start"] + field["step"] * np.arange(len(cells))) if is_range else cells[field]
        )
    return Table(name, columns, names)


def _workbook(name: str, content: bytes, sheet: str | None, setting: str, fewest_columns: int) -> Table:
    """The named sheet, or the only visible one that is large enough to be the table."""
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise UserError(f"{name} has no sheet named '{sheet}'. {suggest(sheet, book.sheet_names)}")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [sheet] if sheet else [one.name for one in book.sheets_metadata if (one.typ, one.visible) == shown]
        sheets = [one for title in titles if (one := book.get_sheet_by_name(title, load_merged_cells=False)).height]
        sheets = [one for one in sheets if one.width >= fewest_columns and one.height > 1] or sheets
        if len(sheets) > 1:
            listed = ", ".join(one.name for one in sheets)
            raise UserError(f"{name} has several sheets ({listed}). Name one with {setting}=NAME.")
        limits.require_room(sum(50 * (one.total_height + 1) * (one.total_width + 1) for one in sheets), name)
        rows = sheets[0].to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True) if sheets else []
    columns = ([cell.value if type(cell) is CellError else cell for cell in cells] for cells in zip(*rows, strict=True))
    return Table(name, [arrow_column(column) for column in columns])


def _json_lines(name: str, text: str) -> Table:
    """Arrow's parser is quicker, but refuses a field that is a number in one line and a text in another."""
    limits.require_within(text.count("\n"), limits.MAX_ROWS, "rows", name)
    limits.require_room(8 * len(text), name)
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records.append(dict(json.loads(line.strip() or "{}")))
        except (ValueError, TypeError):
            raise UserError(f"Line {number} of {name} is no JSON object. Mend or delete it.") from None
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.require_room(8 * len(records) * len(names), name)
    return Table(name, [arrow_column([record.get(field) for record in records]) for field in names], names)


def _matrix_market(name: str, text: str) -> Table:
    """The ids are the file's row and column numbers."""
    limits.require_within(scipy.io.mminfo(io.BytesIO(text.encode()))[2], limits.MAX_ROWS, "rows", name)
    matrix = scipy.io.mmread(io.BytesIO(text.encode()))
    dense = isinstance(matrix, np.ndarray)
    rows, columns = np.indices(matrix.shape).reshape(2, -1) if dense else (matrix.row, matrix.col)
    return Table(
        name, [arrow_column(cells) for cells in (rows + 1, columns + 1, matrix.ravel() if dense else matrix.data)]
    )
