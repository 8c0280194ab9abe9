"""Listing a command's jobs and checking each one's settings, before any work and any slow import."""

from dataclasses import dataclass
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from jester_eval.cli.commands.evaluate import Evaluate
from jester_eval.cli.invocation import Invocation
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice


@dataclass(frozen=True)
class Sweep:
    config: DictConfig
    jobs: list[Evaluate]
    """Under a sweeper that searches, only the corners of its space."""
    is_multirun: bool
    is_exhaustive: bool


def plan_sweep(invocation: Invocation) -> Sweep:
    config = invocation.compose(RunMode.MULTIRUN)
    if _study_lists_lack_good_rating(invocation, config):
        notice("The study's top-N metrics are left out. To get them, set good_rating to the lowest good rating.")
        invocation.overrides.append("top_n=[]")
        config = invocation.compose(RunMode.MULTIRUN)
    if not invocation.flags.multirun and config.hydra.mode != RunMode.MULTIRUN:
        invocation.overrides.append("hydra.mode=RUN")
        config = invocation.compose(RunMode.RUN)
        return Sweep(config, [_checked(invocation.settings(config))], is_multirun=False, is_exhaustive=True)
    if config.hydra.mode != RunMode.MULTIRUN:
        invocation.overrides.append("hydra.mode=MULTIRUN")
        config = invocation.compose(RunMode.MULTIRUN)
    exhaustive = config.hydra.sweeper._target_.endswith(BasicSweeper.__name__)
    loader = invocation.hydra.config_loader
    points = _points(config, OverridesParser.create(loader), exhaustive)
    jobs = [_checked(invocation.settings(loader.load_sweep_config(config, point))) for point in points]
    if not jobs:
        raise UserError("This sweep has no jobs, since one of its ranges is empty. Widen it.")
    if any(job.tracking.values() != jobs[0].tracking.values() for job in jobs):
        raise UserError("All jobs of a sweep log to one place. Give tracking a single value.")
    return Sweep(config, jobs, is_multirun=True, is_exhaustive=exhaustive)


def _study_lists_lack_good_rating(invocation: Invocation, config: DictConfig) -> bool:
    typed = any(invocation.sets(key) for key in ("top_n", "good_rating", "data.good_rating"))
    return bool(config.top_n) and not typed and config.good_rating is None and config.data.good_rating is None


def _checked(settings: dict[str, Any]) -> Evaluate:
    job = Evaluate.from_config(settings)
    job.plan  # noqa: B018  (making it validates it)
    return job


def _points(config: DictConfig, parser: OverridesParser, exhaustive: bool) -> list[list[str]]:
    from_study = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
    typed: Any = OmegaConf.to_container(config.hydra.overrides.task, resolve=False)
    try:
        overrides = parser.parse_overrides([*from_study, *typed])
        if not exhaustive:
            overrides = [parser.parse_overrides([_ends(override)])[0] for override in overrides]
        return BasicSweeper.split_arguments(overrides, None)[0]
    except HydraException as error:
        raise UserError(f"{' '.join(str(error).split())}. List the values, or add sweeper=optuna.") from None


def _ends(override: Any) -> str:
    if override.is_interval_sweep():
        return f"{override.get_key_element()}={override.value().start},{override.value().end}"
    if override.is_range_sweep():
        values = list(override.sweep_string_iterator())
        return f"{override.get_key_element()}={','.join(dict.fromkeys(values[:1] + values[-1:]))}"
    return override.input_line
