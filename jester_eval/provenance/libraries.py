"""The installed libraries behind imports, and their versions."""

import platform
from collections.abc import Iterable
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version

from jester_eval import __version__
from jester_eval.provenance.modules import PACKAGE_NAME, Module, is_library, top_level

_LOGGED = ("numpy", "scipy", "numba", "scikit-learn", "scikit-surprise", "pandas", "mlflow", "hydra-core")
# Searching all installed libraries for a module's owner takes long, so those that we import are listed.
_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "surprise": "scikit-surprise",
    "bs4": "beautifulsoup4",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
}
_owners = cache(packages_distributions)


@cache
def versions() -> dict[str, str]:
    """Return the versions of this package, of Python and of the main libraries. Every run records them."""
    own = {"jester-eval": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LOGGED}


def imported_libraries(modules: Iterable[Module]) -> dict[str, str]:
    """Return the version of each library that those modules import, by the name under which it is installed."""
    imported, in_source = set(), {PACKAGE_NAME}
    for module in modules:
        imported |= {source for source, _ in module.syntax.imports} | set(module.syntax.imports_by_call)
        in_source.add(top_level(module.name))
    libraries = filter(is_library, set(map(top_level, imported)) - in_source)
    return dict(sorted(pair for name in libraries for pair in _distributions(name).items()))


@cache
def _distributions(module: str) -> dict[str, str]:
    """Return the name and version of each installed distribution that provides a top-level module."""
    name = _DISTRIBUTIONS.get(module, module)
    try:
        return {name: version(name)}
    except PackageNotFoundError:
        return {name: version(name) for name in _owners().get(module, [])}
