"""What Hydra's Ray launcher leaves to us: getting data and code to the workers, and results back."""

import logging
import os
import signal
import sys
from functools import partial
from pathlib import Path

from jester_eval.cli.invocation import resolved
from jester_eval.cli.sweep.inputs import data_key, split_key
from jester_eval.cli.sweep.planning import Sweep
from jester_eval.cli.sweep.task import Task
from jester_eval.common.errors import UserError, describe
from jester_eval.provenance import outside_roots
from jester_eval.runs.result import Result
from jester_eval.splits import SplitFile
from jester_eval.tracking.uris import is_http


def connect(sweep: Sweep, task: Task) -> bool:
    """Start or join Ray if it is the launcher. True if its workers may share no folder with this process."""
    launcher = sweep.config.hydra.launcher
    if not (sweep.is_multirun and launcher._target_.endswith(".RayLauncher")):
        return False
    options = resolved(launcher.ray.init)
    remote = (options.get("address") or os.environ.get("RAY_ADDRESS") or "local") != "local"
    if remote and not (task.tracking.enabled and is_http(str(task.tracking.uri))):
        raise UserError(
            "A cluster's workers return results through an MLflow server. Set tracking.uri=http://HOST:5000."
        )
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    environment = options.get("runtime_env") or {}
    if own_code := sorted({str(root) for job in sweep.jobs for root in outside_roots(job.model)}):
        environment["py_modules"] = [*environment.get("py_modules", []), *own_code]
    defaults = {"logging_level": logging.ERROR} | ({} if remote else {"address": "local", "include_dashboard": False})
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(**defaults | {k: v for k, v in options.items() if v is not None} | {"runtime_env": environment})
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(
            f"Cannot join Ray ({describe(error)}). Check RAY_ADDRESS, and RAY_AUTH_TOKEN if it needs one."
        ) from None
    signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler prints a stack dump.
    # The object store holds one copy of each, however many jobs read it.
    for job in sweep.jobs:
        wanted = {data_key(job): task.inputs.ratings}
        wanted |= {split_key(job): task.inputs.split} if isinstance(job.split, SplitFile) else {}  # type: ignore[dict-item]
        for key in wanted.keys() - task.inputs.shipped.keys():
            task.inputs.shipped[key] = partial(_fetch, ray.put(wanted[key](job)))
    return remote


def disconnect() -> None:
    """Ray ends the jobs of a driver that leaves."""
    if "ray" in sys.modules:
        sys.modules["ray"].shutdown()


def collect(task: Task, folder: Path) -> tuple[list[Result], list[tuple[str, str]]]:
    """The sweep's results from the tracking server, copied into the driver's folder, and its failures."""
    store = task.store()
    results = store.results(store.runs(sweep=task.sweep_id, status="FINISHED"))
    for number, result in enumerate(reversed(results)):
        result.save(folder / str(number))
    return results, store.failures(task.sweep_id)


def _fetch(reference: object) -> object:
    import ray

    return ray.get(reference)
