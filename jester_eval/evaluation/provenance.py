"""Which code made a result."""

import hashlib
import inspect
import platform
import sys
import sysconfig
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

from jester_eval import __version__
from jester_eval.common.settings import Settings

PACKAGE = Path(__file__).resolve().parents[1]
_NUMERIC_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "scikit-surprise")


@cache
def versions() -> dict[str, str]:
    libraries = (*_NUMERIC_LIBRARIES, "pandas", "mlflow", "hydra-core")
    own = {"jester-eval": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in libraries}


def code_digest(model: Settings) -> str:
    """Changes with any code that could change the model's scores: ours, or a user's own."""
    own = [path for folder in ("models", "evaluation") for path in _sources(PACKAGE / folder)]
    files = [
        *own,
        PACKAGE / "data/ratings.py",
        PACKAGE / "data/words.py",
        *(Path(m.__file__ or "") for m in _outside_modules(model)),
    ]
    return hashlib.sha256("".join(map(_file_digest, files)).encode()).hexdigest()[:16]


def outside_roots(model: Settings) -> list[Path]:
    """The top-level files and packages of a user's own code, which another machine needs to run the model."""
    tops = [sys.modules[module.__name__.partition(".")[0]] for module in _outside_modules(model)]
    return sorted({Path(next(iter(top.__path__)) if hasattr(top, "__path__") else top.__file__ or "") for top in tops})


def _outside_modules(settings: Settings) -> list[ModuleType]:
    """The modules of users' own classes in these settings, and the users' modules that those import."""
    found: dict[str, ModuleType] = {}
    pending = [sys.modules[cls.__module__] for cls in _classes(settings) if not _is_ours(cls.__module__)]
    own_packages = {module.__name__.partition(".")[0] for module in pending}
    while pending:
        module = pending.pop()
        path = getattr(module, "__file__", None)
        if module.__name__ in found or not path or not Path(path).is_file() or _is_ours(module.__name__):
            continue
        if module.__name__.partition(".")[0] in own_packages or not _is_installed(path):
            found[module.__name__] = module
            pending += filter(None, map(inspect.getmodule, vars(module).values()))
            pending += _imported_names_from(module)
    return [found[name] for name in sorted(found)]


def _imported_names_from(module: ModuleType) -> list[ModuleType]:
    """`from helpers import LIMIT` leaves no trace in the module but in its code."""
    code = compile(Path(module.__file__ or "").read_bytes(), module.__name__, "exec")
    names = [name for bare in code.co_names for name in (bare, f"{module.__package__}.{bare}")]
    return [sys.modules[name] for name in names if name in sys.modules]


def _classes(value: Any) -> list[type]:
    if isinstance(value, Settings):
        return [*type(value).__mro__[:-1], *_classes(list(value.values().values()))]
    return [cls for entry in value for cls in _classes(entry)] if isinstance(value, list) else []


def _is_ours(module_name: str) -> bool:
    return module_name.partition(".")[0] == "jester_eval"


def _is_installed(path: str) -> bool:
    return "site-packages" in Path(path).parts or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


@cache
def _sources(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.py"))


def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
