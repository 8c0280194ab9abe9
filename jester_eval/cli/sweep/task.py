"""What Hydra calls for each job, in this process or in a worker."""

import json
import math
import os
import traceback
from contextlib import chdir, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from jester_eval.cli.configs import resolved
from jester_eval.cli.sweep.planning import JobSettings
from jester_eval.common.catalog import UserFolders
from jester_eval.common.errors import describe, has_remedy
from jester_eval.common.progress import notice
from jester_eval.study.study import Study

OUTCOME_FILE = "outcome.json"
"""Launchers do not bring results back in any one way, so each job leaves this in its folder."""


@dataclass(frozen=True)
class Task:
    """The function that Hydra calls for each job. A launcher may pickle it and send it to a worker."""

    study: Study
    user_folders: UserFolders
    """Carried along, so that a worker finds the user's classes and configs."""
    maximises: bool = False

    def __call__(self, config: DictConfig) -> float:
        """Run one job, and return its metric for a sweeper.

        A job that fails returns the worst value, since an exception would hide the other jobs' results.
        """
        hydra = HydraConfig.get()
        folder, name = Path(hydra.runtime.output_dir), " ".join(hydra.overrides.task) or "the run"
        cause, folds, loss = None, None, math.inf
        try:
            with chdir(hydra.runtime.cwd) if hydra.job.chdir else nullcontext():
                settings = JobSettings.from_values(resolved(config))
                job = self.study.job(settings.spec)
                name, folds = job.record.name, job.record.folds
                result, reused = self.study.run(job, folder, settings.rerun)
            loss = job.plan.goal.loss(result.metrics[job.plan.goal.name])
            remark = ", already finished, so skipped (rerun=true runs it)" if reused else ""
            notice(f"{name}: {result.headline}{remark}")
        except Exception as error:
            cause = describe(error)
            if not has_remedy(error):
                cause += _keep_traceback(folder)
            notice(f"Error: {name} failed: {cause}")
        with suppress(OSError):  # The driver reports a job that left no outcome.
            outcome = {"sweep": self.study.sweep.id, "name": name, "cause": cause, "folds": folds}
            (folder / OUTCOME_FILE).write_text(json.dumps(outcome))
        return -loss if self.maximises else loss


def _keep_traceback(folder: Path) -> str:
    """Write the current exception's traceback into the job's folder, and return the words that point to it."""
    if os.environ.get("HYDRA_FULL_ERROR") == "1":
        traceback.print_exc()
    with suppress(OSError):
        (folder / "error.txt").write_text(traceback.format_exc(), encoding="utf-8", errors="backslashreplace")
        return f" (details in {folder / 'error.txt'})"
    return ""
