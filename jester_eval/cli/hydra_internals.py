"""All that is taken from Hydra's private modules. `@hydra.main` has no way to check a sweep before it starts."""

import copy
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from hydra._internal import utils
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.hydra import Hydra
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf

from jester_eval.cli.configs import explain, fill_in_defaults
from jester_eval.cli.flags import FlagParser
from jester_eval.common.catalog import UserFolders
from jester_eval.common.errors import UserError

__all__ = ["Hydra", "launch", "new_hydra"]

utils.get_args_parser = FlagParser  # Tab completion asks for Hydra's own parser, which fails since Python 3.14.


class _Repository(ConfigRepository):
    """Keeps `metric=x` a setting. Hydra would take it for a config group, if --config-dir had a folder `metric`."""

    def __init__(self, search_path: Any, settings: Collection[str]) -> None:
        super().__init__(search_path)
        self._settings = settings

    def group_exists(self, config_path: str) -> bool:
        return config_path not in self._settings and super().group_exists(config_path)


class _Loader(ConfigLoaderImpl):
    """Fills in each class's defaults, and composes a job once although it is checked before it is launched."""

    def __init__(
        self, search_path: Any, user_folders: UserFolders, known_keys: list[str], groups: Collection[str]
    ) -> None:
        super().__init__(search_path)
        self.repository = _Repository(search_path, set(known_keys) - set(groups))
        self._user_folders, self._known_keys = user_folders, known_keys  # The folders go along to a worker.
        self._composed: dict[tuple[Any, ...], DictConfig] = {}
        self._times: dict[Any, str] = {}  # ${now:...} must name the same folder in every copy.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_composed": {}}

    def load_configuration(
        self, config_name: str | None, overrides: list[str], run_mode: RunMode, *rest: Any, **more: Any
    ) -> DictConfig:
        if (key := (config_name, tuple(overrides), run_mode)) not in self._composed:
            try:
                config = super().load_configuration(config_name, overrides, run_mode, *rest, **more)
            except (HydraException, ValueError) as error:
                raise UserError(explain(error, self._known_keys)) from error
            self._composed[key] = fill_in_defaults(config)
        config = copy.deepcopy(self._composed[key])
        OmegaConf.get_cache(config)["now"] = self._times
        return config


def new_hydra(
    main_folder: Path,
    more_folders: list[Path],
    user_folders: UserFolders,
    known_keys: list[str],
    groups: Collection[str],
) -> Hydra:
    """Make a Hydra for a command. `known_keys` are all that it takes, and `groups` are those that name configs."""
    search_path = utils.create_config_search_path(str(main_folder))
    for folder in more_folders:
        search_path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="schema"))
    return Hydra("jester-eval", _Loader(search_path, user_folders, known_keys, groups))


def launch(hydra: Hydra, config: DictConfig, task: Callable[[DictConfig], float], jobs: Sequence[list[str]]) -> None:
    """Launch the jobs as Hydra's basic sweeper does, although they need not be a full product of values."""
    callbacks, name = Callbacks(config), config.hydra.job.config_name
    callbacks.on_multirun_start(config=config, config_name=name)
    context = HydraContext(hydra.config_loader, callbacks)
    launcher = Plugins.instance().instantiate_launcher(hydra_context=context, task_function=task, config=config)
    OmegaConf.save(config, Path(config.hydra.sweep.dir) / "multirun.yaml")
    size = config.hydra.sweeper.max_batch_size
    size = size if size and size > 0 else len(jobs)
    for first in range(0, len(jobs), size):
        for job in launcher.launch(jobs[first : first + size], initial_job_idx=first):
            job.return_value  # noqa: B018  (raises what the job raised)
    callbacks.on_multirun_end(config=config, config_name=name)
