"""The shipped configs, by name, for code that runs without Hydra."""

from pathlib import Path
from typing import Any

import yaml

from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import S, Settings, build, plain

_PACKAGE = Path(__file__).resolve().parents[1]
# A checkout keeps these folders beside the package; a wheel carries them inside it.
_ROOT = _PACKAGE.parent if (_PACKAGE.parent / "conf/config.yaml").exists() else _PACKAGE / "shipped"
CONF_DIR = _ROOT / "conf"
EXPERIMENTS_DIR = _ROOT / "experiments"


def names(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF_DIR / group).glob("*.yaml"))


def create(base: type[S], name: str, /, **values: Any) -> S:
    """What `GROUP=name GROUP.key=value` makes on the command line."""
    known = names(base.group)
    if name not in known:
        raise UserError(f"There is no {base.group} named '{name}'. {suggest(name, known)}")
    return build({"name": name} | _config(base.group, name) | values, base)


def changes(settings: Settings) -> dict[str, Any]:
    """The values that differ from those of the shipped config of that name, or else from the class's."""
    values = settings.values()
    name = values.pop("name")
    usual = settings.defaults() | (_config(settings.group, name) if name in names(settings.group) else {})
    return {key: value for key, value in values.items() if plain(value) != plain(usual[key])}


def _config(group: str, name: str) -> dict[str, Any]:
    return yaml.safe_load((CONF_DIR / group / f"{name}.yaml").read_text(encoding="utf-8"))
