"""The bytes of a file, also from inside a zip, gzip, bzip2 or xz file, which is told by content and not by name."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from jester_eval.common.errors import UserError, suggest
from jester_eval.data.reading import limits

ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, rb"BZh\d1AY": bz2.open}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_LITTER = (".", "__macosx", "thumbs.db", "desktop.ini", "readme", "license", "licence")
_MAX_DEPTH = 3


def locate(path: str | Path) -> tuple[Path, str | None]:
    """The file on disk, and the rest of the path if that leads into the file."""
    whole = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on a name such as ~$book.xlsx)
    for parent in whole.parents:
        if os.path.isfile(parent):  # noqa: PTH113 (pathlib raises on a folder that may not be read)
            return parent, whole.relative_to(parent).as_posix()
    return whole, None


def without_litter(names: list[str], *more: str) -> list[str]:
    return [name for name in names if not any(p.lower().startswith(_LITTER + more) for p in PurePosixPath(name).parts)]


def parts(folder: Path) -> list[Path]:
    """The files into which a tool such as Spark cut one table. Their names differ only in their numbers."""
    files = [file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*")) if file.is_file()]
    files = without_litter(files, "_")
    if not files or len({re.sub(r"[0-9a-f-]{8,}|\d+", "#", Path(file).name) for file in files}) > 1:
        raise _name_one(f"The folder {folder}", folder, files)
    return [folder / file for file in sorted(files, key=lambda file: (len(file), file))]


def unpack(path: str | Path) -> bytes:
    name, (file, member) = str(path), locate(path)
    if file.exists() and not file.is_file():
        raise UserError(f"Cannot read {name}: it is a folder or a stream. Name a file.")
    packed = file.stat().st_size
    if member and not zipfile.is_zipfile(file):
        raise UserError(f"Cannot read {name}: {file} is neither a folder nor a zip. Check the path.")
    limits.require_sane_size(packed, packed, name)
    content = file.read_bytes()
    for _ in range(_MAX_DEPTH):
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if _WORKBOOK_PARTS & set(archive.namelist()):
                limits.require_sane_size(sum(entry.file_size for entry in archive.infolist()), packed, name)
                return content
            files = without_litter([entry.filename for entry in archive.infolist() if not entry.is_dir()])
            if member is None and len(files) != 1:
                raise _name_one(name, name, files)
            if member and member not in files:
                raise UserError(f"Cannot read {name}: the archive has no such file. {suggest(member, files[:50])}")
            source, member = archive.open(member or files[0]), None
        elif opener := next((opener for magic, opener in _OPENERS.items() if re.match(magic, content)), None):
            source = opener(io.BytesIO(content))
        else:
            return content
        plain = io.BytesIO()
        while plain.write(source.read(1 << 24)):
            limits.require_sane_size(plain.tell(), packed, name)
        content = plain.getvalue()
    raise UserError(f"{name} is an archive within an archive within another. Unpack it first.")


def _name_one(subject: str, path: str | Path, files: list[str]) -> UserError:
    if not files:
        return UserError(f"{subject} holds no table. Check the path.")
    likely = next((file for file in files if "rating" in file.lower()), files[0])
    return UserError(f"{subject} holds {len(files):,} files ({', '.join(files[:8])}). Name one, as in {path}/{likely}")
