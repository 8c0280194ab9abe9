"""The shipped configs and the user's own, by name, for code that runs without Hydra."""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import TARGET, Settings, build, locate, plain

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout keeps these folders beside the package; a wheel carries them inside it.
_ROOT = _PACKAGE.parent if (_PACKAGE.parent / "conf/config.yaml").exists() else _PACKAGE / "shipped"
CONF_DIR = _ROOT / "conf"
EXPERIMENTS_DIR = _ROOT / "experiments"


_own_configs: dict[str, dict[str, dict[str, Any]]] = {}
"""The user's configs, by group and then by name."""


@dataclass(frozen=True)
class UserFolders:
    """Where a user's classes and configs lie. A copy that is sent to a worker installs itself there."""

    folders: list[str]
    configs: dict[str, dict[str, dict[str, Any]]]

    @classmethod
    def read(cls, config_dir: Path | None) -> UserFolders:
        """Collect the working folder, --config-dir, and the configs of models and metrics in the latter."""
        configs: dict[str, dict[str, dict[str, Any]]] = {}
        if config_dir and config_dir != CONF_DIR:
            for group in ("model", "metric"):
                configs[group] = {path.stem: read_yaml(path) for path in sorted(config_dir.glob(f"{group}/*.yaml"))}
        folders = [str(folder) for folder in (Path.cwd(), config_dir) if folder]
        return cls(folders, configs)

    def install(self) -> None:
        """Make the user's modules importable, and their configs known by name, in this process."""
        sys.path += [folder for folder in self.folders if folder not in sys.path]
        _own_configs.clear()
        _own_configs.update(self.configs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.install()


def default_model(implicit: bool) -> str:
    """Return the model that runs when none is named.

    Clicks get a ranking model, since they have no ratings to learn.
    """
    return "best_list" if implicit else "gaussian"


def names(group: str) -> list[str]:
    """Return the names of a group's configs, shipped or the user's own."""
    return sorted([*_shipped(group), *_own_configs.get(group, {})])


def create[S: Settings](base: type[S], name: str, /, **values: Any) -> S:
    """Make the object that `GROUP=name GROUP.key=value` makes on the command line."""
    known = names(base.group)
    if name not in known:
        raise UserError(f"There is no {base.group} named '{name}'. {suggest(name, known)}")
    return build({"name": name} | _config(base.group, name) | values, base)


def shipped_class(group: str, name: str) -> type[Settings] | None:
    """Return the class that a shipped config makes, or None if no shipped config has that name."""
    return locate(_config(group, name)[TARGET], group) if name in _shipped(group) else None


def changes(settings: Settings) -> dict[str, Any]:
    """Return the settings whose values differ from those in the object's named config, or else from the class's
    defaults.
    """
    values = settings.values()
    name = values.pop("name")
    usual = settings.defaults() | (_config(settings.group, name) if name in names(settings.group) else {})
    return {key: value for key, value in values.items() if plain(value) != plain(usual.get(key))}


def _config(group: str, name: str) -> dict[str, Any]:
    """Return a config's values, merged with those of the configs in its `defaults` list."""
    values = dict((_shipped(group) | _own_configs.get(group, {}))[name])
    for base in reversed(values.pop("defaults", [])):
        values = (_config(group, base) if base in names(group) else {}) | values
    return values


@cache
def _shipped(group: str) -> dict[str, dict[str, Any]]:
    return {path.stem: read_yaml(path) for path in (CONF_DIR / group).glob("*.yaml")}


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a config file, and raise a UserError if it is not YAML."""
    try:
        return yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not YAML ({' '.join(str(error).split())}). Mend it.") from None
