"""Digests of the code, libraries and files that can change a result."""

import sys
import uuid
from collections.abc import Iterable
from functools import cache

from jester_eval.common.digests import digest
from jester_eval.common.settings import Settings
from jester_eval.provenance import release_0_1
from jester_eval.provenance.inputs import classes_in, content_digest, named_paths, names_working_folder, own_classes
from jester_eval.provenance.libraries import imported_libraries
from jester_eval.provenance.modules import OURS, Module, modules_in, our_modules, own_modules, top, used_imports

SCORING_FOLDERS = ("splits", "evaluation")
_MAKE_MODELS_BY_NAME = {"as_model", "api", "catalog", OURS, f"{OURS}.api"}
# By id, each class or loaded module, and its digest when it was first seen.
_first_seen: dict[int, tuple[object, str]] = {}


def code_digest(*settings: Settings) -> str:
    """Changes with all that could change the result of those settings, and not with comments or formatting."""
    if names_working_folder(*settings):
        return _unique()
    own = [module for cls in own_classes(*settings) for module in own_modules(cls).values()]
    roots = {cls.__module__ for cls in classes_in(*settings)} | {name for each in own for name in used_imports(each)}
    if any(map(_makes_models_by_name, own)):
        roots.add(f"{OURS}.models")
    ours = _our_code(frozenset(name for name in roots if top(name) == OURS))
    libraries = imported_libraries([*ours, *own])
    return digest(_syntax_digest(ours), own_digest(*settings), libraries, sys.version_info[:2])


def own_digest(*settings: Settings) -> str:
    """Of the user's own code and the files that settings name. Runs store it, so no upgrade may change it."""
    files = [content_digest(path) for path in named_paths(*settings).values()]
    return digest([_class_digest(cls) for cls in own_classes(*settings)], files)


def own_part_changed(model: Settings, fingerprints: dict[str, str]) -> bool:
    """Whether the user has edited the model since the run that has these fingerprints."""
    if "own" in fingerprints:
        return fingerprints["own"] != own_digest(model)
    return bool(own_classes(model)) and fingerprints["code"] != release_0_1.code_digest(model)


@cache
def _our_code(roots: frozenset[str]) -> list[Module]:
    return list(our_modules([*roots, *modules_in(*SCORING_FOLDERS)], used_imports).values())


def _makes_models_by_name(module: Module) -> bool:
    return any(
        top(source) == OURS and (name or source) in _MAKE_MODELS_BY_NAME for source, name in module.syntax.imports
    )


def _class_digest(cls: type) -> str:
    """Unique, so that nothing is reused, if the files do not show what runs: in a notebook, or after an edit."""
    modules = own_modules(cls)
    whole = _syntax_digest(modules.values())
    # A module gets a new spec each time that it is loaded.
    loaded = [(getattr(sys.modules.get(name), "__spec__", None), each.syntax.digest) for name, each in modules.items()]
    as_loaded = [
        _first_seen.setdefault(id(owner), (owner, now))[1] == now for owner, now in [(cls, whole), *loaded] if owner
    ]
    return whole if cls.__module__ in modules and all(as_loaded) else _unique()


def _syntax_digest(modules: Iterable[Module]) -> str:
    return digest({module.name: module.syntax.digest for module in modules})


def _unique() -> str:
    return digest(uuid.uuid4().hex)
