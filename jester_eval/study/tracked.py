"""Taking a job through the store: reuse a finished run or compute one, save it, log it."""

from __future__ import annotations

import shutil
import tempfile
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from jester_eval.common.errors import UserError, describe
from jester_eval.common.progress import notice
from jester_eval.runs.result import RECORD_FILE, Result, StoredResult
from jester_eval.study.job import Job
from jester_eval.tracking.base import StoreError

if TYPE_CHECKING:
    from jester_eval.tracking.store import Store

UNLOGGED = Path("outputs/unlogged")
"""Results wait here, by identity, when they could not be logged."""


def run_logged(job: Job, store: Store, sweep: str, folder: Path | None, rerun: bool) -> tuple[Result, bool]:
    """Reuse a finished run of the job, or compute and log a new one. Return the result, and whether it was reused."""
    try:
        if not rerun and (reused := store.reuse(job.record.identity, sweep)):
            if folder:
                reused.save(folder)
            return reused, True
        run_id = store.start(job.record, sweep)
    except StoreError as error:
        raise _keep_unlogged(job, _compute_once(job, rerun), error, rerun) from None
    try:
        result = _compute_once(job, rerun)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                result.save(folder or Path(scratch))
                store.finish(run_id, result.head(), folder or Path(scratch))
        except (StoreError, OSError) as error:
            raise _keep_unlogged(job, result, error, rerun) from None
    except BaseException as error:
        if isinstance(error, Exception):
            store.abandon(run_id, "FAILED", describe(error), traceback.format_exc())
        else:
            store.abandon(run_id, "KILLED", describe(error))
        raise
    result.run_id = run_id
    shutil.rmtree(UNLOGGED / job.record.identity, ignore_errors=True)
    return result, False


def _compute_once(job: Job, rerun: bool) -> Result:
    """Compute the job, unless an earlier try kept its result because the store was down."""
    kept = UNLOGGED / job.record.identity
    if rerun or not (kept / RECORD_FILE).exists():
        return job.compute()
    notice(f"{job.record.name}: using the result kept in {kept}, with no refit.")
    return StoredResult(kept.joinpath).in_memory()


def _keep_unlogged(job: Job, result: Result, error: Exception, rerun: bool) -> UserError:
    """Keep on disk a result that could not be logged, and return the error that tells the user where it is."""
    kept = UNLOGGED / job.record.identity
    try:
        result.save(kept)
    except OSError as second:
        return UserError(f"{describe(error)} The result could not be kept in {kept} either ({second.strerror}).")
    will_be_logged = job.is_reusable and not rerun
    promise = "; once the store works, the same command will log it with no refit" if will_be_logged else ""
    return UserError(f"{describe(error)} The result is kept in {kept}{promise}.")
