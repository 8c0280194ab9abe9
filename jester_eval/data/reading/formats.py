"""The one way in for every file of ratings, texts or folds."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from jester_eval.common.errors import UserError, describe
from jester_eval.data.reading.archives import ZIP, signature, unpack
from jester_eval.data.reading.delimited import Delimited
from jester_eval.data.reading.tables import Parquet, Table

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_R = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0")


@contextmanager
def open_table(
    path: str | Path,
    *,
    fewest_columns: int = 3,
    sheet: str | None = None,
    sheet_setting: str = "data.sheet",
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Iterator[Table]:
    """The format is told by the content. Scratch files last until the block ends."""
    name = str(path)
    with TemporaryDirectory(prefix="jester-eval-") as folder:
        with readable(name, Exception):  # The parsers of six formats have no common exception for a damaged file.
            file = unpack(path, Path(folder))
            start = signature(file)
            if start.startswith(b"PAR1"):
                table: Table = Parquet(name, file)
            elif start.startswith((ZIP, _OLD_EXCEL)):
                from jester_eval.data.reading.workbooks import workbook_table

                table = workbook_table(name, file, sheet, sheet_setting, fewest_columns)
            elif start.startswith(_R):
                from jester_eval.data.reading.rda import rda_table

                table = rda_table(name, file, sheet, sheet_setting)
            else:
                table = Delimited(name, file, Path(folder), fewest_columns, delimiter, encoding)
        with readable(name):
            yield table


@contextmanager
def readable(name: str, *more: type[Exception]) -> Iterator[None]:
    """Turn the failures of reading a file into messages."""
    try:
        yield
    except UserError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise UserError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except (OSError, EOFError, pa.ArrowException, zipfile.BadZipFile, zlib.error, lzma.LZMAError, *more) as error:
        raise UserError(
            f"Cannot read {name} ({describe(error)[:200]}). It may be damaged or locked: save or fetch it again."
        ) from error
