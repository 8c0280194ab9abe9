"""The study runner: check every spec before any work, record the plan, and run the jobs."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.evaluation.metrics import NDCG
from jester_eval.evaluation.predicting import check_facts_early, fold_models
from jester_eval.evaluation.predictor import fold_for, prepare, training_set
from jester_eval.models import Model
from jester_eval.provenance import code_digest
from jester_eval.runs.own_metrics import plan_for_record
from jester_eval.runs.result import Result, require_own_folder
from jester_eval.runs.spec import Spec
from jester_eval.runs.sweep import SweepRecord, sweep_id
from jester_eval.study.inputs import Inputs
from jester_eval.study.job import Job
from jester_eval.study.suitability import require_answers_for_new_items, require_suitable
from jester_eval.study.tracked import run_logged
from jester_eval.tracking import Tracking

if TYPE_CHECKING:
    from jester_eval.tracking.store import Store


class Study:
    """Checks and runs the jobs of one sweep, and records the sweep in the store.

    It holds no data and no connection, so a launcher can send it to a worker.
    """

    def __init__(self, tracking: Tracking, sweep: SweepRecord | None = None, lists_optional: bool = False) -> None:
        """Set up a sweep. With `lists_optional`, data that has no `good_rating` skips the specs' `top_n`."""
        self.tracking, self.sweep = tracking, sweep or SweepRecord(sweep_id())
        self.inputs = Inputs(self.sweep.id)
        self._lists_optional, self._by_lists = lists_optional, False
        self._said: set[str] = set()

    def check(self, specs: Sequence[Spec], aloud: bool = False) -> list[UserError | None]:
        """Check every spec before any work, and raise a UserError for data, a split or a plan that cannot work.

        Return, for each spec, the error with which its model refuses the data, or None. With `aloud`, notes for the
        user are printed.
        """
        rankers = [spec.model.label for spec in specs if not spec.model.predicts_ratings and not spec.metric]
        self._by_lists = bool(rankers)
        is_surprising = rankers and specs[0].data.feedback != "implicit"
        notes = [f"{rankers[0]} gives no ratings, so the metric is {NDCG.name}."] if is_surprising else []
        for spec in specs:
            spec.check_tuned_names(each.model.label for each in specs)
            # The code is seen now, as it was imported, so that an edit during the sweep shows.
            code_digest(spec.model, spec.split, *spec.extra_metrics)
            check_facts_early(spec.model)
        labels = {spec.model.label for spec in specs}
        idle = sorted({name for spec in specs for name, space in spec.tune.items() if isinstance(space, dict)} - labels)
        notes += [f"tune.{name} has no effect, since {name} is not in this sweep." for name in idle]
        refusals, can_validate = [], set()
        for spec in specs:
            self._say([*notes, *self.inputs.ratings(spec).notes] if aloud else [])
            job = self.job(spec)
            if spec.top_n and not job.plan.top_n:
                notes.append(
                    "The study's top-N metrics are left out. To get them, set good_rating to the lowest good rating."
                )
            if aloud:
                self._say([*notes, job.spec.split.warning(job.split)])
                self._say([spec.model.caveat(job.split.ratings, job.split.task)])
            if (job.plan.tune or job.plan.intervals) and job.split.fingerprint not in can_validate:
                for fold in job.split:
                    job.spec.split.validation_fold(fold, spec.seed + 1)
                can_validate.add(job.split.fingerprint)
            refusals.append(_refusal(job))
        goal = plan_for_record(job.plan).goal
        self.sweep = replace(self.sweep, metric=goal.name, metric_description=goal.describe())
        return refusals

    def job(self, spec: Spec) -> Job:
        """Return the spec's job, with what the data decides filled in: the metric, and the default split."""
        ratings = self.inputs.ratings(spec)
        plan = spec.plan_for(ratings, self._by_lists, self._lists_optional)
        spec = copy.copy(spec)
        spec.split = spec.split.fitted_to(ratings, judges_lists=bool(plan.goal.list_size))
        return Job(spec, self.inputs.split(spec), plan, self.sweep.command)

    def begin(self, planned: int | None, left_out: Sequence[str] = ()) -> None:
        """Record that the sweep has started, with the number of jobs that it plans and the models that it leaves
        out.
        """
        self.sweep = replace(self.sweep, planned=planned, left_out=list(left_out))
        if self.tracking.enabled:
            self.store().record_sweep(self.sweep)

    def run(self, job: Job, folder: Path | None = None, rerun: bool = False) -> tuple[Result, bool]:
        """Run one job, or reuse an earlier run of it. Return the result, and whether it was reused."""
        if folder:
            require_own_folder(folder)
        if self.tracking.enabled:
            return run_logged(job, self.store(), self.sweep.id, folder, rerun)
        result = job.compute()
        if folder:
            result.save(folder)
        return result, False

    def end(self) -> None:
        """Record that every job has finished or failed."""
        self.sweep = replace(self.sweep, ended=True)
        if self.tracking.enabled:
            with suppress(UserError):  # A store that is down has been reported with each job.
                self.store().record_sweep(self.sweep)

    def run_all(self, specs: Sequence[Spec], folder: Path | None = None, rerun: bool = False) -> list[Result]:
        """Check and run all the specs in this process, and stop at the first failure."""
        try:
            for refusal in filter(None, self.check(specs)):
                raise refusal
            self.begin(len(specs))
            results = [self.run(self.job(spec), folder, rerun)[0] for spec in specs]
            for spec, result in zip(specs, results, strict=True):
                result.model = spec.model
            self.end()
            return results
        finally:
            self.inputs.release()

    def store(self) -> Store:
        """Return the store that the runs are logged to. Each process opens it once."""
        return _open(self.sweep.id, self.tracking.uri, self.tracking.experiment)

    def _say(self, notes: Sequence[str | None]) -> None:
        """Print each note that has not been printed before."""
        for note in notes:
            if note and note not in self._said:
                self._said.add(note)
                notice(note)


@lru_cache(maxsize=1)
def _open(sweep_id: str, uri: str, experiment: str) -> Store:
    return Tracking(uri=uri, experiment=experiment).open_for_logging()


def _refusal(job: Job) -> UserError | None:
    """Return the error with which the job's model refuses its first training set, or None if it accepts it."""
    try:
        require_suitable(job.spec.model, job.split.ratings, by_lists=bool(job.plan.goal.list_size))
        require_answers_for_new_items(job.spec.model, job.split)
        model = fold_models(job.spec.model, job.spec.split, job.split, job.plan)[0]
        if model.needs_times:
            job.split.ratings.require_times(model.label)
        if type(model).prepare is not Model.prepare:  # Taking the training set costs time.
            prepare(model, training_set(model, fold_for(model, next(iter(job.split)))))
    except UserError as error:
        return error
    return None
