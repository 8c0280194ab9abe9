"""Logging a Recommender as an MLflow model, and registering it."""

import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path

import mlflow
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from jester_eval.evaluation.intervals import LEVELS
from jester_eval.provenance import stage_all_code
from jester_eval.recommending import saving
from jester_eval.recommending.recommender import Recommender
from jester_eval.tracking import isolation, uris
from jester_eval.tracking.connection import Connection, environment
from jester_eval.tracking.serving import ALL_ITEMS
from jester_eval.tracking.store import Store
from jester_eval.tracking.tags import MODEL_VERSIONS

_LOADER = "jester_eval_loader"
_NUMBERS = ["prediction", *(f"{side}_{level}" for level in LEVELS for side in ("low", "high"))]
_INPUTS = {"user": "string", "item": "string", "rating": AnyType(), "exclude": AnyType()}
_LIST_OUTPUTS = {"user": "string", "rank": "long", "item": "string", "similar_item": "string", "score": "double"}
_LIST_OUTPUTS |= {"because": "string", "skipped": "string"}
_RATING_OUTPUTS = dict.fromkeys(_NUMBERS, "double") | {"fallback": "boolean"}
_PARAMETERS = [
    ParamSpec("n", "long", 0),
    ParamSpec("only", "string", [ALL_ITEMS], (-1,)),
    ParamSpec("exclude", "string", [], (-1,)),
    ParamSpec("explain", "boolean", False),
    ParamSpec("similar", "boolean", False),
]


def register(store: Store, run_id: str, recommender: Recommender, name: str, description: str | None = None) -> str:
    """Log a fitted model with a run, register it under `name`, and return the new version's URI.

    The registry is MLFLOW_REGISTRY_URI if that is set, or else the store that holds the run.
    """
    registry = _registry(store.connection)
    logged = _log(store.connection, run_id, recommender)
    with registry.guard():
        try:
            registry.client.create_registered_model(name)
        except MlflowException as error:
            if "ALREADY_EXISTS" not in error.error_code:
                raise
        version = registry.client.create_model_version(
            name, logged.artifact_location, run_id, description=description, model_id=logged.model_id
        )
    with store.guard():
        versions = json.dumps([{"name": name, "version": str(version.version)}])
        store.client.set_logged_model_tags(logged.model_id, {MODEL_VERSIONS: versions})
    return f"models:/{name}/{version.version}"


def _registry(tracking: Connection) -> Connection:
    uri = os.environ.get("MLFLOW_REGISTRY_URI")
    if not uri or uri == tracking.uri:
        return tracking
    uris.require_reachable(uri)
    database = uris.sqlite_path(uri)
    return Connection(uris.sqlite_uri(database.expanduser().resolve()) if database else uri)


def _log(connection: Connection, run_id: str, recommender: Recommender) -> LoggedModel:
    """Log the model with the run. Unlike `mlflow.log_model`, the client leaves MLflow's global settings alone."""
    client = connection.client
    with tempfile.TemporaryDirectory() as scratch:
        folder = _build(recommender, run_id, Path(scratch))
        with connection.guard():
            logged = client.create_logged_model(client.get_run(run_id).info.experiment_id, "recommender", run_id)
            connection.make_writable(logged.artifact_location)
            client.log_model_artifacts(logged.model_id, str(folder))
            client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
            return client.finalize_logged_model(logged.model_id, "READY")


def _build(recommender: Recommender, run_id: str, scratch: Path) -> Path:
    """Write the model as a folder in MLflow's format, with its code and the code of this package that it needs."""
    contents = scratch / "contents"
    saving.save(recommender, contents / isolation.RECOMMENDER)
    requirements = stage_all_code(recommender.predictor.model, isolation.SERVING, contents / isolation.CODE)
    loader = shutil.copyfile(isolation.__file__, scratch / f"{_LOADER}.py")
    # In a uv project, MLflow would copy in the working folder's pyproject.toml and lock file.
    with environment({"MLFLOW_UV_AUTO_DETECT": "false"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # It would copy users' ratings to one more place.
        mlflow.pyfunc.save_model(
            str(scratch / "model"),
            loader_module=_LOADER,
            data_path=str(contents),
            code_paths=[str(loader)],
            signature=_signature(recommender),
            pip_requirements=requirements,
            mlflow_model=Model(run_id=run_id),
        )
    return scratch / "model"


def _signature(recommender: Recommender) -> ModelSignature:
    """Describe every column of any request and any answer. All are optional, since the parameters decide among them."""
    outputs = (_RATING_OUTPUTS if recommender.predictor.gives_ratings else {}) | _LIST_OUTPUTS
    inputs_and_outputs = (
        Schema([ColSpec(kind, name, required=False) for name, kind in columns.items()])
        for columns in (_INPUTS, outputs)
    )
    return ModelSignature(*inputs_and_outputs, ParamSchema(_PARAMETERS))
