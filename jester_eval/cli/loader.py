"""Hydra's config loader, taught that a class's fields are its config."""

import copy
import re
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from jester_eval.cli.command import GROUPS
from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import TARGET, locate, plain


class Loader(ConfigLoaderImpl):
    """Fills in the fields that the YAML leaves out, so that each is declared once and still takes overrides."""

    def __init__(self, search_path: ConfigSearchPath, top_level: dict[str, Any]) -> None:
        super().__init__(search_path)
        self._top_level = top_level
        # A sweep asks for each job's config three times: our check, the sweeper's, and the launch.
        self._composed: dict[tuple[Any, ...], DictConfig] = {}
        # Jobs that differ only in values also share their parsed files, and the merge of those files.
        self._repos: dict[tuple[Any, ...], CachingConfigRepository] = {}
        self._merged: dict[tuple[Any, ...], DictConfig] = {}
        self._times: dict[Any, str] = {}  # ${now:...} must name the same folder in every copy.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_composed": {}, "_repos": {}, "_merged": {}}

    def load_configuration(
        self,
        config_name: str | None,
        overrides: list[str],
        run_mode: RunMode,
        from_shell: bool = True,
        validate_sweep_overrides: bool = True,
    ) -> DictConfig:
        key = (config_name, tuple(overrides), run_mode)
        if key not in self._composed:
            try:
                config = super().load_configuration(
                    config_name, overrides, run_mode, from_shell, validate_sweep_overrides
                )
            except (HydraException, ValueError) as error:
                raise UserError(self._explain(error)) from error
            if run_mode == RunMode.RUN:
                _refuse_unknown_keys(config)
            self._composed[key] = config
        config = copy.deepcopy(self._composed[key])
        OmegaConf.get_cache(config)["now"] = self._times
        return config

    def _parse_overrides_and_create_caching_repo(
        self, config_name: str | None, overrides: list[str]
    ) -> tuple[list[Any], CachingConfigRepository]:
        search_paths = [override for override in overrides if "hydra.searchpath" in override]
        if (key := (config_name, *search_paths)) not in self._repos:
            self._repos[key] = super()._parse_overrides_and_create_caching_repo(config_name, search_paths)[1]
        return OverridesParser.create().parse_overrides(overrides), self._repos[key]

    def _compose_config_from_defaults_list(self, defaults: list[Any], repo: Any) -> DictConfig:
        if (key := tuple((default.config_path, default.package) for default in defaults)) not in self._merged:
            # Merging changes the parsed files, so it gets its own.
            self._merged[key] = self._merge(defaults, CachingConfigRepository(repo.delegate))
        return copy.deepcopy(self._merged[key])

    def _merge(self, defaults: list[Any], repo: CachingConfigRepository) -> DictConfig:
        config = super()._compose_config_from_defaults_list(defaults, repo)
        chosen = {default.package: default.config_path.rpartition("/")[2] for default in defaults}
        for group in GROUPS:
            if group in chosen:
                fields = locate(config[group].get(TARGET, ""), group).defaults() | {"name": chosen[group]}
                _fill(config[group], fields | ({"seed": "${seed}"} if "seed" in fields else {}))
        _fill(config, self._top_level)
        for key in (*GROUPS, "tune"):
            # Open, since a sweep's overrides may suit the swept models but not the default one.
            if OmegaConf.is_dict(config.get(key)):
                OmegaConf.set_struct(config[key], False)
        self._keys = [*map(str, config), *(["experiment", "launcher", "sweeper"] if "tune" in config else [])]
        return config

    def _explain(self, error: Exception) -> str:
        text = " ".join(str(error).split() or str(error.__cause__).split())
        if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
            group, _, name = error.missing_cfg_file.rpartition("/")
            if group.startswith("hydra/") and name in ("joblib", "ray", "optuna"):
                return f"The {name} plugin is not installed. In the project's folder, run: pip install '.[{name}]'"
            return f"There is no {group} named '{name}'. {suggest(name, error.options)}"
        if isinstance(error, OverrideParseException):
            return f"Cannot read '{error.override}'. Write key=value, and quote each odd value: \"key=['a (1)',b]\"."
        if unknown := re.match(r"Could not override '(?!hydra)([^']+)'", text):
            known = getattr(self, "_keys", self._top_level)
            return f"{unknown[1]} is not a setting of this command. {suggest(unknown[1].partition('.')[0], known)}"
        if swept := re.match(r"Ambiguous value for argument '(.+?)' 1\.", text):
            return f"'{swept[1]}' lists several values. Add -m to sweep over them, or write a list in [brackets]."
        return text


def _fill(node: DictConfig, fields: dict[str, Any]) -> None:
    present = set(node.keys())
    node.update({key: plain(value) for key, value in fields.items() if key not in present})


def _refuse_unknown_keys(config: DictConfig) -> None:
    for group in GROUPS:
        if OmegaConf.is_dict(config.get(group)):
            values: Any = OmegaConf.to_container(config[group])
            target = locate(values.pop(TARGET, ""), group)
            if "path" in values.keys() - target.defaults().keys() and group in ("data", "split"):
                raise UserError(f"{group}={values['name']} reads no {group}.path. Add {group}=file.")
            target.refuse_unknown(values)
