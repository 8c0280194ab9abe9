"""Writing files without losing what was there, and without turning users' text into formulas."""

import os
import re
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from jester_eval.common.errors import UserError

# Leading apostrophes count too, so that escaping can be undone exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SCRATCH_PREFIX = ".jester-eval-part"
_SCRATCH_NAME = re.compile(rf"{_SCRATCH_PREFIX}-(?P<machine>\d+)-(?P<process>\d+)-\w+")
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is written in full.

    The scratch path lies in a folder of its own, which the caller may use for other temporary files.
    """
    path = Path(path).expanduser()
    try:
        with scratch_folder(path.parent) as folder:
            yield folder / path.name
            (folder / path.name).replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new hidden folder inside `parent`, and remove it afterwards.

    A killed process cannot remove its own scratch folder, so the next one that writes there does.
    """
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_scratch(parent)
    prefix = f"{_SCRATCH_PREFIX}-{_this_machine()}-{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def remove_abandoned_scratch(parent: Path) -> None:
    """Remove the scratch folders in `parent` whose process has died.

    On a shared disk we cannot see another machine's processes, so its folders are removed after a day.
    """
    with suppress(OSError):
        for name in filter(None, map(_SCRATCH_NAME.fullmatch, os.listdir(parent))):  # noqa: PTH208
            folder = parent / name[0]
            has_died = int(name["machine"]) == _this_machine() and not psutil.pid_exists(int(name["process"]))
            if has_died or time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                remove(folder)


def remove(path: Path) -> None:
    """Remove a file or folder that is no longer needed. It is no error if that cannot be done."""
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _this_machine() -> int:
    """Return a number that stands for this machine, made from its host name."""
    return zlib.crc32(os.fsencode(socket.gethostname()))
