"""One command line, and the Hydra that composes its configs."""

import shlex
from pathlib import Path
from typing import Any, Self

from hydra import version
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from jester_eval.cli import main_config, overrides
from jester_eval.cli.configs import GROUPS, refuse_unknown_keys, resolved
from jester_eval.cli.flags import FlagParser
from jester_eval.cli.help import help_text
from jester_eval.cli.hydra_internals import new_hydra
from jester_eval.cli.purposes import EVALUATE
from jester_eval.common.catalog import CONF_DIR, EXPERIMENTS_DIR, UserFolders, default_model
from jester_eval.common.errors import UserError, printable
from jester_eval.common.settings import Settings
from jester_eval.tracking.uris import redact

_STUDY_GROUPS = ["experiment", "launcher", "sweeper"]


class Invocation:
    """A parsed command line. Inside its `with` block, Hydra is ready to compose the command's configs."""

    def __init__(self, name: str, command: type[Settings], arguments: list[str]) -> None:
        self._command, self._evaluates = command, name == EVALUATE
        self._study_groups = _STUDY_GROUPS if self._evaluates else []
        self._parser = FlagParser()
        self.flags = self._parser.parse_intermixed_args(arguments)
        program = ["jester-eval"] if self._evaluates else ["jester-eval", name]
        self.typed = " ".join(map(_for_shell, [*program, *map(redact, arguments)]))
        """The command line without its passwords, ready to paste into a shell."""
        self._secret_uri: str | None = None
        self.overrides = [self._protected(override) for override in self.flags.overrides]
        self.config_dir = _checked_config_dir(self.flags.config_dir) if self.flags.config_dir else None
        self.user_folders = UserFolders.read(self.config_dir)

    def __enter__(self) -> Self:
        version.setbase("1.3")
        self.user_folders.install()
        if self._evaluates:
            self.config_name, main_folder = main_config.for_evaluation(self._command, self.flags, self.config_dir)
        else:
            self.config_name, main_folder = main_config.for_other_command(self._command, self.flags)
        more_folders = [folder for folder in (self.config_dir, CONF_DIR) if folder not in (None, main_folder)]
        known_keys, groups = [*self._command.defaults(), *self._study_groups], [*GROUPS, *self._study_groups]
        self.hydra = new_hydra(main_folder, more_folders, self.user_folders, known_keys, groups)
        GlobalHydra.instance().initialize(self.hydra)
        return self

    def __exit__(self, *error: object) -> None:
        GlobalHydra.instance().clear()
        main_config.forget_studies()
        UserFolders([], {}).install()

    def answer_flags(self) -> bool:
        """Answer a flag such as --help or --cfg. Returns False if there is none, and the command is to run."""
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
        """Compose the command's config.

        This may add two overrides: the default model for clicks, and a mask for a password that a config file holds.
        """
        config = self.hydra.compose_config(self.config_name, self.overrides, mode)
        feedback, layout = (OmegaConf.select(config, f"data.{key}") for key in ("feedback", "layout"))
        if (feedback == "implicit" or layout == "sequences") and self._takes_default_model(config):
            self.overrides.insert(0, f"model={default_model(implicit=True)}")
            return self.compose(mode)
        uri = resolved(config.tracking).get("uri") if OmegaConf.is_dict(config.get("tracking")) else None
        if isinstance(uri, str) and redact(uri) != uri:
            self.overrides.append(self._protected(f"tracking.uri={uri}"))
            return self.hydra.compose_config(self.config_name, self.overrides, mode)
        return config

    def settings(self, config: DictConfig | None = None) -> dict[str, Any]:
        """Return a config as plain data, with the tracking password in place of its mask.

        By default, the command's own.
        """
        config = self.compose(RunMode.RUN) if config is None else config
        values = {str(key): resolved(config, key) for key in config if key != "hydra"}
        if self._secret_uri and "tracking" in values:
            values["tracking"]["uri"] = self._secret_uri
        return values

    def sets(self, key: str) -> bool:
        """Whether the user typed a value for a key, or for a setting below it."""
        return any(f"{overrides.key_of(override)}.".startswith(f"{key}.") for override in self.flags.overrides)

    def question(self, study: str | None) -> str:
        """Return the question that a study answers, which is the comment at the top of its file."""
        folders = [EXPERIMENTS_DIR, *([self.config_dir / "experiment"] if self.config_dir else [])]
        files = [path for folder in folders if (path := folder / f"{study}.yaml").is_file()]
        lines = files[0].read_text(encoding="utf-8").splitlines() if files else []
        return next((line.lstrip("# ") for line in lines if line.startswith("#") and "@package" not in line), "")

    def _takes_default_model(self, config: DictConfig) -> bool:
        """Whether the model is the default one only because neither the user nor a study named another."""
        chosen = config.hydra.runtime.choices
        is_named = chosen.get("experiment") or any(
            overrides.key_of(each).partition(".")[0] == "model" for each in self.overrides
        )
        return chosen.get("model") == default_model(implicit=False) and not is_named

    def _protected(self, override: str) -> str:
        """Return the override as Hydra should get it: with text in quotes, and with a mask in place of a password."""
        uri = overrides.typed_uri(override)
        if uri and redact(uri) != uri:
            self._secret_uri = uri
            return overrides.quoted("tracking.uri", redact(uri))
        if redact(override) != override:  # Hydra would print it, and save it.
            raise UserError(f"'{redact(override)}' holds a password. Give the address as tracking.uri=URI.")
        return overrides.protect_text(override, self.flags.multirun)

    def _help(self) -> str:
        config = self.hydra.get_sanitized_cfg(self.compose(RunMode.RUN), "job")
        groups = [*(group for group in GROUPS if group in config), *self._study_groups]
        options = {group: self.hydra.config_loader.get_group_options(group) for group in groups}
        settings = OmegaConf.to_yaml(config, resolve=self.flags.resolve)
        return help_text(self._command, options, settings, with_commands=self._evaluates)


def _for_shell(word: str) -> str:
    """Quote a word for a shell. Bytes that are not UTF-8 are written as escapes, so that the command can be stored."""
    if printable(word) == word:
        return shlex.quote(word)
    return "$'" + printable(word.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def _checked_config_dir(name: str) -> Path:
    folder = Path(name).resolve()
    if not folder.is_dir():
        raise UserError(f"--config-dir {name} is not a folder. Give the one that holds model/ or experiment/.")
    for path in folder.glob("*/*.yaml") if folder != CONF_DIR else ():
        if (CONF_DIR / path.relative_to(folder)).exists():
            raise UserError(f"{path} is named like a built-in config, so Hydra would ignore it. Rename it.")
    return folder
