"""Logging a Recommender as an MLflow model, and registering it."""

import re
import tempfile
import warnings
from importlib.metadata import requires, version

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from jester_eval.evaluation.intervals import LEVELS
from jester_eval.provenance import PACKAGE, outside_roots
from jester_eval.recommending import saving
from jester_eval.recommending.recommender import Recommender
from jester_eval.tracking import serving
from jester_eval.tracking.store import Store

_NUMBERS = ["prediction", *(f"{side}_{level}" for level in LEVELS for side in ("low", "high"))]
_SIGNATURE = ModelSignature(
    Schema([ColSpec("string", "user"), ColSpec("string", "item"), ColSpec("double", "rating", required=False)]),
    Schema([*(ColSpec("double", name) for name in _NUMBERS), ColSpec("boolean", "fallback")]),
)


def register(store: Store, run_id: str, recommender: Recommender, name: str) -> str:
    """Returns the new version's URI. The model carries this package's code, which no index can supply."""
    with store.guard(), tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*input example")  # It would copy users' ratings to one more place.
        saving.save(recommender, f"{folder}/recommender")
        mlflow.set_tracking_uri(store.uri)
        mlflow.set_registry_uri(store.uri)
        # Resuming the run itself would mark it RUNNING, and a crash would then unfinish it.
        mlflow.set_experiment(experiment_id=store.client.get_run(run_id).info.experiment_id)
        logged = mlflow.models.Model.log(
            artifact_path=None,
            name="recommender",
            flavor=mlflow.pyfunc,
            run_id=run_id,
            loader_module=serving.__name__,
            data_path=f"{folder}/recommender",
            code_paths=[str(path) for path in (PACKAGE, *outside_roots(recommender.predictor.model))],
            signature=_SIGNATURE,
            pip_requirements=_requirements(),
        )
        return f"models:/{name}/{mlflow.register_model(logged.model_uri, name).version}"


def _requirements() -> list[str]:
    names = [re.split(r"[^\w-]", line)[0] for line in requires("jester-eval") or [] if "extra" not in line]
    return [f"{name}=={version(name)}" for name in names]
