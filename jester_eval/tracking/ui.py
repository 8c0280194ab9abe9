"""The MLflow UI: the address of a view of our runs, and a light server to show it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from jester_eval.common.errors import UserError
from jester_eval.tracking import uris

EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_START_SECONDS = 90


def runs_table_url(server: str, experiment_id: str, view: str) -> str:
    """Return the address of an experiment's table of runs, opened at one of its saved views."""
    query = f"workflowType=machine_learning&viewStateShareKey={view}"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"


@contextmanager
def serving(uri: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Run an MLflow server for that store on loopback. The block starts once it answers, and its end stops it."""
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
