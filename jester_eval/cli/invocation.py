"""One command line, and the Hydra that composes its configs."""

import inspect
import shlex
from pathlib import Path
from typing import Any, Self

import yaml
from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from jester_eval import __version__
from jester_eval.cli import overrides
from jester_eval.cli.configs import GROUPS, open_config, refuse_unknown_keys, resolved
from jester_eval.cli.hydra_internals import get_args_parser, new_hydra
from jester_eval.cli.purposes import EVALUATE, PURPOSES
from jester_eval.common.catalog import CONF_DIR, EXPERIMENTS_DIR, UserFolders, default_model
from jester_eval.common.errors import UserError, printable
from jester_eval.common.settings import Settings
from jester_eval.tracking.uris import redact

_STUDY_GROUPS = ["experiment", "launcher", "sweeper"]
_SETTINGS, _COMMAND = "settings", "command"
"""Names in Hydra's ConfigStore. conf/config.yaml lists the first."""


class Invocation:
    def __init__(self, name: str, command: type[Settings], arguments: list[str]) -> None:
        self._name, self._command = name, command
        self._parser = get_args_parser()
        self._parser.error = _refuse  # type: ignore[method-assign, assignment]
        if "--version" in arguments:
            print(f"jester-eval {__version__}")
            self._parser.exit()
        self.flags = self._parser.parse_intermixed_args(arguments)
        self.config_name = self.flags.config_name or ("config" if name == EVALUATE else _COMMAND)
        self.typed = " ".join(map(_for_shell, ["jester-eval", *[name] * (name != EVALUATE), *map(redact, arguments)]))
        self._secret_uri: str | None = None
        self.overrides = [self._prepared(override) for override in self.flags.overrides]
        self.config_dir = _checked_config_dir(self.flags.config_dir) if self.flags.config_dir else None
        self.user_folders = UserFolders.read(self.config_dir)

    def __enter__(self) -> Self:
        version.setbase("1.3")
        self.user_folders.install()
        main_folder = Path(self.flags.config_path or CONF_DIR).resolve()
        if self._store_configs(main_folder):
            main_folder = CONF_DIR
        more_folders = [folder for folder in (self.config_dir, CONF_DIR) if folder not in (None, main_folder)]
        study_groups = _STUDY_GROUPS if self._name == EVALUATE else []
        known_keys = [*self._command.defaults(), *study_groups]
        self.hydra = new_hydra(main_folder, more_folders, self.user_folders, known_keys, [*GROUPS, *study_groups])
        GlobalHydra.instance().initialize(self.hydra)
        return self

    def __exit__(self, *error: object) -> None:
        GlobalHydra.instance().clear()
        ConfigStore.instance().repo.pop("experiment", None)  # To other commands, it is a setting and not a group.
        UserFolders([], {}).install()

    def answer_flags(self) -> bool:
        """Serve --help, --cfg and their kin. False if there is none, and the command is to run."""
        flags, name = self.flags, self.config_name
        if flags.shell_completion:
            self.hydra.shell_completion(name, flags.overrides)
        elif flags.hydra_help:
            self.hydra.hydra_help(name, self._parser, flags)
        elif flags.help:
            print(self._help())
        elif flags.cfg or flags.info:
            refuse_unknown_keys(self.compose(RunMode.RUN))
            if flags.cfg:
                self.hydra.show_cfg(name, self.overrides, flags.cfg, flags.package, flags.resolve)
            else:
                self.hydra.show_info(flags.info, name, self.overrides)
        else:
            return False
        return True

    def compose(self, mode: RunMode) -> DictConfig:
        """Two overrides are added here: the default model for clicks, and a mask for a password from a file."""
        config = self.hydra.compose_config(self.config_name, self.overrides, mode)
        feedback, layout = (OmegaConf.select(config, f"data.{key}") for key in ("feedback", "layout"))
        if (feedback == "implicit" or layout == "sequences") and self._takes_default_model(config):
            self.overrides.insert(0, f"model={default_model(implicit=True)}")
            return self.compose(mode)
        uri = resolved(config.tracking).get("uri") if OmegaConf.is_dict(config.get("tracking")) else None
        if isinstance(uri, str) and redact(uri) != uri:
            self.overrides.append(self._prepared(f"tracking.uri={uri}"))
            return self.hydra.compose_config(self.config_name, self.overrides, mode)
        return config

    def settings(self, config: DictConfig | None = None) -> dict[str, Any]:
        """A job's config as plain data, with the password back in its place."""
        config = self.compose(RunMode.RUN) if config is None else config
        values = {str(key): resolved(config, key) for key in config if key != "hydra"}
        if self._secret_uri and "tracking" in values:
            values["tracking"]["uri"] = self._secret_uri
        return values

    def sets(self, key: str) -> bool:
        """Whether the user typed a value for it, or for a setting below it."""
        return any(f"{overrides.key_of(override)}.".startswith(f"{key}.") for override in self.flags.overrides)

    def question(self, study: str | None) -> str:
        """The comment at the top of that study's file."""
        folders = [EXPERIMENTS_DIR, *([self.config_dir / "experiment"] if self.config_dir else [])]
        files = [path for folder in folders if (path := folder / f"{study}.yaml").is_file()]
        lines = files[0].read_text(encoding="utf-8").splitlines() if files else []
        return next((line.lstrip("# ") for line in lines if line.startswith("#") and "@package" not in line), "")

    def _takes_default_model(self, config: DictConfig) -> bool:
        chosen = config.hydra.runtime.choices
        is_named = chosen.get("experiment") or any(
            overrides.key_of(each).partition(".")[0] == "model" for each in self.overrides
        )
        return chosen.get("model") == default_model(implicit=False) and not is_named

    def _prepared(self, override: str) -> str:
        uri = overrides.typed_uri(override)
        if uri and redact(uri) != uri:
            self._secret_uri = uri
            return overrides.quoted("tracking.uri", redact(uri))
        if redact(override) != override:  # Hydra would print it, and save it.
            raise UserError(f"'{redact(override)}' holds a password. Give the address as tracking.uri=URI.")
        return overrides.protect_text(override, self.flags.multirun)

    def _store_configs(self, main_folder: Path) -> bool:
        """True if the command is to replay a saved config, which then stands in for the main one."""
        store, defaults = ConfigStore.instance(), self._command.defaults()
        store.store(_SETTINGS, open_config(defaults))
        main = _read_yaml(CONF_DIR / "config.yaml")
        if self._name != EVALUATE:
            groups = [
                choice for choice in main["defaults"] if isinstance(choice, dict) and choice.keys() <= set(GROUPS)
            ]
            store.store(
                _COMMAND, {"defaults": [_SETTINGS, *(group for group in groups if group.keys() <= defaults.keys())]}
            )
            return False
        for study in EXPERIMENTS_DIR.glob("*.yaml"):
            store.store(study.stem, _read_yaml(study), "experiment", "_global_")
        file = f"{self.config_name.removesuffix('.yaml')}.yaml"
        folder = self.config_dir if self.flags.config_name and not self.flags.config_path else main_folder
        if self.flags.config_path and not (main_folder / file).is_file():
            runs = sorted(main_folder.glob(f"*/{file}"))
            remedy = f"Name one of its runs, such as {runs[0].parent}." if runs else "Name a run's folder."
            raise UserError(f"--config-path {self.flags.config_path} holds no {file}. {remedy}")
        saved = _read_yaml(folder / file) if folder and (folder / file).is_file() else {"defaults": []}
        if "defaults" in saved:
            return False
        chosen = {overrides.key_of(override) for override in self.overrides}
        saved = {key: value for key, value in saved.items() if not (key in GROUPS and key in chosen)}
        rest = [each for each in main["defaults"] if not (isinstance(each, dict) and each.keys() <= saved.keys())]
        self.config_name = _COMMAND
        store.store(_COMMAND, main | saved | {"defaults": rest})
        return True

    def _help(self) -> str:
        config = self.hydra.get_sanitized_cfg(self.compose(RunMode.RUN), "job")
        parts = [inspect.cleandoc(self._command.__doc__ or "")]
        groups = [group for group in GROUPS if group in config]
        if self._name == EVALUATE:
            lines = [f"  {name:<10} {purpose}" for name, purpose in PURPOSES.items()]
            parts.append("\n".join(["Commands (jester-eval COMMAND --help):", *lines]))
            groups += _STUDY_GROUPS
        options = [f"  {group}: {', '.join(self.hydra.config_loader.get_group_options(group))}" for group in groups]
        parts += ["\n".join(["Groups (group=option):", *options])] if options else []
        settings = OmegaConf.to_yaml(config, resolve=self.flags.resolve)
        return "\n\n".join([*parts, f"Settings (key.subkey=value):\n{settings}\nHydra's own flags: --hydra-help"])


def _for_shell(word: str) -> str:
    """A file name that is not UTF-8 is spelt with escapes, so that the command can be stored as text."""
    if printable(word) == word:
        return shlex.quote(word)
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def _read_yaml(path: Path) -> dict[str, Any]:
    return yaml.load(path.read_bytes(), yaml.CSafeLoader) or {}


def _checked_config_dir(name: str) -> Path:
    folder = Path(name).resolve()
    if not folder.is_dir():
        raise UserError(f"--config-dir {name} is not a folder. Give the one that holds model/ or experiment/.")
    for path in folder.glob("*/*.yaml") if folder != CONF_DIR else ():
        if (CONF_DIR / path.relative_to(folder)).exists():
            raise UserError(f"{path} is named like a built-in config, so Hydra would ignore it. Rename it.")
    return folder


def _refuse(message: str) -> None:
    raise UserError(f"{redact(message)}. Settings look like key=value; see --help.")
