"""The MLflow UI: a view of the runs table that suits our runs, and a light server to show it."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from jester_eval.common.errors import UserError
from jester_eval.tracking import uris

_VIEW = "leaderboard"
_METRICS = ("rmse", "rmse_ci_low", "rmse_ci_high", "mae")
_VIEW_STATE = {
    "orderByKey": "metrics.`rmse`",
    "orderByAsc": True,
    "groupBy": {"aggregateFunction": "min", "groupByKeys": [{"mode": "tag", "groupByData": "sweep"}]},
    "useGroupedValuesInCharts": False,
    "selectedColumns": [*(f"metrics.`{key}`" for key in _METRICS), "params.`data.name`", "params.`split.name`"],
}
EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    f"mlflow.sharedViewState.{_VIEW}": json.dumps(_VIEW_STATE),
}
_START_SECONDS = 90


def runs_table_url(server: str, experiment: Any) -> str:
    view = f"&viewStateShareKey={_VIEW}" if EXPERIMENT_TAGS.keys() <= experiment.tags.keys() else ""
    return f"{server.rstrip('/')}/#/experiments/{experiment.experiment_id}/runs?workflowType=machine_learning{view}"


@contextmanager
def serving(uri: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """A server for that store on loopback, from when it answers until the block ends."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"Cannot use port {port} ({os.strerror(error.errno or 0)}). Choose another with port=N."
        ) from None
    # The URI may hold a password, so it stays off the command line, which other users can read.
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    server = subprocess.Popen(
        [sys.executable, "-m", "mlflow", "server", *options],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        _await_answer(server, f"http://127.0.0.1:{port}")
        yield server
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(server.pid).children(recursive=True):
                child.terminate()
        server.terminate()
        server.wait()


def _await_answer(server: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(UserError):
            return uris.require_reachable(url)
        time.sleep(0.2)
    raise UserError("The MLflow server did not start. Run 'mlflow server --backend-store-uri URI' to see why.")
