"""Writing runs to MLflow, and reading their results."""

import getpass
import json
import math
import time
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from jester_eval.common.errors import UserError, printable
from jester_eval.common.progress import notice
from jester_eval.common.settings import flatten
from jester_eval.common.text import markdown_text
from jester_eval.runs.parameters import as_text, choices_of, settings_of
from jester_eval.runs.record import Record
from jester_eval.runs.result import Result, StoredResult
from jester_eval.runs.sweep import SweepRecord
from jester_eval.tracking import display, views
from jester_eval.tracking.base import StoreError
from jester_eval.tracking.connection import Connection
from jester_eval.tracking.marks import (
    CAUSE,
    DESCRIPTION,
    FOLDER,
    IDENTITY,
    MEMBER_PREFIX,
    REUSED_AT,
    SWEEP,
    SWEEP_RECORD_PREFIX,
)

_MAX_TAG = 5000
_MAX_PARAM = 6000


class Store:
    def __init__(self, connection: Connection, experiment: str) -> None:
        self.connection, self.experiment = connection, experiment
        self.client, self.guard = connection.client, connection.guard
        self.uri, self.shown_uri = connection.uri, connection.shown_uri

    def experiment_of(self, run_id: str) -> str:
        with self.guard():
            return self.client.get_experiment(self.client.get_run(run_id).info.experiment_id).name

    @cached_property
    def _experiment_id(self) -> str:
        return self.connection.ensure_experiment(self.experiment)

    def record_sweep(self, sweep: SweepRecord) -> None:
        """As a tag of the experiment. If that cannot hold it all, the runs still have the command."""
        versions = (sweep, replace(sweep, left_out=[]), replace(sweep, left_out=[], command=None, question=""))
        text = next(text for version in versions if len(text := json.dumps(asdict(version))) <= _MAX_TAG)
        with self.guard():
            self.client.set_experiment_tag(self._experiment_id, SWEEP_RECORD_PREFIX + sweep.id, text)
        if not sweep.ended:
            self.save_views(self._experiment_id, views.view_tags([sweep], sweep), views.view_key(sweep))

    def save_views(self, experiment_id: str, wanted: dict[str, str], keep: str) -> None:
        """The oldest are dropped, but not the view `keep`. They are a convenience, so a store may refuse them."""
        with suppress(StoreError), self.guard():
            present = self.client.get_experiment(experiment_id).tags
            outdated = set(views.outdated_views(present | wanted)) - {views.TAG_PREFIX + keep}
            for tag, view in wanted.items():
                if present.get(tag) != view and tag not in outdated:
                    self.client.set_experiment_tag(experiment_id, tag, view)
            for tag in outdated & present.keys():
                self.client.delete_experiment_tag(experiment_id, tag)

    def start(self, record: Record, sweep: str) -> str:
        for run in self._with_identity(record.identity, "RUNNING"):
            # Most likely its process is dead. If not, that process sets the status again when it ends.
            self.abandon(run.info.run_id, "KILLED", "It had not ended when the same job started again.")
        tags = {
            IDENTITY: record.identity,
            FOLDER: printable(record.folder or "")[:_MAX_TAG],
            "mlflow.user": _user(),
            "mlflow.source.type": "LOCAL",
            **flatten({"fingerprint": record.fingerprints, "version": record.versions}),
            **_sweep_tags(sweep),
        }
        data = Dataset(
            record.data.name, record.fingerprints["data"], "code", "{}", None, json.dumps(asdict(record.data))
        )
        run_id = self.connection.create_run(self._experiment_id, display.run_name(record), tags)
        with self.guard():
            self.client.log_batch(run_id, params=_params(settings_of(record)))
            try:
                self.client.log_inputs(run_id, [DatasetInput(data)])
            except MlflowException:  # Two runs that bring a new data set at once both insert it, and one fails.
                self.client.log_inputs(run_id, [DatasetInput(data)])
        return run_id

    def finish(self, run_id: str, result: Result, folder: Path) -> None:
        """The status changes last, so a half-written run never counts as finished."""
        now, record = int(time.time() * 1000), result.record
        metrics = [Metric(key, value, now, 0) for key, value in result.metrics.items() if math.isfinite(value)]
        description = RunTag(DESCRIPTION, display.description(result)[:_MAX_TAG])
        samples = display.samples(result)
        with self.guard():
            self.client.log_batch(run_id, metrics, _params(choices_of(record)), [description])
            for name, text in samples.items():
                self.client.log_text(run_id, text, name)
            for name in result.files():
                self.client.log_artifact(run_id, str(folder / name))
            self.client.set_terminated(run_id, "FINISHED")

    def abandon(self, run_id: str, status: str, cause: str, traceback: str = "") -> None:
        """Mark a run FAILED or KILLED, if the store still answers. The caller has a better error to show."""
        tags = {CAUSE: printable(cause), DESCRIPTION: f"**{status.capitalize()}.** {markdown_text(printable(cause))}"}
        with suppress(StoreError), self.guard():
            self.client.log_batch(run_id, tags=[RunTag(key, text[:_MAX_TAG]) for key, text in tags.items()])
            self.client.set_terminated(run_id, status)
            if traceback:
                self.client.log_text(run_id, printable(traceback), "traceback.txt")

    def abandon_sweep(self, sweep: str, cause: str) -> None:
        with suppress(UserError):
            running = f"tags.`{MEMBER_PREFIX}{sweep}` = 'yes' AND attributes.status = 'RUNNING'"
            for run in self.connection.search_runs([self._experiment_id], running):
                self.abandon(run.info.run_id, "KILLED", cause)

    def reuse(self, identity: str, sweep: str) -> Result | None:
        """The result of the latest finished run of that identity, which now belongs to this sweep too."""
        for result in self.results(self._with_identity(identity, "FINISHED")[:1]):
            tags = _sweep_tags(sweep) | {REUSED_AT: str(int(time.time() * 1000))}
            with self.guard():
                self.client.log_batch(result.run_id, tags=[RunTag(*tag) for tag in tags.items()])
            return result
        return None

    def _with_identity(self, identity: str, status: str) -> list[Run]:
        condition = f"tags.{IDENTITY} = '{identity}' AND attributes.status = '{status}'"
        return self.connection.search_runs([self._experiment_id], condition)

    def results(self, runs: list[Run]) -> list[Result]:
        """Those runs' results. One with a missing or damaged file is left out, with a notice."""
        results: list[Result] = []
        for run in runs:
            try:
                results.append(self._result(run))
            except (FileNotFoundError, json.JSONDecodeError):
                notice(f"A file of the run {run.info.run_name} ({run.info.run_id}) is lost, so it does not count.")
            else:
                results[-1].run_id = run.info.run_id
        return results

    def _result(self, run: Run) -> Result:
        folder = self.connection.local_folder(run)
        if folder is None:
            return StoredResult(partial(self.connection.download, run))
        result = StoredResult(folder.joinpath)
        if not all((folder / name).stat().st_size for name in result.files()):
            raise FileNotFoundError(folder)
        result.stored_in = folder
        return result


def _sweep_tags(sweep: str) -> dict[str, str]:
    """A run that a later sweep reuses belongs to both."""
    return {SWEEP: sweep, MEMBER_PREFIX + sweep: "yes"}


def _params(values: dict[str, Any]) -> list[Param]:
    return [Param(key, as_text(value)[:_MAX_PARAM]) for key, value in values.items()]


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "unknown"
