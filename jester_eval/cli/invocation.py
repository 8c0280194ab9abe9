"""One command line, and the Hydra that composes its configs."""

import inspect
import shlex
import sys
from pathlib import Path
from typing import Any, Self

import yaml
from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path, get_args_parser
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from jester_eval import __version__
from jester_eval.cli import overrides
from jester_eval.cli.command import GROUPS, Command
from jester_eval.cli.loader import Loader
from jester_eval.cli.main import COMMANDS
from jester_eval.common.catalog import CONF_DIR, EXPERIMENTS_DIR
from jester_eval.common.errors import UserError
from jester_eval.tracking.uris import redact


class Invocation:
    def __init__(self, name: str, command: type[Command], arguments: list[str]) -> None:
        self._name, self._command = name, command
        self._parser = get_args_parser()
        self._parser.error = _refuse  # type: ignore[method-assign, assignment]
        self._parser._option_string_actions["--version"].version = f"jester-eval {__version__}"  # type: ignore[attr-defined]
        self.flags = self._parser.parse_intermixed_args(arguments)
        self.config_name = self.flags.config_name or command.config_name
        words = [] if name == "evaluate" else [name]
        self.typed = shlex.join(["jester-eval", *words, *map(redact, arguments)])
        self._secret_uri: str | None = None
        self.overrides = [self._prepared(override) for override in self.flags.overrides]

    def __enter__(self) -> Self:
        version.setbase("1.3")
        self._store_configs()
        search_path = create_config_search_path(str(Path(self.flags.config_path or CONF_DIR).resolve()))
        folders = [Path.cwd()]
        if self.flags.config_dir:
            folders.append(_checked_config_dir(self.flags.config_dir))
            search_path.prepend("command-line", f"file://{folders[-1]}", SearchPathQuery(provider="schema"))
        sys.path += map(str, folders)  # Users' own classes lie there.
        top_level = {key: value for key, value in self._command.defaults().items() if key not in GROUPS}
        self.hydra = Hydra("jester-eval", Loader(search_path, top_level))
        GlobalHydra.instance().initialize(self.hydra)
        return self

    def __exit__(self, *error: object) -> None:
        GlobalHydra.instance().clear()
        ConfigStore.instance().repo.pop("experiment", None)  # To other commands, it is a setting and not a group.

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
            self.compose(RunMode.RUN)
            if flags.cfg:
                self.hydra.show_cfg(name, self.overrides, flags.cfg, flags.package, flags.resolve)
            else:
                self.hydra.show_info(flags.info, name, self.overrides)
        else:
            return False
        return True

    def compose(self, mode: RunMode) -> DictConfig:
        """A password that comes from a YAML file or the environment is overridden here, before Hydra saves it."""
        config = self.hydra.compose_config(self.config_name, self.overrides, mode)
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
        """Whether the user typed a value for it."""
        return any(override.partition("=")[0].lstrip("+") == key for override in self.flags.overrides)

    def _prepared(self, override: str) -> str:
        uri = overrides.typed_uri(override)
        if uri and redact(uri) != uri:
            self._secret_uri = uri
            return overrides.quoted("tracking.uri", redact(uri))
        if redact(override) != override:  # Hydra would print it, and save it.
            raise UserError(f"'{redact(override)}' holds a password. Give the address as tracking.uri=URI.")
        return overrides.protect_text(override, self.flags.multirun)

    def _store_configs(self) -> None:
        store = ConfigStore.instance()
        if self._command.config_name == Command.config_name:
            choices = yaml.safe_load((CONF_DIR / "config.yaml").read_text())["defaults"][1:]
            groups = [choice for choice in choices if choice.keys() <= self._command.defaults().keys() & set(GROUPS)]
            store.store(Command.config_name, {"defaults": ["_self_", *groups]})
        else:
            for study in EXPERIMENTS_DIR.glob("*.yaml"):
                store.store(study.stem, yaml.load(study.read_text(), yaml.CSafeLoader), "experiment", "_global_")

    def _help(self) -> str:
        config = self.hydra.get_sanitized_cfg(self.compose(RunMode.RUN), "job")
        parts = [inspect.cleandoc(self._command.__doc__ or "")]
        groups = [group for group in GROUPS if group in config]
        if self._name == "evaluate":
            lines = [f"  {name:<10} {purpose}" for name, purpose in COMMANDS.items()]
            parts.append("\n".join(["Commands (jester-eval COMMAND --help):", *lines]))
            groups += ["experiment", "launcher", "sweeper"]
        options = [f"  {group}: {', '.join(self.hydra.config_loader.get_group_options(group))}" for group in groups]
        parts += ["\n".join(["Groups (group=option):", *options])] if options else []
        settings = OmegaConf.to_yaml(config, resolve=self.flags.resolve)
        return "\n\n".join([*parts, f"Settings (key.subkey=value):\n{settings}\nHydra's own flags: --hydra-help"])


def resolved(config: DictConfig, key: Any = None) -> Any:
    try:
        node = config if key is None else config[key]
        return OmegaConf.to_container(node, resolve=True, throw_on_missing=True) if OmegaConf.is_config(node) else node
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key} has no value ({str(error).splitlines()[0]}). Set it.") from None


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
