"""Copying just the code that a model needs on another machine."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from jester_eval.common.catalog import CONF_DIR
from jester_eval.common.settings import Settings
from jester_eval.provenance.code import SCORING_FOLDERS
from jester_eval.provenance.inputs import own_classes
from jester_eval.provenance.libraries import imported_libraries
from jester_eval.provenance.modules import PACKAGE_NAME, Module, all_imports, modules_in, our_modules, own_modules


def stage_own_code(settings: Iterable[Settings], folder: Path) -> list[Path]:
    """Copy the user's modules behind those settings. Returns the top-level files and packages, as Ray takes them."""
    modules = _own_code(settings)
    _copy(modules, folder)
    return sorted({folder / module.relative_path.parts[0] for module in modules})


def stage_all_code(model: Settings, entry_module: str, folder: Path) -> list[str]:
    """Copy the user's modules and what they and `entry_module` need of this package. Returns their requirements."""
    own = _own_code([model])
    roots = [entry_module, *modules_in(*SCORING_FOLDERS), *(name for module in own for name in all_imports(module))]
    modules = [*own, *our_modules(roots, all_imports).values()]
    _copy(modules, folder)
    shutil.copytree(
        CONF_DIR / "model", folder / PACKAGE_NAME / "shipped/conf/model"
    )  # Code can ask for a model by its name.
    return [f"{name}=={version}" for name, version in imported_libraries(modules).items()]


def _own_code(settings: Iterable[Settings]) -> list[Module]:
    return [module for cls in dict.fromkeys(own_classes(*settings)) for module in own_modules(cls).values()]


def _copy(modules: list[Module], folder: Path) -> None:
    for module in modules:
        (folder / module.relative_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(module.path, folder / module.relative_path)
