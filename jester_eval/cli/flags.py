"""The flags of a command line, which are Hydra's. Hydra's own parser cannot be built on Python 3.14 or later."""

import argparse
from typing import NoReturn, override

from jester_eval import __version__
from jester_eval.common.errors import UserError
from jester_eval.tracking.uris import redact

_INFO_TOPICS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


class FlagParser(argparse.ArgumentParser):
    """Separates the flags, such as `--multirun`, from the overrides, such as `model=svd`."""

    def __init__(self) -> None:
        super().__init__(prog="jester-eval", add_help=False)
        add = self.add_argument
        add("overrides", nargs="*", help="Settings, each as key=value.")
        add("--help", "-h", action="store_true", help="Show the command's settings.")
        add("--hydra-help", action="store_true", help="Show Hydra's help.")
        add("--version", action="version", version=f"jester-eval {__version__}", help="Show the version.")
        add("--run", "-r", action="store_true", help="Run one job.")
        add("--multirun", "-m", action="store_true", help="Run a job for each combination of the values.")
        add("--cfg", "-c", choices=("job", "hydra", "all"), help="Show the config, and run nothing.")
        add("--resolve", action="store_true", help="With --cfg, fill in the interpolations.")
        add("--package", "-p", help="With --cfg, show only this part of the config.")
        add("--info", "-i", nargs="?", const="all", choices=_INFO_TOPICS, help="Show how Hydra finds its configs.")
        add("--config-dir", "-cd", help="Also look for configs in this folder.")
        add("--config-path", "-cp", help="Look for the main config in this folder.")
        add("--config-name", "-cn", help="Use the main config of this name.")
        add("--shell-completion", "-sc", action="store_true", help="Set up tab completion, as with install=bash.")

    @override
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{redact(message)}. Settings look like key=value; see --help.")
