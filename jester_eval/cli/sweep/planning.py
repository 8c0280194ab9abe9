"""Listing a command's jobs and checking each one's settings, before any work and any slow import."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from jester_eval.cli.configs import with_built_groups
from jester_eval.cli.invocation import Invocation
from jester_eval.cli.overrides import key_of
from jester_eval.common.errors import UserError
from jester_eval.common.settings import TARGET, Settings, locate
from jester_eval.runs.spec import Spec
from jester_eval.tracking import Tracking


class JobSettings(Settings):
    """All that a job's config holds: what to run, and where to log it."""

    spec: Spec
    tracking: Tracking
    rerun: bool

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> JobSettings:
        """Build and check the settings from a job's config, given as plain data."""
        built = with_built_groups(values)
        return cls(tracking=built.pop("tracking"), rerun=built.pop("rerun"), spec=Spec(**built))


@dataclass(frozen=True)
class Sweep:
    """The jobs of one command. A command without -m is a sweep of one job."""

    config: DictConfig
    points: list[list[str]]
    """Each job's overrides. If a sweeper such as Optuna searches, these are only the corners of its space."""
    specs: list[Spec]
    tracking: Tracking
    is_multirun: bool
    is_exhaustive: bool
    """Whether every job is known in advance, as it is unless a sweeper searches."""


def plan_sweep(invocation: Invocation) -> Sweep:
    """List the jobs that a command line asks for, and check each one's settings."""
    if invocation.flags.multirun:
        invocation.overrides.append("hydra.mode=MULTIRUN")
    config = invocation.compose(RunMode.MULTIRUN)
    if config.hydra.mode != RunMode.MULTIRUN:
        config = invocation.compose(RunMode.RUN)
        job = JobSettings.from_values(invocation.settings(config))
        return Sweep(config, [invocation.overrides], [job.spec], job.tracking, is_multirun=False, is_exhaustive=True)
    loader, exhaustive = invocation.hydra.config_loader, config.hydra.sweeper[TARGET].endswith(".BasicSweeper")
    points = _points(config, OverridesParser.create(loader), exhaustive)
    if not points:
        raise UserError("This sweep has no jobs, since one of its ranges is empty. Widen it.")
    if exhaustive:
        models = [loader.load_sweep_config(config, point).model.get(TARGET, "") for point in points]
        points = _for_their_models(points, [locate(model, "model") for model in models])
    jobs = [JobSettings.from_values(invocation.settings(loader.load_sweep_config(config, point))) for point in points]
    if any(job.tracking.values() != jobs[0].tracking.values() for job in jobs):
        raise UserError("All jobs of a sweep log to one place. Give tracking a single value.")
    return Sweep(config, points, [job.spec for job in jobs], jobs[0].tracking, True, exhaustive)


def _for_their_models(points: list[list[str]], models: list[type[Settings]]) -> list[list[str]]:
    """Drop from each job the overrides of settings that its model lacks but another model of the sweep has.

    Jobs that are then equal run once, as `bias` does in `model=bias,svd model.rank=5,10`.
    """
    somewhere = {f"{group}.{key}" for model in models for key in model.defaults() for group in ("model", "tune")}
    kept: dict[tuple[str, ...], None] = {}
    for point, model in zip(points, models, strict=True):
        lacking = {key for key in somewhere if key.partition(".")[2] not in model.defaults()}
        kept[tuple(override for override in point if key_of(override) not in lacking)] = None
    return [list(point) for point in kept]


def _points(config: DictConfig, parser: OverridesParser, exhaustive: bool) -> list[list[str]]:
    """Return the overrides of each job: every combination of the study's values and the typed ones."""
    from_study = [f"{key}={values}" for key, values in (config.hydra.sweeper.get("params") or {}).items()]
    typed: Any = OmegaConf.to_container(config.hydra.overrides.task, resolve=False)
    try:
        overrides = parser.parse_overrides([*from_study, *typed])
    except HydraException as error:
        raise UserError(f"{' '.join(str(error).split())}. Correct the study's hydra.sweeper.params.") from None
    choices = {override.get_key_element(): _choices(override, exhaustive) for override in overrides}
    return [list(point) for point in product(*choices.values())]


def _choices(override: Override, exhaustive: bool) -> list[str]:
    """Return the single overrides that one override sweeps over.

    For a sweeper that searches, a range gives its two ends.
    """
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if override.is_interval_sweep():
        if exhaustive:
            raise UserError(f"'{override.input_line}' has no end of values. List some, or add sweeper=optuna.")
        interval: Any = override.value()
        values = [interval.start, interval.end]
    else:
        values = list(override.sweep_string_iterator())
        values = values[:1] + values[-1:] if override.is_range_sweep() and not exhaustive else values
    return [f"{override.get_key_element()}={value}" for value in dict.fromkeys(values)]
