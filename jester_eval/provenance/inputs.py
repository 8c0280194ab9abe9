"""What settings refer to: other settings, and files."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from jester_eval.common.digests import digest
from jester_eval.common.settings import Settings
from jester_eval.models import Model
from jester_eval.provenance.modules import OURS, top

_ALWAYS_READ_BYTES = 1_000_000


def classes_in(*settings: Settings) -> list[type]:
    """Their classes, and those of the settings inside them, such as a hybrid's members."""
    return [type(value) for value in _nested(settings) if isinstance(value, Settings)]


def own_classes(*settings: Settings) -> list[type]:
    return [cls for cls in classes_in(*settings) if top(cls.__module__) != OURS]


def named_paths(*settings: Settings) -> dict[str, Path]:
    """The files and folders that models' settings name, by the text that names them."""
    return {text: path for text, path in _existing_paths(settings).items() if not _holds_working_folder(path)}


def names_working_folder(*settings: Settings) -> bool:
    """Which files of that folder a model reads cannot be told, and runs write to it."""
    return any(map(_holds_working_folder, _existing_paths(settings).values()))


def files_in(path: Path) -> list[Path]:
    """That file, or the files under that folder, but for hidden ones such as .env and for Python's caches."""
    found = [path]
    for folder, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        found += [Path(folder, name) for name in files if not name.startswith(".")]
    return sorted(filter(os.path.isfile, found))


def content_digest(path: Path) -> str:
    """Of a file or folder, wherever it lies."""
    return digest([(file.relative_to(path).as_posix(), _file_digest(file)) for file in files_in(path)])


def _nested(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, Settings):
        value = [getattr(value, field) for field in _open_fields(type(value))]  # type: ignore[arg-type]
    elif isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for entry in value:
            yield from _nested(entry)


@cache
def _open_fields(cls: type[Settings]) -> list[str]:
    """Neither a config's name nor one of a fixed set of choices is a file, even if a file is called so."""
    hints = get_type_hints(cls)
    return [field for field in cls.defaults() if field != "name" and not _is_choice(hints[field])]


def _is_choice(hint: Any) -> bool:
    parts = [part for part in get_args(hint) if part not in (type(None), int, float, ...)]
    return get_origin(hint) is Literal or (bool(parts) and all(map(_is_choice, parts)))


def _existing_paths(settings: tuple[Settings, ...]) -> dict[str, Path]:
    """A split's file is left out: the split's own fingerprint covers it, and a cluster's workers do not have it."""
    models = [each for each in settings if isinstance(each, Model)]
    texts = [str(value) for value in _nested(models) if isinstance(value, str | Path)]
    paths = {}
    for text in filter(None, texts):
        with suppress(OSError, RuntimeError):  # Most text is no path: too long, say, or ~ and no user's name.
            if (path := Path(text).expanduser()).exists():
                paths[text] = path
    return paths


def _holds_working_folder(path: Path) -> bool:
    return Path.cwd().is_relative_to(path.resolve())


def _file_digest(file: Path) -> str:
    """A large file is read again only when its size or its times change."""
    status = file.stat()
    read = _read_digest if status.st_size > _ALWAYS_READ_BYTES else _read_digest.__wrapped__
    return read(file.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _read_digest(file: Path, *stamp: int) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except PermissionError:  # Nor can the model read it.
        return ""
