"""What is needed before MLflow is imported."""

import os

from jester_eval.common.errors import UserError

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


def set_mlflow_defaults() -> None:
    for name, value in _MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
