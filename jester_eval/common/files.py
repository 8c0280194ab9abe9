"""Writing files without losing what was there, and without turning users' text into formulas."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jester_eval.common.errors import UserError

# Leading apostrophes count too, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is written in full."""
    path = Path(path).expanduser()
    scratch = path.with_name(f".{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def remove(path: Path) -> None:
    """Tidy away a file or folder that is no longer needed, if it is there and can be removed."""
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text
