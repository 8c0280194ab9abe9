"""Following imports from file to file, without running any of them."""

import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from jester_eval.common.settings import Settings
from jester_eval.provenance.syntax import Syntax, read_syntax

PACKAGE = Path(__file__).resolve().parents[1]
PACKAGE_NAME = "jester_eval"
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


@dataclass(frozen=True)
class Module:
    """A Python file, and the name under which it is imported."""

    name: str
    path: Path
    syntax: Syntax

    @property
    def relative_path(self) -> Path:
        """The file's path from the folder that it is imported from."""
        parts = self.name.split(".")
        return Path(*(parts if self.path.stem == "__init__" else parts[:-1]), self.path.name)


Follow = Callable[[Module], Iterable[str]]
"""A rule that gives the names of the modules to visit after this one."""


def top_level(name: str) -> str:
    """Return the first part of a dotted name, such as `scipy` of `scipy.sparse`."""
    return name.partition(".")[0]


def walk(names: Iterable[str], follow: Follow, inside: Callable[[str], bool]) -> dict[str, Module]:
    """Return the named modules and all that `follow` leads to from them, sorted by name.

    Only names `inside` are visited.
    """
    seen: dict[str, Module | None] = {}
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in seen:
            seen[name] = module = read_module(name) if inside(name) else None
            pending += follow(module) if module else []
    return {name: module for name in sorted(seen) if (module := seen[name])}


def stated_imports(module: Module) -> Iterator[str]:
    """Yield every name in its import statements that could be a module."""
    for source, name in module.syntax.imports:
        yield from (source, f"{source}.{name}") if name else (source,)


def all_imports(module: Module) -> Iterator[str]:
    """Yield every module that importing and using this one can run, including the packages above each of them."""
    for name in (module.name, *stated_imports(module), *module.syntax.imports_by_call):
        parts = name.split(".")
        yield from (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))


def used_imports(module: Module) -> Iterator[str]:
    """Yield the modules that define the names that this one imports.

    `from jester_eval.models import Bias` leads to the file of Bias, and not to every other model.
    """
    yield from module.syntax.imports_by_call
    for source, name in module.syntax.imports:
        yield _defining_module(source, name) if name and top_level(source) == PACKAGE_NAME else source


def own_modules(cls: type, follow: Follow = all_imports) -> dict[str, Module]:
    """Return a user's class's file and all the user's files that it imports, at any depth."""
    packages = {top_level(base.__module__) for base in cls.__mro__ if issubclass(base, Settings)}
    return walk(
        [cls.__module__],
        follow,
        lambda name: top_level(name) != PACKAGE_NAME and (top_level(name) in packages or _is_own(name)),
    )


def our_modules(names: Iterable[str], follow: Follow) -> dict[str, Module]:
    """Return the named modules of this package, and those of this package that they lead to."""
    return walk(names, follow, lambda name: top_level(name) == PACKAGE_NAME)


def modules_in(*folders: str) -> list[str]:
    """Return the names of all modules in those folders of this package."""
    files = [path.relative_to(PACKAGE) for folder in folders for path in (PACKAGE / folder).rglob("*.py")]
    return [".".join([PACKAGE_NAME, *file.with_suffix("").parts]).removesuffix(".__init__") for file in files]


def read_module(name: str) -> Module | None:
    """Find and parse a module without running it. Returns None if it has no file."""
    path = _locate(name)[0]
    if path is None or not path.is_file():
        return None
    return Module(name, path, read_syntax(path.read_bytes(), name if path.stem == "__init__" else _parent(name)))


def is_library(name: str) -> bool:
    """Whether that top-level name is installed, and no part of Python itself."""
    file, folders = _locate(name)
    return any({"site-packages", "dist-packages"} & set(Path(path).parts) for path in ([file] if file else folders))


def _is_own(name: str) -> bool:
    """Whether a module is the user's, and so belongs neither to Python nor to an installed library."""
    file = _locate(top_level(name))[0]
    return not (is_library(top_level(name)) or (file and file.is_relative_to(_STANDARD_LIBRARY)))


def _defining_module(source: str, name: str) -> str:
    """Return the module in which the `name` of `from source import name` is defined."""
    if not _locate(source)[1]:
        return source
    if any(_locate(f"{source}.{name}")):
        return f"{source}.{name}"
    package = read_module(source)
    origins = [origin for origin, exported in package.syntax.imports if exported == name] if package else []
    return _defining_module(origins[0], name) if origins else source


def _parent(name: str) -> str:
    return name.rpartition(".")[0]


def _locate(name: str) -> tuple[Path | None, list[str]]:
    """Return a module's file and, for a package, its folders."""
    if module := sys.modules.get(name):
        file, folders = vars(module).get("__file__"), vars(module).get("__path__", [])
        return Path(file) if file else None, list(folders)
    spec = None
    if "." not in name:
        with suppress(ImportError, ValueError):
            spec = find_spec(name)
    elif folders := _locate(_parent(name))[1]:  # find_spec would run the packages above it.
        spec = PathFinder.find_spec(name.rpartition(".")[2], folders)
    if spec is None:
        return None, []
    return Path(spec.origin) if spec.origin and spec.has_location else None, list(spec.submodule_search_locations or [])
