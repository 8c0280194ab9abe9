"""Getting the bytes of a file, which may lie in a zip, gzip, bzip2 or xz file, whatever its name says."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from jester_eval.common.errors import UserError, suggest
from jester_eval.data.reading import limits

ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, rb"BZh\d1AY": bz2.open}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_LITTER = (".", "__macosx", "thumbs.db", "desktop.ini", "readme", "license", "licence")
_MAX_DEPTH = 3
_CHUNK = 1 << 22
_USUAL_EXPANSION = 15


def locate(path: str | Path) -> tuple[Path, str | None]:
    """Return the file on disk, and the rest of the path if it leads into that file, as in `data.zip/ratings.csv`."""
    whole = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on a name such as ~$book.xlsx)
    for parent in whole.parents:
        if os.path.isfile(parent):  # noqa: PTH113 (pathlib raises on a folder that may not be read)
            return parent, whole.relative_to(parent).as_posix()
    return whole, None


def without_litter(names: list[str], *more_prefixes: str) -> list[str]:
    """Leave out the paths of hidden files, READMEs and the like, which hold no table."""
    prefixes = _LITTER + more_prefixes
    return [name for name in names if not any(part.lower().startswith(prefixes) for part in PurePosixPath(name).parts)]


def parts(folder: Path) -> list[Path]:
    """List the files into which a tool such as Spark cut one table. Their names differ only in their numbers."""
    files = [file.relative_to(folder).as_posix() for file in sorted(folder.rglob("*")) if file.is_file()]
    files = without_litter(files, "_")
    if not files or len({re.sub(r"[0-9a-f-]{8,}|\d+", "#", Path(file).name) for file in files}) > 1:
        raise _which_file(f"The folder {folder}", folder, files)
    return [folder / file for file in sorted(files, key=lambda file: (len(file), file))]


def unpack(path: str | Path) -> bytes:
    """Return a file's content, decompressed as often as it takes. A workbook stays the zip that it is."""
    name, (file, member) = str(path), locate(path)
    if file.exists() and not file.is_file():
        raise UserError(f"Cannot read {name}: it is a folder or a stream. Name a file.")
    packed_size = file.stat().st_size
    if member and not zipfile.is_zipfile(file):
        raise UserError(f"Cannot read {name}: {file} is neither a folder nor a zip. Check the path.")
    limits.require_sane_size(packed_size, packed_size, name)
    content = file.read_bytes()
    for _ in range(_MAX_DEPTH):
        if content.startswith(ZIP):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if _WORKBOOK_PARTS & set(archive.namelist()):
                limits.require_sane_size(sum(entry.file_size for entry in archive.infolist()), packed_size, name)
                return content
            opener, member = partial(_open_member, _chosen_member(archive, member, name)), None
        elif magic := next((magic for magic in _OPENERS if re.match(magic, content)), None):
            opener = partial(_OPENERS[magic])
        else:
            return content
        content = _decompressed(opener, content, packed_size, name)
    raise UserError(f"{name} is an archive within an archive within another. Unpack it first.")


def _decompressed(opener: Callable[[io.BytesIO], Any], content: bytes, packed_size: int, name: str) -> bytes:
    """Decompress the content within the limits.

    Content that grows more than tables usually do is only measured at first, so that refusing it takes little memory.
    """
    packed, kept, size = io.BytesIO(content), io.BytesIO(), 0
    stream = opener(packed)
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        limits.require_sane_size(size, min(packed.tell(), packed_size), name)
        if size <= _CHUNK + _USUAL_EXPANSION * packed_size:
            kept.write(chunk)
    if kept.tell() == size:
        return kept.getvalue()
    kept.close()
    return opener(io.BytesIO(content)).read()


def _chosen_member(archive: zipfile.ZipFile, member: str | None, name: str) -> str:
    files = without_litter([entry.filename for entry in archive.infolist() if not entry.is_dir()])
    if member is None and len(files) != 1:
        raise _which_file(name, name, files)
    if member and member not in files:
        raise UserError(f"Cannot read {name}: the archive has no such file. {suggest(member, files[:50])}")
    return member or files[0]


def _open_member(member: str, packed: io.BytesIO) -> Any:
    return zipfile.ZipFile(packed).open(member)


def _which_file(subject: str, path: str | Path, files: list[str]) -> UserError:
    """Return the error that asks the user which of several files is meant."""
    if not files:
        return UserError(f"{subject} holds no table. Check the path.")
    likely = next((file for file in files if "rating" in file.lower()), files[0])
    return UserError(f"{subject} holds {len(files):,} files ({', '.join(files[:8])}). Name one, as in {path}/{likely}")
