"""One job from start to end: reuse it or compute it, save it, log it. The CLI and the API both come here."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jester_eval.common import catalog
from jester_eval.common.errors import UserError, describe
from jester_eval.common.progress import notice
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.models import Model
from jester_eval.provenance import code_digest, versions
from jester_eval.runs.result import ABOUT_FILE, FreshResult, Result, StoredResult, require_own_folder
from jester_eval.splits import Scheme, Split

if TYPE_CHECKING:
    from jester_eval.tracking.store import Store

UNLOGGED = Path("outputs/unlogged")
"""Results wait here, by identity, when they could not be logged."""


@dataclass(frozen=True)
class Job:
    data: dict[str, Any]
    """The config of the data source."""
    scheme: Scheme
    split: Split
    model: Model
    plan: Plan
    command: str | None = None

    @cached_property
    def about(self) -> dict[str, Any]:
        """Everything that is known before the work."""
        ratings, grid = self.split.ratings, self.plan.grid(self.model)
        groups = {"data": self.data, "split": self.scheme.config(), "model": self.model.config()}
        config = groups | self.plan.values() | {"tune": grid}
        fingerprints = {
            "data": ratings.fingerprint,
            "texts": _digest(ratings.texts),
            "split": self.split.fingerprint,
            "code": code_digest(self.model),
        }
        changed = catalog.changes(self.model)
        if changed.get("seed") == self.plan.seed:
            del changed["seed"]
        label = " ".join([self.model.label, *_pairs(changed, skip=grid), *(["tuned"] if grid else [])])
        context = catalog.changes(self.scheme) | ({"seed": self.plan.seed} if self.plan.seed else {})
        return {
            "name": " ".join([label, *_pairs(context, skip={"path", "items"})]),
            "label": label,
            "identity": _digest([config, fingerprints]),
            "config": config,
            "fingerprints": fingerprints,
            "versions": versions(),
            "command": self.command,
            "data": {
                "users": ratings.n_users,
                "items": ratings.n_items,
                "ratings": len(ratings),
                "scale": ratings.scale,
            },
            "protocol": self.scheme.describe(),
        }

    def compute(self) -> Result:
        scores = cross_validate(self.model, self.scheme, self.split, self.plan)
        pictures = {}
        if scores.pictures:
            from jester_eval.report.pictures import draw_all

            pictures = draw_all(scores.pictures)
        return FreshResult(self.about | {"chosen": scores.chosen}, scores.metrics, scores.tables, pictures)


def run_job(
    job: Job, store: "Store | None", folder: Path | None, sweep: str | None = None, rerun: bool = False
) -> tuple[Result, bool]:
    """The result, and whether an earlier finished run gave it."""
    if folder:
        require_own_folder(folder)
    if store is None:
        result = job.compute()
        if folder:
            result.save(folder)
        return result, False
    from jester_eval.tracking.connection import StoreError

    try:
        earlier = store.with_identity(job.about["identity"])
        finished = [run for run in earlier if run.info.status == "FINISHED"]
        if not rerun and (reused := _reuse(store, finished, folder, sweep)):
            return reused, True
        for run in earlier:
            # Most likely its process is dead. If not, that process sets the status again when it ends.
            if run.info.status == "RUNNING":
                store.abandon(run.info.run_id, "KILLED", "It had not ended when the same job started again.")
        run_id = store.start(job.about, sweep)
    except StoreError as error:
        raise _keep_unlogged(_compute_once(job, rerun), error) from None
    try:
        result = _compute_once(job, rerun)
        _save_and_log(result, store, run_id, folder)
    except BaseException as error:
        store.abandon(run_id, "FAILED" if isinstance(error, Exception) else "KILLED", describe(error))
        raise
    return result, False


def _reuse(store: "Store", finished: list[Any], folder: Path | None, sweep: str | None) -> Result | None:
    for result in store.results(finished[:1]):
        if folder:
            result.save(folder)
        store.join(str(result.run_id), sweep)
        return result
    return None


def _compute_once(job: Job, rerun: bool) -> Result:
    kept = UNLOGGED / job.about["identity"]
    if rerun or not (kept / ABOUT_FILE).exists():
        return job.compute()
    notice(f"{job.about['name']}: using the result kept in {kept}, with no refit.")
    return StoredResult(kept.joinpath).in_memory()


def _save_and_log(result: Result, store: "Store", run_id: str, folder: Path | None) -> None:
    from jester_eval.tracking.connection import StoreError

    try:
        with tempfile.TemporaryDirectory() as scratch:
            result.save(folder or Path(scratch))
            store.finish(run_id, result, folder or Path(scratch))
    except (StoreError, OSError) as error:
        raise _keep_unlogged(result, error) from None
    result.run_id = run_id
    shutil.rmtree(UNLOGGED / result.about["identity"], ignore_errors=True)


def _keep_unlogged(result: Result, error: Exception) -> UserError:
    kept = UNLOGGED / result.about["identity"]
    try:
        result.save(kept)
    except OSError as second:
        return UserError(f"{describe(error)} The result could not be kept in {kept} either ({second.strerror}).")
    return UserError(f"{describe(error)} The result is kept in {kept}; the same command will log it with no refit.")


def _pairs(values: dict[str, Any], skip: Any) -> list[str]:
    return [f"{key}={_short(value)}" for key, value in values.items() if key not in skip]


def _short(value: Any) -> str:
    if isinstance(value, Model):
        return ":".join([value.label, *_pairs(catalog.changes(value), skip={"seed"})])
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_short, value))}]"
    return f"{value:g}" if isinstance(value, float) else value if isinstance(value, str) else json.dumps(value)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
