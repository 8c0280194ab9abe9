"""The shipped configs, by name, for code that runs without Hydra."""

from pathlib import Path
from typing import Any

import yaml

from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import S, build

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
    config = yaml.safe_load((CONF_DIR / base.group / f"{name}.yaml").read_text(encoding="utf-8"))
    return build({"name": name} | config | values, base)
