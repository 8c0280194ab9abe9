"""The connection to an MLflow store: its login, its errors, its experiments, and where its files are."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from jester_eval.common.errors import UserError, describe, suggest
from jester_eval.tracking import sqlite, uris
from jester_eval.tracking.base import StoreError, older_store_error
from jester_eval.tracking.tags import IDENTITY, SOURCE, SOURCE_TAG
from jester_eval.tracking.ui import EXPERIMENT_TAGS

MAX_RUN_NAME = 250
_PAGE_SIZE = 1000
_MAX_CAUSE = 300
_LOGIN_VARIABLES = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
_OLD_SCHEMA = "out-of-date database schema"
_HOST_REFUSED = "Invalid Host header"


class Connection:
    """A connection to one MLflow store. Use its `client` only inside `guard()`, which supplies the login."""

    def __init__(self, uri: str) -> None:
        self.shown_uri, self._secret_uri = uris.redact(uri), uri
        self.database = uris.sqlite_path(uri)
        # Inside the URI, the login would be echoed in MLflow's messages.
        self.uri, self._login = uris.split_login(uri) if uris.is_http(uri) else (uri, None)
        with self.guard():
            if self.database:
                sqlite.make_ready(self.database)
            self.client = MlflowClient(self.uri, self.uri)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Log in for the block, and turn any error of MLflow, the database or the disk into a StoreError."""
        try:
            with environment(dict(zip(_LOGIN_VARIABLES, self._login or (), strict=False))):
                yield
        except UserError:
            raise
        except Exception as error:
            if _HOST_REFUSED in str(error):
                raise StoreError(
                    f"The tracking server {self.shown_uri} does not answer to that host name. "
                    f"Start it with --allowed-hosts {uris.host(self.uri)}, or use a name that it allows."
                ) from None
            if _OLD_SCHEMA in str(error):
                raise older_store_error(self.shown_uri) from None
            cause = uris.scrub(describe(error), self._secret_uri)[:_MAX_CAUSE]
            raise StoreError(f"The tracking store {self.shown_uri} failed ({cause}). Mend it and run again.") from None

    def ensure_experiment(self, name: str) -> str:
        """Return the id of the experiment of that name, and create it if there is none."""
        with self.guard():
            found = self.client.get_experiment_by_name(name)
            if found is None:
                location = self.database and sqlite.experiment_location(self.database, name)
                try:
                    return self.client.create_experiment(name, location, EXPERIMENT_TAGS)
                except MlflowException:
                    if (found := self.client.get_experiment_by_name(name)) is None:
                        raise  # Otherwise another process was quicker.
        return self._active(found).experiment_id

    def experiment_ids(self, name: str | None) -> list[str]:
        """Return the id of the experiment of that name or, with no name, of every active one."""
        with self.guard():
            if name and (found := self.client.get_experiment_by_name(name)):
                return [self._active(found).experiment_id]
        active = self._all_pages(self.client.search_experiments)
        if name:
            raise UserError(f"There is no experiment '{name}'. {suggest(name, [each.name for each in active])}")
        return [experiment.experiment_id for experiment in active]

    def create_run(self, experiment_id: str, name: str, tags: dict[str, str]) -> str:
        """Create a run that is marked as ours, and return its id."""
        name = name if len(name) <= MAX_RUN_NAME else f"{name[: MAX_RUN_NAME - 1]}…"
        with self.guard():
            run = self.client.create_run(experiment_id, tags=tags | {SOURCE_TAG: SOURCE}, run_name=name)
            self.make_writable(run.info.artifact_uri)
        return run.info.run_id

    def make_writable(self, location: str) -> None:
        """Point an artifact location at a local folder if only a server could resolve it.

        An experiment that was made in the UI hands out such locations.
        """
        if self.database:
            sqlite.bypass_server(self.database, location)

    def search_runs(
        self, experiments: list[str], condition: str, order: str | None = None, limit: int = 0
    ) -> list[Run]:
        """Return our runs that meet a condition in MLflow's search syntax. Other tools' runs are left out."""
        if not experiments:
            return []
        ours = " AND ".join(filter(None, [condition, f"tags.{IDENTITY} LIKE '%'"]))
        search = partial(self.client.search_runs, experiments, ours, order_by=[order] if order else None)
        if not limit:
            return self._all_pages(search)
        with self.guard():
            return list(search(max_results=limit))

    def local_folder(self, run: Run) -> Path | None:
        """Return the folder that holds the run's files, or None if they must be downloaded."""
        return sqlite.local_path(self.database, run.info.artifact_uri)

    def file_sizes(self, run: Run) -> dict[str, int]:
        """Return the size of each file that the run has, by its name."""
        if folder := self.local_folder(run):
            return {path.name: path.stat().st_size for path in folder.glob("*") if path.is_file()}
        with self.guard():
            files = self._artifacts(run).list_artifacts()
        return {file.path: file.file_size for file in files if not file.is_dir}

    def download(self, run: Run, name: str) -> Path:
        """Download one of the run's files, or raise FileNotFoundError. The copy lasts as long as this connection."""
        folder = Path(self._downloads.name) / run.info.run_id
        if not (folder / name).exists():
            folder.mkdir(exist_ok=True)
            try:
                with self.guard():
                    self._artifacts(run).download_artifacts(name, str(folder))
            except StoreError:
                (folder / name).unlink(missing_ok=True)
                if name in self.file_sizes(run):
                    raise
                raise FileNotFoundError(name) from None
        return folder / name

    def _artifacts(self, run: Run) -> Any:
        return get_artifact_repository(run.info.artifact_uri, tracking_uri=self.uri)

    @cached_property
    def _downloads(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="jester-eval-")

    def _active(self, experiment: Experiment) -> Experiment:
        if experiment.lifecycle_stage == "deleted":
            raise UserError(
                f"The experiment '{experiment.name}' is deleted. Choose another with tracking.experiment=NAME, or run "
                f"'MLFLOW_TRACKING_URI={self.shown_uri} mlflow experiments restore -x {experiment.experiment_id}'."
            )
        return experiment

    def _all_pages(self, search: Callable[..., Any]) -> list[Any]:
        with self.guard():
            pages = [search(max_results=_PAGE_SIZE)]
            while pages[-1].token:
                pages.append(search(max_results=_PAGE_SIZE, page_token=pages[-1].token))
        return [entry for page in pages for entry in page]


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    """Set environment variables for the block. MLflow takes some settings, such as a login, in no other way."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)
