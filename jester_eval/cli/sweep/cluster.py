"""What Hydra's Ray launcher leaves to us: getting data and code to the workers, and results back."""

import logging
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from jester_eval.cli.configs import resolved
from jester_eval.cli.sweep.planning import Sweep
from jester_eval.common.errors import UserError, describe
from jester_eval.provenance import stage_own_code
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Failure
from jester_eval.splits import SplitFile
from jester_eval.study.inputs import data_key, split_key
from jester_eval.study.study import Study
from jester_eval.tracking.uris import is_http


@contextmanager
def connected(sweep: Sweep, study: Study) -> Iterator[bool]:
    """Start or join Ray for the block, if it is the launcher. Yields True if its workers may be on other machines."""
    if sweep.is_multirun and sweep.config.hydra.launcher._target_.endswith(".RayLauncher"):
        with tempfile.TemporaryDirectory() as own_code:
            yield _connect(sweep, study, Path(own_code))
    else:
        yield False


def _connect(sweep: Sweep, study: Study, code_folder: Path) -> bool:
    """Start Ray or connect to its cluster, with the code that the workers need. Return whether they are remote."""
    launcher = sweep.config.hydra.launcher
    options = resolved(launcher.ray.init)
    remote = (options.get("address") or os.environ.get("RAY_ADDRESS") or "local") != "local"
    if remote and not (study.tracking.enabled and is_http(str(study.tracking.uri))):
        raise UserError(
            "A cluster's workers return results through an MLflow server. Set tracking.uri=http://HOST:5000."
        )
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    environment = options.get("runtime_env") or {}
    own_parts = [part for spec in sweep.specs for part in (spec.model, *spec.extra_metrics)]
    if own_code := [str(root) for root in stage_own_code(own_parts, code_folder)]:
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
    # Ray's object store holds one copy of each data set and split file, however many jobs read it.
    inputs = study.inputs
    for spec in sweep.specs:
        wanted = {data_key(spec): inputs.ratings}
        wanted |= {split_key(spec): inputs.split} if isinstance(spec.split, SplitFile) else {}  # type: ignore[dict-item]
        for key in wanted.keys() - inputs.provided.keys():
            inputs.provided[key] = partial(_fetch, ray.put(wanted[key](spec)))
    return remote


def disconnect() -> None:
    """Leave Ray, which then ends the jobs that this process started."""
    if "ray" in sys.modules:
        sys.modules["ray"].shutdown()


def collect(study: Study, folder: Path) -> tuple[list[Result], list[Failure]]:
    """Fetch the sweep's results and failures from the tracking server, and copy the results into `folder`."""
    from jester_eval.tracking.history import History

    selection = History(study.store(), study.tracking.experiment).select(study.sweep.id)
    for number, result in enumerate(reversed(selection.results)):
        result.save(folder / str(number))
    return selection.results, selection.failures


def _fetch(reference: object) -> object:
    import ray

    return ray.get(reference)
