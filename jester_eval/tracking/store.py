"""Writing runs to MLflow and finding them again."""

import getpass
import json
import math
import time
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.common.settings import TARGET, flatten
from jester_eval.runs.result import Result, StoredResult
from jester_eval.tracking.connection import Connection, StoreError
from jester_eval.tracking.marks import IDENTITY

SWEEP = "sweep"
"""The tag that names the latest sweep to which a run belongs. The UI groups by it."""
CAUSE = "cause"
REUSED_AT = "reused_at"


class Store:
    def __init__(self, connection: Connection, experiment: str) -> None:
        self.connection, self.experiment = connection, experiment
        self.client, self.guard = connection.client, connection.guard
        self.uri, self.shown_uri = connection.uri, connection.shown_uri

    def ensure_experiment(self) -> str:
        """The id of the experiment that new runs go to. It is created if need be."""
        return self._experiment_id

    def beside(self, run_id: str) -> "Store":
        """This store, with new runs going to that run's experiment."""
        with self.guard():
            experiment = self.client.get_experiment(self.client.get_run(run_id).info.experiment_id)
        return Store(self.connection, experiment.name)

    def latest_experiment(self, name: str | None) -> Any:
        """The one of that name, or else the one with the newest run."""
        newest = self.connection.search_runs(self.connection.experiment_ids(name), f"tags.{IDENTITY} LIKE '%'", limit=1)
        if not newest:
            raise UserError(f"{self.shown_uri} has no runs to show. Run 'jester-eval experiment=compare'.")
        with self.guard():
            return self.client.get_experiment(newest[0].info.experiment_id)

    @cached_property
    def _experiment_id(self) -> str:
        return self.connection.ensure_experiment(self.experiment)

    def start(self, about: dict[str, Any], sweep: str | None) -> str:
        config = flatten(about["config"])
        params = [Param(key, _text(value)) for key, value in config.items() if not key.endswith(TARGET)]
        tags = {
            IDENTITY: about["identity"],
            "mlflow.user": _user(),
            "mlflow.source.type": "LOCAL",
            **flatten({"fingerprint": about["fingerprints"], "version": about["versions"]}),
            **_sweep_tags(sweep),
        }
        data = Dataset(
            config["data.name"], about["fingerprints"]["data"], "code", "{}", None, json.dumps(about["data"])
        )
        run_id = self.connection.create_run(self._experiment_id, about["name"], tags)
        with self.guard():
            self.client.log_batch(run_id, params=params)
            try:
                self.client.log_inputs(run_id, [DatasetInput(data)])
            except MlflowException:  # Two runs that bring a new data set at once both insert it, and one fails.
                self.client.log_inputs(run_id, [DatasetInput(data)])
        return run_id

    def finish(self, run_id: str, result: Result, folder: Path) -> None:
        """The status changes last, so a half-written run never counts as finished."""
        now = int(time.time() * 1000)
        metrics = [Metric(key, value, now, 0) for key, value in result.metrics.items() if math.isfinite(value)]
        chosen = [fold for fold in result.about["chosen"] if fold]
        tuned = [Param(f"tuned.{key}", _text([fold[key] for fold in chosen])) for key in (chosen[0] if chosen else ())]
        with self.guard():
            self.client.log_batch(run_id, metrics, tuned)
            for name in result.files():
                self.client.log_artifact(run_id, str(folder / name))
            self.client.set_terminated(run_id, "FINISHED")

    def abandon(self, run_id: str, status: str, cause: str) -> None:
        """Mark a run FAILED or KILLED, if the store still answers. The caller has a better error to show."""
        with suppress(StoreError), self.guard():
            self.client.set_tag(run_id, CAUSE, cause[:5000])
            self.client.set_terminated(run_id, status)

    def abandon_sweep(self, sweep: str, cause: str) -> None:
        with suppress(UserError):
            for run in self.runs(self.experiment, sweep, "RUNNING"):
                self.abandon(run.info.run_id, "KILLED", cause)

    def failures(self, sweep: str) -> list[tuple[str, str]]:
        """The name and cause of each job of the sweep that has no finished run."""
        runs = self.runs(self.experiment, sweep)
        finished = {run.data.tags[IDENTITY] for run in runs if run.info.status == "FINISHED"}
        unfinished = {run.data.tags[IDENTITY]: run for run in reversed(runs) if run.data.tags[IDENTITY] not in finished}
        return [(run.info.run_name, run.data.tags.get(CAUSE, "It did not end.")) for run in unfinished.values()]

    def join(self, run_id: str, sweep: str | None) -> None:
        tags = _sweep_tags(sweep) | {REUSED_AT: str(int(time.time() * 1000))}
        with self.guard():
            self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()])

    def with_identity(self, identity: str) -> list[Run]:
        return self.connection.search_runs([self._experiment_id], f"tags.{IDENTITY} = '{identity}'")

    def runs(self, experiment: str | None = None, sweep: str | None = None, status: str | None = None) -> list[Run]:
        """Our runs, the last made or reused first. `sweep` may be "latest"."""
        experiments = self.connection.experiment_ids(experiment)
        if sweep == "latest":
            swept = self.connection.search_runs(
                experiments, f"tags.{SWEEP} LIKE '%'", limit=1, order=f"tags.{SWEEP} DESC"
            )
            sweep = swept[0].data.tags[SWEEP] if swept else None
        if sweep and not sweep.replace("-", "").replace("_", "").isalnum():
            raise UserError(f"{sweep!r} is no sweep's id. Use sweep=latest, or the id that the sweep printed.")
        conditions = [f"tags.`{_member_tag(sweep)}` = 'yes'" if sweep else f"tags.{IDENTITY} LIKE '%'"]
        conditions += [f"attributes.status = '{status}'"] if status else []
        runs = self.connection.search_runs(experiments, " AND ".join(conditions))
        return sorted(runs, key=lambda run: -int(run.data.tags.get(REUSED_AT, run.info.start_time)))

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
        return result


def _member_tag(sweep: str) -> str:
    return f"in_sweep.{sweep}"


def _sweep_tags(sweep: str | None) -> dict[str, str]:
    """A run that a later sweep reuses belongs to both."""
    return {SWEEP: sweep, _member_tag(sweep): "yes"} if sweep else {}


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value))[:6000]


def _user() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user may have no name.
        return "unknown"
