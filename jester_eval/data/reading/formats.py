"""Reading a file of any supported format as a Table. The content tells the format, not the name."""

import io
import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from jester_eval.common.errors import UserError, describe
from jester_eval.data.reading import limits
from jester_eval.data.reading.archives import ZIP, locate, parts, unpack
from jester_eval.data.reading.columns import arrow_column
from jester_eval.data.reading.delimited import delimited_table, table_of_lines
from jester_eval.data.reading.tables import Table, arrow_file, frame_table, one_table

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # Undecodable bytes get a message of ours.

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
    whole_lines: bool = False,
) -> Table:
    """Read a file, or a folder of parts, as a table. With `whole_lines`, a text's lines are not cut into cells."""
    name = str(path)
    with readable(name):
        file = locate(path)[0]
        files = parts(file) if file.is_dir() else []
        content = unpack(files[0] if files else path)
        if content.startswith(b"PAR1"):
            return _parquet(name, file if files else arrow_file(content), files)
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
        if re.match(r'\s*\{\s*"', text):
            table = _json_lines(name, text)
        elif whole_lines:
            table = table_of_lines(name, text, delimiter)
        else:
            table = delimited_table(name, text, fewest_columns, delimiter)
        table.notes += notes
        return table


@contextmanager
def readable(name: str) -> Iterator[None]:
    """Turn any failure to read the file `name` into a UserError."""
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
    """Refuse a format that is known but not supported, by its name."""
    start = content[:4096].removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n")
    for kind, pattern in _UNSUPPORTED.items():
        if re.match(pattern, start):
            raise UserError(f"{name} is {kind}. That format is not supported: save it as CSV, with a rating a row.")


def _joined(texts: list[bytes]) -> bytes:
    """Join the parts of a text. A first line that they all share is their header, and is kept once."""
    texts = [text.removesuffix(b"\n") + b"\n" for text in texts if text]
    headers = {text[: text.index(b"\n") + 1] for text in texts}
    return b"".join(texts[:1] + [text.removeprefix(min(headers)) if len(headers) == 1 else text for text in texts[1:]])


def _decoded(name: str, content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """Return the text, with each line ended by a line feed, and a note if its encoding is a guess."""
    try:
        content = content.decode(encoding).encode() if encoding else content
    except UnicodeError:
        raise UserError(f"{name} is not all {encoding} text. Save it as UTF-8, or set data.encoding.") from None
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text or (text and decoded.contains_replacement_characters):
        raise UserError(f"{name} is not delimited text or another supported format. If it is text, set data.encoding.")
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    limits.require_short_lines(text, name)
    note = f"{name} is not UTF-8, and was read as {used.title()}. data.encoding names another."
    return text if text.endswith("\n") else text + "\n", [] if used.startswith("utf") or not text else [note]


def _parquet(name: str, source: Any, parts: list) -> Table:
    """Read a Parquet file, or a folder of `parts`, with any index that pandas stored in it as the first columns."""
    sizes = [pq.read_metadata(part) for part in parts or [source]]
    limits.require_size(sum(size.num_rows for size in sizes), 12 * sizes[0].num_columns, name)
    cells = pq.read_table(source)
    cells = cells.cast(_without_views(cells.schema))
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)  # pandas fails on some of its own.
    levels = [  # pandas stores an index as columns, or as a bare range.
        pd.Index(level["start"] + level["step"] * frame.index, name=level["name"]) if isinstance(level, dict) else level
        for level in (cells.schema.pandas_metadata or {}).get("index_columns", [])
    ]
    return frame_table(frame.set_index(levels) if levels else frame, name, with_index=bool(levels))


def _without_views(schema: pa.Schema) -> pa.Schema:
    """Replace the view types that tools such as DataFusion write, since many of Arrow's functions refuse them."""

    def usual(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            return kind if usual(kind.value_type) == kind.value_type else pa.large_list(usual(kind.value_type))
        return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)

    return pa.schema([field.with_type(usual(field.type)) for field in schema], schema.metadata)


def _workbook(name: str, content: bytes, sheet: str | None, setting: str, fewest_columns: int) -> Table:
    """Read the named sheet, or else the only visible one that is large enough to be the table."""
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [one.name for one in book.sheets_metadata if (one.typ, one.visible) == shown and sheet is None]
        load = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
        filled = [title for title in titles if load(title).height]
        large = [title for title in filled if load(title).width >= fewest_columns and load(title).height > 1]
        cells = load(one_table(name, book.sheet_names, large or filled, sheet, setting))
        limits.require_size(cells.total_height + 1, 50 * (cells.total_width + 1), name)
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    columns = ([cell.value if type(cell) is CellError else cell for cell in cells] for cells in zip(*rows, strict=True))
    return Table(name, [arrow_column(column) for column in columns])


def _json_lines(name: str, text: str) -> Table:
    """Read a JSON object from each line. Arrow's parser is quicker, but refuses a field whose type varies."""
    limits.require_size(text.count("\n"), 8 * len(text) / text.count("\n"), name)
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records.append(dict(json.loads(line.strip() or "{}")))
        except ValueError, TypeError:
            raise UserError(f"Line {number} of {name} is no JSON object. Mend or delete it.") from None
    limits.require_size(len(records), 8 * len(set().union(*records)), name)
    return frame_table(pd.DataFrame(records, dtype=object), name, with_index=False)


def _matrix_market(name: str, text: str) -> Table:
    """Read a Matrix Market file. The ids are its row and column numbers."""
    limits.require_size(scipy.io.mminfo(io.StringIO(text))[2], 24, name)
    matrix = scipy.io.mmread(io.StringIO(text), spmatrix=False)
    if isinstance(matrix, np.ndarray):
        users, items = (range(1, size + 1) for size in matrix.shape)
        return frame_table(pd.DataFrame(matrix, users, items).rename_axis("user"), name)
    return Table(name, [arrow_column(cells) for cells in (matrix.row + 1, matrix.col + 1, matrix.data)])
