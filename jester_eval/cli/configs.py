"""Converting between Hydra's configs and our typed settings."""

import re
from typing import Any

from hydra.errors import MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import TARGET, Settings, build, locate, plain

GROUPS = ("data", "split", "model", "tracking")
_EXTRAS = {"joblib": "joblib", "ray": "ray", "optuna": "optuna", "submitit_slurm": "slurm", "submitit_local": "slurm"}


def open_config(defaults: dict[str, Any]) -> DictConfig:
    """Turn a command's settings into a Hydra config.

    Its groups take any key without a `+`, since their classes check the keys.
    """
    config = OmegaConf.create({key: {} if key in GROUPS else plain(value) for key, value in defaults.items()})
    for key in config:
        if OmegaConf.is_dict(config[key]):
            OmegaConf.set_struct(config[key], False)
    return config


def fill_in_defaults(config: DictConfig) -> DictConfig:
    """Add the settings that a group's YAML file leaves out, so that each default is declared only in its class."""
    for group in GROUPS:
        node = config.get(group)
        if OmegaConf.is_dict(node) and TARGET in node:
            fields = locate(node[TARGET], group).defaults()
            chosen = config.hydra.runtime.choices.get(group) or ""
            # Data from a file is labelled by the file's name, whatever the config is called.
            fields["name"] = "file" if group == "data" and "path" in fields else chosen
            fields |= {"seed": "${seed}"} if "seed" in fields else {}
            with open_dict(node):
                node.update({key: plain(value) for key, value in fields.items() if key not in node.keys()})  # noqa: SIM118
    return config


def resolved(config: DictConfig, key: Any = None) -> Any:
    """Return a config, or one key of it, as plain data with every `${...}` replaced by its value."""
    try:
        node = config if key is None else config[key]
        return OmegaConf.to_container(node, resolve=True, throw_on_missing=True) if OmegaConf.is_config(node) else node
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key} has no value ({str(error).splitlines()[0]}). Set it.") from None


def with_built_groups(values: dict[str, Any]) -> dict[str, Any]:
    """Return the same settings, with an object in the place of each group's config."""
    refuse_unknown_keys(values)
    return values | {group: build(values[group], Settings) for group in GROUPS if group in values}


def refuse_unknown_keys(config: DictConfig | dict[str, Any]) -> None:
    """Raise a UserError for a key that is no setting of its group's class."""
    for group in (group for group in GROUPS if group in config):
        node = config[group]
        target = locate(node.get(TARGET, ""), group)
        if "path" in node.keys() - target.defaults().keys():
            remedy = "model=predictions" if group == "model" else f"{group}=file"
            raise UserError(f"{group}={node['name']} reads no {group}.path. Add {remedy}.")
        target.refuse_unknown(dict.fromkeys(node.keys() - {TARGET}) | {"name": node["name"]})


def explain(error: Exception, known_keys: list[str]) -> str:
    """Reword one of Hydra's errors as one line with a remedy."""
    text = " ".join(str(error).split() or str(error.__cause__).split())
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, name = error.missing_cfg_file.rpartition("/")
        if group.startswith("hydra/") and name in _EXTRAS:
            return f"The {name} plugin is not installed. In the project's folder, run: pip install '.[{_EXTRAS[name]}]'"
        return f"There is no {group} named '{name}'. {suggest(name, error.options)}"
    if isinstance(error, OverrideParseException):
        return f"Cannot read '{error.override}'. Write key=value, and quote each odd value: \"key=['a (1)',b]\"."
    if unknown := re.match(r"Could not override '(?!hydra)([^']+)'", text):
        return f"{unknown[1]} is not a setting of this command. {suggest(unknown[1].partition('.')[0], known_keys)}"
    if swept := re.match(r"Ambiguous value for argument '(.+?)' 1\.", text):
        return f"'{swept[1]}' lists several values. Add -m to sweep over them, or write a list in [brackets]."
    return text
