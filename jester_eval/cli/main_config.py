"""The main config of a command line: the one from which Hydra starts to compose all the others."""

from argparse import Namespace
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.config_store import ConfigStore

from jester_eval.cli.configs import GROUPS, open_config
from jester_eval.cli.overrides import key_of
from jester_eval.common.catalog import CONF_DIR, EXPERIMENTS_DIR, read_yaml
from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings

# These two configs have no file, and live in Hydra's ConfigStore. conf/config.yaml lists the first.
_SETTINGS, _GENERATED = "settings", "command"


class MainConfig(NamedTuple):
    """A config's name, and the folder in which Hydra looks first."""

    name: str
    folder: Path


def for_other_command(command: type[Settings], flags: Namespace) -> MainConfig:
    """Generate the main config of a command such as `report`: its settings, and the groups that it takes."""
    _store_settings(command)
    taken = {*GROUPS} & command.defaults().keys()
    groups = [entry for entry in _shipped_config()["defaults"] if _chooses_one_of(entry, taken)]
    ConfigStore.instance().store(_GENERATED, {"defaults": [_SETTINGS, *groups]})
    return MainConfig(flags.config_name or _GENERATED, Path(flags.config_path or CONF_DIR).resolve())


def for_evaluation(command: type[Settings], flags: Namespace, config_dir: Path | None) -> MainConfig:
    """Return the main config of the default command: conf/config.yaml, the user's own, or one that a run has saved."""
    _store_settings(command)
    for study in EXPERIMENTS_DIR.glob("*.yaml"):
        ConfigStore.instance().store(study.stem, read_yaml(study), "experiment", "_global_")
    main = MainConfig(flags.config_name or "config", Path(flags.config_path or CONF_DIR).resolve())
    file = _named_file(main, flags, config_dir)
    # A config with a defaults list is composed as usual. One without it is the resolved config of a run.
    if file is None or "defaults" in (saved := read_yaml(file)):
        return main
    ConfigStore.instance().store(_GENERATED, _replay_config(saved, flags.overrides))
    return MainConfig(_GENERATED, CONF_DIR)


def forget_studies() -> None:
    """Remove the group `experiment` from Hydra's store. To the other commands, that name is a setting."""
    ConfigStore.instance().repo.pop("experiment", None)


def _store_settings(command: type[Settings]) -> None:
    ConfigStore.instance().store(_SETTINGS, open_config(command.defaults()))


def _shipped_config() -> dict[str, Any]:
    return read_yaml(CONF_DIR / "config.yaml")


def _chooses_one_of(entry: Any, groups: set[str]) -> bool:
    """Whether an entry of a defaults list, such as `{"data": "jester5k"}`, makes the choice for one of the groups."""
    return isinstance(entry, dict) and entry.keys() <= groups


def _named_file(main: MainConfig, flags: Namespace, config_dir: Path | None) -> Path | None:
    """Return the file that --config-path or --config-name names, if there is one."""
    name = f"{main.name.removesuffix('.yaml')}.yaml"
    if not flags.config_path:
        return config_dir / name if flags.config_name and config_dir and (config_dir / name).is_file() else None
    if not (main.folder / name).is_file():
        runs = sorted(main.folder.glob(f"*/{name}"))
        remedy = f"Name one of its runs, such as {runs[0].parent}." if runs else "Name a run's folder."
        raise UserError(f"--config-path {flags.config_path} holds no {name}. {remedy}")
    return main.folder / name


def _replay_config(saved: dict[str, Any], overrides: list[str]) -> dict[str, Any]:
    """Return the shipped config with a run's saved values in it.

    A group that the user chooses anew loses its saved values.
    """
    chosen_anew = {*GROUPS} & set(map(key_of, overrides))
    kept = {key: value for key, value in saved.items() if key not in chosen_anew}
    shipped = _shipped_config()
    defaults = [entry for entry in shipped["defaults"] if not _chooses_one_of(entry, set(kept))]
    return shipped | kept | {"defaults": defaults}
