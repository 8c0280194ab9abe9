"""Which code made a result."""

import ast
import hashlib
import platform
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from jester_eval import __version__
from jester_eval.common.settings import Settings

PACKAGE = Path(__file__).resolve().parents[1]
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "scikit-surprise", "pandas", "mlflow", "hydra-core")
_first_digests: WeakKeyDictionary[type, str] = WeakKeyDictionary()


@cache
def versions() -> dict[str, str]:
    own = {"jester-eval": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}


def code_digest(model: Settings) -> str:
    """Changes with any code that could change the model's scores: ours, or a user's own."""
    digests = [_package_digest(), *map(_class_digest, _outside_classes(model))]
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:16]


def own_digest(model: Settings) -> str:
    """Changes with the user's own code behind the model, and never with an upgrade of this package."""
    return hashlib.sha256("".join(map(_class_digest, _outside_classes(model))).encode()).hexdigest()[:16]


def own_part_changed(model: Settings, fingerprints: dict[str, str]) -> bool:
    """Whether the user has edited the model since the run that has these fingerprints."""
    return fingerprints.get("own", own_digest(model)) != own_digest(model)


def outside_roots(model: Settings) -> list[Path]:
    """The top-level files and packages of a user's own code, which another machine needs to run the model."""
    roots = set()
    for cls in _outside_classes(model):
        for name, path in _sources_behind(cls).items():
            roots.add([path, *path.parents][name.count(".") + (path.stem == "__init__")])
    return sorted(roots)


@cache
def _package_digest() -> str:
    files = [path for folder in ("models", "evaluation") for path in sorted((PACKAGE / folder).rglob("*.py"))]
    return _files_digest([*files, PACKAGE / "data/ratings.py", PACKAGE / "data/words.py"])


def _class_digest(cls: type) -> str:
    """Unique, so that nothing is reused, if the files do not show what runs: in a notebook, or after an edit."""
    sources = _sources_behind(cls)
    digest = _files_digest(sources[name] for name in sorted(sources))
    return digest if sources and _first_digests.setdefault(cls, digest) == digest else uuid.uuid4().hex


def _outside_classes(value: Any) -> list[type]:
    if isinstance(value, Settings):
        outside = [] if type(value).__module__.startswith("jester_eval.") else [type(value)]
        return [*outside, *_outside_classes(list(value.values().values()))]
    return [cls for entry in value for cls in _outside_classes(entry)] if isinstance(value, list) else []


def _sources_behind(cls: type) -> dict[str, Path]:
    """By module name, the class's file and all the user's files that it imports, at any depth."""
    own_packages = {base.__module__.partition(".")[0] for base in cls.__mro__ if issubclass(base, Settings)}
    found: dict[str, Path] = {}
    pending = [cls.__module__]
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in found or top == "jester_eval":
            continue
        # The top comes first, since looking inside a library would import it.
        is_own = top in own_packages or not (_is_installed(_source(top)) or _is_installed(_source(name)))
        if is_own and (path := _source(name)):
            found[name] = path
            pending += _imports(name, path)
    return found


def _imports(name: str, path: Path) -> Iterator[str]:
    """Every name in that file's import statements that could be a module."""
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _source(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__file__", None)
    if name not in sys.modules:
        with suppress(ImportError, ValueError):
            file = getattr(find_spec(name), "origin", None)
    return Path(file) if file and file.endswith(".py") and Path(file).is_file() else None


def _is_installed(path: Path | None) -> bool:
    if path is None:
        return False
    in_packages = "site-packages" in path.parts or "dist-packages" in path.parts
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))


def _files_digest(paths: Iterable[Path]) -> str:
    return "".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)
