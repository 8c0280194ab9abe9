"""Importing MLflow with our defaults, and the error that a failed store raises."""

import os
import shlex
from importlib import import_module

from jester_eval.common.errors import UserError, describe

_MLFLOW_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # It logs tracebacks for errors that we report in one line.
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


class StoreError(UserError):
    """The store failed, as opposed to the work that was to be logged."""


def older_store_error(uri: str) -> StoreError:
    """Return the error for a store in an older MLflow's layout.

    We leave the upgrade to the user, as it cannot be undone.
    """
    return StoreError(
        f"The tracking store {uri} was made by an older MLflow. Use another, such as tracking.uri=new.db. Or, if the "
        f"older MLflow need not open it again, back it up and run: mlflow db upgrade {shlex.quote(uri)}"
    )


def import_mlflow() -> None:
    """Import MLflow, with our defaults for the variables that the user has not set. Raises StoreError if it fails."""
    for name, value in _MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    try:
        import_module("mlflow")
        import_module("mlflow.store.tracking.sqlalchemy_store")
    except Exception as error:
        raise StoreError(
            f"MLflow cannot be imported ({describe(error)}). Install or upgrade the library that this names, "
            "as 'pip check' suggests, or run without a store: tracking=off."
        ) from error
