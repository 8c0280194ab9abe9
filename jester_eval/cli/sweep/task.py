"""What Hydra calls for each job, in this process or in a worker."""

import json
import math
import os
import traceback
from contextlib import chdir, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from jester_eval.cli.commands.evaluate import Evaluate
from jester_eval.cli.invocation import resolved
from jester_eval.cli.sweep.inputs import Inputs
from jester_eval.common.errors import UserError, describe
from jester_eval.common.progress import notice
from jester_eval.jobs import Job, run_job
from jester_eval.tracking import Tracking

if TYPE_CHECKING:
    from jester_eval.tracking.store import Store

OUTCOME_FILE = "outcome.json"
"""Launchers do not bring results back in any one way, so each job leaves this in its folder."""


@dataclass(frozen=True)
class Task:
    sweep_id: str
    command: str
    tracking: Tracking
    inputs: Inputs

    def __call__(self, config: DictConfig) -> float:
        """The RMSE, for a sweeper to minimise. A failure is infinity, since raising would hide the other jobs."""
        hydra = HydraConfig.get()
        folder, name = Path(hydra.runtime.output_dir), " ".join(hydra.overrides.task) or "the run"
        cause, rmse = None, math.inf
        try:
            with chdir(hydra.runtime.cwd) if hydra.job.chdir else nullcontext():
                settings = Evaluate.from_config(resolved(config))
                split = self.inputs.split(settings)
                job = Job(settings.data.config(), settings.split, split, settings.model, settings.plan, self.command)
                name = job.about["name"]
                store = self.store() if self.tracking.enabled else None
                result, reused = run_job(job, store, folder, self.sweep_id, settings.rerun)
            rmse = result.metrics["rmse"]
            notice(
                f"{name}: RMSE {rmse:.4f}" + (", already finished, so skipped (rerun=true runs it)" if reused else "")
            )
        except Exception as error:
            cause = describe(error)
            if not isinstance(error, UserError):
                cause += _keep_traceback(folder)
            notice(f"Error: {name} failed: {cause}")
        with suppress(OSError):  # The driver reports a job that left no outcome.
            (folder / OUTCOME_FILE).write_text(json.dumps({"sweep": self.sweep_id, "name": name, "cause": cause}))
        return rmse

    def store(self) -> "Store":
        return _open(self.sweep_id, self.tracking.uri, self.tracking.experiment)


@lru_cache(maxsize=1)
def _open(sweep_id: str, uri: str, experiment: str) -> "Store":
    return Tracking(uri=uri, experiment=experiment).open(create=True)


def _keep_traceback(folder: Path) -> str:
    if os.environ.get("HYDRA_FULL_ERROR") == "1":
        traceback.print_exc()
    with suppress(OSError):
        (folder / "error.txt").write_text(traceback.format_exc(), encoding="utf-8")
        return f" (details in {folder / 'error.txt'})"
    return ""
