"""Digests of the code, libraries and files that can change a result."""

import sys
import uuid
from collections.abc import Iterable
from functools import cache

from jester_eval.common.digests import digest
from jester_eval.common.settings import Settings
from jester_eval.provenance.inputs import (
    PathFields,
    classes_in,
    content_digest,
    named_paths,
    names_working_folder,
    own_classes,
    path_fields,
)
from jester_eval.provenance.libraries import imported_libraries
from jester_eval.provenance.modules import (
    PACKAGE_NAME,
    Module,
    modules_in,
    our_modules,
    own_modules,
    top_level,
    used_imports,
)

SCORING_FOLDERS = ("splits", "evaluation")
_MAKE_MODELS_BY_NAME = {"as_model", "api", "catalog", PACKAGE_NAME, f"{PACKAGE_NAME}.api"}
# Each class or loaded module, by its id, with the digest that its files had when we first saw it.
_first_seen: dict[int, tuple[object, str]] = {}


def code_digest(*settings: Settings) -> str:
    """Return a digest of all the code, libraries and files that could change the result of these settings.

    Comments and formatting do not count. Where the inputs cannot be known, each call gives a new digest.
    """
    if names_working_folder(*settings):
        return _unique()
    own = [module for cls in own_classes(*settings) for module in own_modules(cls).values()]
    roots = {cls.__module__ for cls in classes_in(*settings)} | {name for each in own for name in used_imports(each)}
    if any(map(_makes_models_by_name, own)):
        roots.add(f"{PACKAGE_NAME}.models")
    ours = _our_code(frozenset(name for name in roots if top_level(name) == PACKAGE_NAME))
    libraries = imported_libraries([*ours, *own])
    return digest(_syntax_digest(ours), own_digest(*settings), libraries, sys.version_info[:2])


def own_digest(*settings: Settings, fields: PathFields = path_fields) -> str:
    """Return a digest of the user's own code, and of the files that the settings name.

    It leaves out this package and the libraries, so a stored run still matches it after an upgrade.
    """
    files = [content_digest(path) for path in named_paths(*settings, fields=fields).values()]
    return digest([_class_digest(cls) for cls in own_classes(*settings)], files)


@cache
def _our_code(roots: frozenset[str]) -> list[Module]:
    """Return the modules of this package that the roots use, and those that split the data and score a model."""
    return list(our_modules([*roots, *modules_in(*SCORING_FOLDERS)], used_imports).values())


def _makes_models_by_name(module: Module) -> bool:
    """Whether a user's module could run any of our models, since it can ask for one by its name."""
    return any(
        top_level(source) == PACKAGE_NAME and (name or source) in _MAKE_MODELS_BY_NAME
        for source, name in module.syntax.imports
    )


def _class_digest(cls: type) -> str:
    """Return a digest of a user's class and of the user's modules that it imports.

    The files do not show what runs if the class was defined in a notebook, or if a file was edited after its import.
    The digest is then unique, so that no run is reused.
    """
    modules = own_modules(cls)
    whole = _syntax_digest(modules.values())
    # A module gets a new __spec__ each time it is loaded, so the spec stands for the code that is in memory.
    loaded = [(getattr(sys.modules.get(name), "__spec__", None), each.syntax.digest) for name, each in modules.items()]
    unedited = [
        _first_seen.setdefault(id(owner), (owner, now))[1] == now for owner, now in [(cls, whole), *loaded] if owner
    ]
    return whole if cls.__module__ in modules and all(unedited) else _unique()


def _syntax_digest(modules: Iterable[Module]) -> str:
    return digest({module.name: module.syntax.digest for module in modules})


def _unique() -> str:
    """Return a random digest, which matches no stored run."""
    return digest(uuid.uuid4().hex)
