"""What a model's settings refer to: other models, and files.

A setting names a file only if it is declared as a path, which means that `pathlib.Path` appears in its type.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath
from typing import Any, get_args, get_type_hints

from jester_eval.common.digests import digest, file_digest
from jester_eval.common.progress import notice_once
from jester_eval.common.settings import TARGET, Settings, locate
from jester_eval.evaluation.metrics import Metric
from jester_eval.models import Model
from jester_eval.provenance.modules import PACKAGE_NAME, top_level

PathFields = Callable[[type[Settings]], list[str]]
"""A rule that says which settings of a class can name files."""
_ALWAYS_READ_BYTES = 1_000_000
_all_type_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def classes_in(*settings: Settings) -> list[type]:
    """Return the classes of these settings and of the settings inside them, such as a hybrid's members."""
    return [type(each) for each in _with_nested(settings)]


def own_classes(*settings: Settings) -> list[type]:
    """Return those of `classes_in` that the user wrote."""
    return [cls for cls in classes_in(*settings) if top_level(cls.__module__) != PACKAGE_NAME]


def path_fields(cls: type[Settings]) -> list[str]:
    """Return the settings of a class that are declared as paths, such as `Path`, `str | Path | None` or
    `list[Path]`.
    """
    return [field for field, hint in type_hints(cls).items() if any(map(_is_path_type, _parts_of(hint)))]


def named_paths(*settings: Settings, fields: PathFields = path_fields) -> dict[str, Path]:
    """Return the files and folders that the models' settings name, by the text that names each one."""
    paths = _existing_paths(settings, fields)
    return {text: path for text, path in paths.items() if not _holds_working_folder(path)}


def mention_undeclared_files(model: Settings) -> None:
    """Tell the user, once, of each text setting of their own classes that names an existing file."""
    for each in _with_nested([model]):
        cls = type(each)
        for field, value in each.values().items() if cls in own_classes(each) else ():
            if isinstance(value, str) and field not in ("name", *path_fields(cls)) and os.path.isfile(value):  # noqa: PTH113
                notice_once(
                    f"{cls.__name__}.{field} is only text, although there is a file {value}. If the model reads it, "
                    f"declare `{field}: Path`, so that edits of the file are seen and saved models carry it."
                )


def names_working_folder(*settings: Settings) -> bool:
    """Whether a setting names the working folder or a folder above it.

    Runs write their results there, so the content of such a folder cannot serve as a fingerprint.
    """
    return any(map(_holds_working_folder, _existing_paths(settings, path_fields).values()))


def relocated(config: Any, moved: dict[str, str], fields: PathFields = path_fields) -> Any:
    """Return a model's config in which each path that is a key of `moved` is replaced by its new place."""
    if moved and isinstance(config, list):
        return [relocated(entry, moved, fields) for entry in config]
    if moved and isinstance(config, dict):
        config = {key: relocated(entry, moved, fields) for key, entry in config.items()}
        if TARGET in config:
            paths = config.keys() & fields(locate(config[TARGET], Model.group))
            return config | {field: with_moved_paths(config[field], moved) for field in paths}
    return config


def with_moved_paths(value: Any, moved: dict[str, str]) -> Any:
    """Return the value of one setting, in which each path that is a key of `moved` is replaced by its new place."""
    if type(value) is dict and TARGET not in value:
        return {key: with_moved_paths(entry, moved) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(with_moved_paths(entry, moved) for entry in value)
    return type(value)(moved[str(value)]) if isinstance(value, str | PurePath) and str(value) in moved else value


def files_in(path: Path) -> list[Path]:
    """List that file, or the files under that folder, without hidden files such as .env and Python's caches."""
    found = [path]
    for folder, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        found += [Path(folder, name) for name in files if not name.startswith(".")]
    return sorted(filter(os.path.isfile, found))


def content_digest(path: Path) -> str:
    """Return a digest of what a file or folder holds, which does not depend on where it lies."""
    return digest([(file.relative_to(path).as_posix(), _remembered_digest(file)) for file in files_in(path)])


def type_hints(cls: type[Settings]) -> dict[str, Any]:
    """Return the declared type of each setting of a class."""
    hints = _all_type_hints(cls)
    return {field: hints[field] for field in cls.defaults()}


def _parts_of(hint: Any) -> Iterator[Any]:
    """Yield a type, and every type that it is built from."""
    yield hint
    for part in get_args(getattr(hint, "__value__", hint)):  # An alias made by `type X = ...` has a __value__.
        yield from _parts_of(part)


def _is_path_type(hint: Any) -> bool:
    hint = getattr(hint, "__value__", hint)
    return isinstance(hint, type) and issubclass(hint, os.PathLike)


def _leaves(value: Any) -> Iterator[Any]:
    """Yield the value itself, or the entries of a list, tuple or dict at any depth."""
    if isinstance(value, dict | list | tuple):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _leaves(entry)
    else:
        yield value


def _with_nested(values: Iterable[Any]) -> Iterator[Settings]:
    """Yield each Settings object among the values, followed by those inside it."""
    for value in _leaves(list(values)):
        if isinstance(value, Settings):
            yield value
            yield from _with_nested(value.values().values())


def _path_texts(model: Settings, fields: PathFields) -> Iterator[str]:
    """Yield the paths in a model's settings and in those of the models inside it, in the order of their declaration."""
    for field, value in model.values().items():
        for leaf in _leaves(value):
            if isinstance(leaf, Settings):
                yield from _path_texts(leaf, fields)
            elif isinstance(leaf, str | PurePath) and field in fields(type(model)):
                yield str(leaf)


def _existing_paths(settings: tuple[Settings, ...], fields: PathFields) -> dict[str, Path]:
    """Return the paths that the models name and that exist.

    A split's file is left out, since the split has a fingerprint of its own and a cluster's workers lack the file.
    """
    texts = [text for each in settings if isinstance(each, Model | Metric) for text in _path_texts(each, fields)]
    paths = {}
    for text in filter(None, texts):
        with suppress(OSError, RuntimeError):  # The text may be too long for a path, or start with ~ and no user.
            if (path := Path(text).expanduser()).exists():
                paths[text] = path
    return paths


def _holds_working_folder(path: Path) -> bool:
    return Path.cwd().is_relative_to(path.resolve())


def _remembered_digest(file: Path) -> str:
    """Return a file's digest. A large file is read again only when its size or its times have changed."""
    status = file.stat()
    read = _read_digest if status.st_size > _ALWAYS_READ_BYTES else _read_digest.__wrapped__
    return read(file.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _read_digest(file: Path, *size_and_times: int) -> str:
    """Return a file's digest. The other arguments are only keys for the cache, so that an edit is noticed."""
    try:
        return file_digest(file)
    except PermissionError:  # The model cannot read it either, so it does not affect the result.
        return ""
