"""Finding the plain file inside a zip, gzip, bzip2 or xz file, by content and not by name."""

import bz2
import gzip
import lzma
import os
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from jester_eval.common.errors import UserError, suggest
from jester_eval.data.reading import limits

ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d1AY" % level: bz2.open for level in range(1, 10)}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_MAX_DEPTH = 3


def locate(path: str | Path) -> tuple[Path, str | None]:
    """The file on disk, and the rest of the path if that leads into the file."""
    whole = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on a name such as ~$book.xlsx)
    for parent in whole.parents:
        if os.path.isfile(parent):  # noqa: PTH113 (pathlib raises on a folder that may not be read)
            return parent, whole.relative_to(parent).as_posix()
    return whole, None


def signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def members(archive: zipfile.ZipFile) -> list[str]:
    """The files of an archive, without an operating system's litter and without read-me files."""
    litter = (".", "__macosx", "thumbs.db", "desktop.ini", "readme", "license", "licence")
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    return [name for name in files if not any(part.lower().startswith(litter) for part in PurePosixPath(name).parts)]


def unpack(path: str | Path, scratch: Path) -> Path:
    """The plain file, written to the scratch folder if it was packed."""
    name = str(path)
    file, member = locate(path)
    if member and not signature(file).startswith(ZIP):
        raise UserError(f"Cannot read {name}: {file} is neither a folder nor a zip. Check the path.")
    if file.exists() and not file.is_file():
        raise UserError(f"Cannot read {name}: it is a folder or a stream. Name a file.")
    packed = file.stat().st_size
    limits.require_within(packed, limits.MAX_BYTES, "bytes", name)
    for depth in range(_MAX_DEPTH):
        start, target = signature(file), scratch / str(depth)
        if start.startswith(ZIP):
            with zipfile.ZipFile(file) as archive:
                if _WORKBOOK_PARTS & set(archive.namelist()):
                    limits.require_sane_expansion(sum(entry.file_size for entry in archive.infolist()), packed, name)
                    return file
                entry = archive.getinfo(_chosen(members(archive), member, name))
                limits.require_sane_expansion(entry.file_size, packed, name)
                _copy(archive.open(entry.filename), target, packed, name)
            member = None
        elif opener := next((opener for magic, opener in _OPENERS.items() if start.startswith(magic)), None):
            _copy(opener(file), target, packed, name)
        else:
            return file
        file = target
    raise UserError(f"{name} is an archive within an archive within another. Unpack it first.")


def _chosen(files: list[str], member: str | None, name: str) -> str:
    if not files:
        raise UserError(f"{name} holds no table. Check that it is the right archive.")
    if member is None:
        if len(files) > 1:
            listed = ", ".join(files[:8])
            likely = next((file for file in files if "rating" in file.lower()), files[0])
            raise UserError(f"{name} holds {len(files):,} files ({listed}). Name one, as in {name}/{likely}")
        return files[0]
    if member not in files:
        raise UserError(f"Cannot read {name}: the archive has no such file. {suggest(member, files[:50])}")
    return member


def _copy(source: Any, target: Path, packed: int, name: str) -> None:
    with source, target.open("wb") as file:
        while block := source.read(1 << 24):
            file.write(block)
            limits.require_sane_expansion(file.tell(), packed, name)
