"""The settings of the `tracking` group: which MLflow store and experiment to use."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, cast

from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings
from jester_eval.tracking import background, uris
from jester_eval.tracking.base import import_mlflow

if TYPE_CHECKING:
    from jester_eval.tracking.store import Store


class Tracking(Settings):
    """Where runs are logged. `open` connects to that store."""

    group: ClassVar[str] = "tracking"

    name: str = ""
    enabled: bool = True
    uri: str | None = None
    """Null takes MLFLOW_TRACKING_URI, or else mlflow.db in the working folder."""
    experiment: str | None = None
    """Null takes MLFLOW_EXPERIMENT_NAME, or else the study's name, or else jester-eval."""

    def resolved(self, study: str | None = None) -> Tracking:
        """Return a copy with an absolute URI and an experiment's name, so that a worker anywhere finds the same
        store.
        """
        uri = self.uri or os.environ.get("MLFLOW_TRACKING_URI") or "mlflow.db"
        if "://" not in uri and uri.endswith((".db", ".sqlite", ".sqlite3")):
            uri = uris.sqlite_uri(Path(uri))
        if path := uris.sqlite_path(uri):
            uri = uris.sqlite_uri(path.expanduser().resolve())
        elif self.enabled and (uri.startswith("file:") or not ("://" in uri or uri == "databricks")):
            raise UserError(
                f"{uris.redact(uri)} is no tracking store. "
                "Use a file such as tracking.uri=sqlite:///runs.db, or a server such as http://HOST:5000."
            )
        experiment = self.experiment or os.environ.get("MLFLOW_EXPERIMENT_NAME") or study or "jester-eval"
        return self.replace(uri=uri, experiment=experiment)

    def open_for_logging(self) -> Store:
        """Open the store, and create it if need be. A local one is run by the background process, if there is one."""
        if background.is_started() and uris.sqlite_path(str(self.resolved().uri)):
            return cast("Store", background.BackgroundStore(partial(self.resolved().open, create=True)))
        return self.open(create=True)

    def open(self, create: bool = False) -> Store:
        """Connect to the store. A local one that does not exist is an error, unless `create` is set."""
        if not self.enabled:
            raise UserError("This command reads runs from MLflow. Leave out tracking=off.")
        tracking = self.resolved()
        uri = str(tracking.uri)
        path = uris.sqlite_path(uri)
        if path and not create and not path.exists():
            raise UserError(f"There are no runs at {path}. Run 'jester-eval experiment=compare', or set tracking.uri.")
        uris.require_reachable(uri)
        import_mlflow()
        from jester_eval.tracking.connection import Connection
        from jester_eval.tracking.store import Store

        return Store(Connection(uri), str(tracking.experiment))
