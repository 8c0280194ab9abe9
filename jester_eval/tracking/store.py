"""Writing runs to MLflow, and reading their results."""

import getpass
import json
import math
import time
from collections.abc import Sequence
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
from jester_eval.tracking.keys import with_valid_keys
from jester_eval.tracking.tags import (
    CAUSE,
    DESCRIPTION,
    FOLDER,
    IDENTITY,
    MEMBER_PREFIX,
    REUSED_AT,
    SWEEP,
    SWEEP_RECORD_PREFIX,
    member_filter,
)

_MAX_TAG = 5000
_MAX_PARAM = 6000


class Store:
    """One MLflow store, and the experiment in it to which new runs are logged."""

    def __init__(self, connection: Connection, experiment: str) -> None:
        self.connection, self.experiment = connection, experiment
        self.client, self.guard = connection.client, connection.guard
        self.uri, self.shown_uri = connection.uri, connection.shown_uri

    def holds(self, run_id: str) -> bool:
        """Return whether a run with that id was logged here."""
        with self.guard():
            try:
                self.client.get_run(run_id)
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
                return False
        return True

    def experiment_of(self, run_id: str) -> str:
        """Return the name of the experiment that holds a run."""
        with self.guard():
            return self.client.get_experiment(self.client.get_run(run_id).info.experiment_id).name

    @cached_property
    def _experiment_id(self) -> str:
        return self.connection.ensure_experiment(self.experiment)

    def record_sweep(self, sweep: SweepRecord) -> None:
        """Store a sweep's record as a tag of the experiment, and save its view for the UI.

        A record that is too long for a tag is shortened. The runs still hold the command.
        """
        versions = (sweep, replace(sweep, left_out=[]), replace(sweep, left_out=[], command=None, question=""))
        text = next(text for version in versions if len(text := json.dumps(asdict(version))) <= _MAX_TAG)
        with self.guard():
            self.client.set_experiment_tag(self._experiment_id, SWEEP_RECORD_PREFIX + sweep.id, text)
        with suppress(StoreError):
            # Which settings were swept shows only once the runs are there.
            has_rivals = sweep.ended and sweep.planned != 1
            runs = self.connection.search_runs([self._experiment_id], member_filter(sweep.id)) if has_rivals else []
            if has_rivals or not sweep.ended:
                wanted = views.sweep_view(sweep, runs) | views.all_runs_view(sweep, runs)
                self.prepare_for_ui(self._experiment_id, wanted, sweep)

    def prepare_for_ui(
        self, experiment_id: str, wanted_views: dict[str, str], shown: SweepRecord, emptied: Sequence[SweepRecord] = ()
    ) -> None:
        """Save views in an experiment, and give it a description if it has none.

        The views of the `emptied` sweeps are removed, and so are the oldest, but never that of the sweep `shown`.
        All of this is a convenience, so it is no error if the store refuses.
        """
        with suppress(StoreError), self.guard():
            present = self.client.get_experiment(experiment_id).tags
            wanted = wanted_views | {
                DESCRIPTION: present.get(DESCRIPTION, display.experiment_description(shown.question))
            }
            outdated = set(views.outdated_views(present | wanted)) - {views.view_tag(shown)}
            outdated |= set(map(views.view_tag, emptied))
            for tag, value in wanted.items():
                if present.get(tag) != value and tag not in outdated:
                    self.client.set_experiment_tag(experiment_id, tag, value)
            for tag in outdated & present.keys():
                self.client.delete_experiment_tag(experiment_id, tag)

    def start(self, record: Record, sweep: str) -> str:
        """Create a run with the record's settings and fingerprints, and return its id."""
        for run in self._with_identity(record.identity, "RUNNING"):
            # Most likely its process is dead. If not, that process sets the status again when it ends.
            self.abandon(
                run.info.run_id, "KILLED", "Its process stopped before the run ended. The same job was started again."
            )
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
        """Log a run's metrics and files. The status changes last, so a half-written run never counts as finished."""
        now, record = int(time.time() * 1000), result.record
        # The UI's Compare page opens on the metric that was logged first.
        names = sorted(result.metrics, key=lambda name: name != record.plan.goal.name)
        values = with_valid_keys({name: result.metrics[name] for name in names})
        metrics = [Metric(key, value, now, 0) for key, value in values.items() if math.isfinite(value)]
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
        """Mark a run FAILED or KILLED. If the store fails too, that is ignored, as the caller has an error to show."""
        tags = {CAUSE: printable(cause), DESCRIPTION: f"**{status.capitalize()}.** {markdown_text(printable(cause))}"}
        with suppress(StoreError), self.guard():
            self.client.log_batch(run_id, tags=[RunTag(key, text[:_MAX_TAG]) for key, text in tags.items()])
            self.client.set_terminated(run_id, status)
            if traceback:
                self.client.log_text(run_id, printable(traceback), "traceback.txt")

    def abandon_sweep(self, sweep: str, cause: str) -> None:
        """Mark as KILLED each run of a sweep that is still running."""
        with suppress(UserError):
            running = f"{member_filter(sweep)} AND attributes.status = 'RUNNING'"
            for run in self.connection.search_runs([self._experiment_id], running):
                self.abandon(run.info.run_id, "KILLED", cause)

    def reuse(self, identity: str, sweep: str) -> Result | None:
        """Add the latest finished run with this identity to the sweep, and return its result. None if there is none."""
        runs = self._with_identity(identity, "FINISHED")[:1]
        for result in self.results(runs):
            tags = _sweep_tags(sweep) | {REUSED_AT: str(int(time.time() * 1000))}
            if MEMBER_PREFIX + sweep not in runs[0].data.tags:  # A sweeper may try one config twice.
                description = display.with_reuse_note(runs[0].data.tags.get(DESCRIPTION, ""), sweep)
                tags |= {DESCRIPTION: description} if len(description) <= _MAX_TAG else {}
            with self.guard():
                self.client.log_batch(result.run_id, tags=[RunTag(*tag) for tag in tags.items()])
            return result
        return None

    def _with_identity(self, identity: str, status: str) -> list[Run]:
        condition = f"tags.{IDENTITY} = '{identity}' AND attributes.status = '{status}'"
        return self.connection.search_runs([self._experiment_id], condition)

    def results(self, runs: list[Run]) -> list[Result]:
        """Return the results of those runs. A run with a missing or damaged file is left out, with a notice."""
        results: list[Result] = []
        for run in runs:
            try:
                results.append(self._result(run))
            except FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError:
                notice(f"A file of the run {run.info.run_name} ({run.info.run_id}) is lost, so it does not count.")
            else:
                results[-1].run_id = run.info.run_id
        return results

    def _result(self, run: Run) -> Result:
        """Return the run's result.

        Raise FileNotFoundError if one of its files is missing or empty, wherever they are.
        """
        folder, sizes = self.connection.local_folder(run), self.connection.file_sizes(run)
        result = StoredResult(folder.joinpath if folder else partial(self.connection.download, run))
        if missing := [name for name in result.files() if not sizes.get(name)]:
            raise FileNotFoundError(missing[0])
        result.stored_in = folder
        return result


def _sweep_tags(sweep: str) -> dict[str, str]:
    """Return the tags that make a run a member of a sweep. It stays a member of any earlier sweep."""
    return {SWEEP: sweep, MEMBER_PREFIX + sweep: "yes"}


def _params(values: dict[str, Any]) -> list[Param]:
    return [Param(key, as_text(value)[:_MAX_PARAM]) for key, value in with_valid_keys(values).items()]


def _user() -> str:
    try:
        return getpass.getuser()
    except OSError, KeyError:  # A container's user may have no name.
        return "unknown"
