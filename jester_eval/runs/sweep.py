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
    """Ids sort by time."""
    return (moment or datetime.now(UTC)).strftime(_ID_FORMAT)


def sweep_time(sweep: str) -> datetime:
    return datetime.strptime(sweep, _ID_FORMAT).replace(tzinfo=UTC)


@dataclass(frozen=True)
class SweepRecord:
    """Stored before the first job and again after the last, so that an unfinished sweep is known as such."""

    id: str
    command: str | None = None
    """None for the Python API."""
    question: str = ""
    """The study's, if it is one."""
    metric: str = ""
    planned: int | None = None
    """The number of jobs, unless a sweeper searches."""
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
    results: list[Result]
    """The last made or reused first."""
    failures: list[Failure]
    """Jobs with no finished run."""
    sweeps: list[SweepRecord]
    """Those that the selection covers, oldest first. One by release 0.1.0 has a record made up from its runs."""
    members: dict[str, list[Result]]
    """By sweep, those of the results that it made or reused."""
    whole: set[str]
    """The sweeps that ended, and still have a run for each job that they planned."""

    @property
    def unfinished(self) -> list[SweepRecord]:
        """Leaves out a sweep that the same command has since taken to its end."""
        return [
            sweep
            for position, sweep in enumerate(self.sweeps)
            if not any(later.ended and later.command == sweep.command for later in self.sweeps[position:])
        ]
