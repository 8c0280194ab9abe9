"""The record of one command's runs, and a selection of stored runs."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from jester_eval.evaluation.metrics import RMSE, Metric, StoredMetric, metric_named
from jester_eval.runs.migration import name_since_format_3
from jester_eval.runs.result import Result

LATEST = "latest"
_ID_FORMAT = "%Y%m%d-%H%M%S-%f"


def sweep_id(moment: datetime | None = None) -> str:
    """Make the id of a sweep that starts at that moment, by default now. Ids sort by time."""
    return (moment or datetime.now(UTC)).strftime(_ID_FORMAT)


def sweep_time(sweep: str) -> datetime:
    """Return the moment at which the sweep with that id started."""
    return datetime.strptime(sweep, _ID_FORMAT).replace(tzinfo=UTC)


@dataclass(frozen=True)
class SweepRecord:
    """What is stored about one command's runs.

    It is stored before the first job and again after the last, so that an unfinished sweep can be recognised.
    """

    id: str
    command: str | None = None
    """None for the Python API."""
    question: str = ""
    """The question of the study, if the sweep is one."""
    metric: str = ""
    """The name under which its runs logged their metric. Use `goal` to rank them."""
    planned: int | None = None
    """The number of jobs. None if a sweeper such as Optuna chooses them as it goes."""
    ended: bool = False
    left_out: list[str] = field(default_factory=list)
    """A sentence for each model that some data set could not serve."""
    confirms: str | None = None
    """The id of the run that this one scores on the reserved users."""
    metric_description: dict[str, Any] | None = None
    """What `Metric.describe` gave, since a user's own metric may not be at hand later. None before format 3."""

    @property
    def goal(self) -> Metric:
        """The metric that ranks the sweep's runs."""
        if self.metric_description is None:
            return metric_named(name_since_format_3(self.metric)) if self.metric else RMSE
        return metric_named(self.metric, [StoredMetric.of(self.metric_description)])


@dataclass(frozen=True)
class Failure:
    """A job that has no finished run."""

    name: str
    cause: str
    folds: str | None = None
    """The fingerprint of the folds on which it was to be scored, if it got that far."""
    sweeps: tuple[str, ...] = ()
    """The ids of the sweeps that tried it."""


@dataclass(frozen=True)
class Selection:
    """The stored runs that a command such as `compare` was asked about."""

    results: list[Result]
    """The finished runs, the most recently made or reused first."""
    failures: list[Failure]
    """Jobs with no finished run."""
    sweeps: list[SweepRecord]
    """The sweeps of those runs, oldest first. Release 0.1.0 stored none, so its records are rebuilt from the runs."""
    members: dict[str, list[Result]]
    """For each sweep's id, the results that it made or reused."""
    whole: set[str]
    """The ids of the sweeps that ended, and still have a run for each job that they planned."""

    @property
    def unfinished(self) -> list[SweepRecord]:
        """The sweeps that did not end, unless the same command has been run to its end since."""
        return [
            sweep
            for position, sweep in enumerate(self.sweeps)
            if not any(later.ended and later.command == sweep.command for later in self.sweeps[position:])
        ]
