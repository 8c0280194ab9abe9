"""Finding stored runs: by sweep, by id, and by the files that they read."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from mlflow.entities import Experiment, Run

from jester_eval.common.errors import UserError, printable
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import LATEST, Failure, Selection, SweepRecord, sweep_id
from jester_eval.tracking import views
from jester_eval.tracking.store import Store
from jester_eval.tracking.tags import CAUSE, FOLDER, IDENTITY, MEMBER_PREFIX, REUSED_AT, SWEEP_RECORD_PREFIX, by_sweep


class History:
    """Our runs in one experiment, or in all. They are read from the store once, when they are first needed."""

    def __init__(self, store: Store, experiment: str | None = None) -> None:
        self.store, self._experiment_ids = store, store.connection.experiment_ids(experiment)

    def select(self, sweep: str | None = None) -> Selection:
        """Return the results and failures of one sweep, named by its id or as `latest`, or else of all sweeps."""
        sweep = self.latest_sweep() if sweep == LATEST else sweep
        sweeps = [self._sweep(sweep)] if sweep else list(self._sweeps.values())
        runs = self._members[sweep] if sweep else self._runs
        results = self.store.results(_finished(runs))
        by_id = {result.run_id: result for result in results}
        members = {
            each.id: [by_id[run.info.run_id] for run in self._members[each.id] if run.info.run_id in by_id]
            for each in sweeps
        }
        whole = {each.id for each in sweeps if self._is_whole(each, members[each.id])}
        return Selection(results, _failures(runs), [self._with_command(each, by_id) for each in sweeps], members, whole)

    def latest_sweep(self) -> str | None:
        """Return the id of the latest sweep. One that only confirms another sweep's winner does not count."""
        return max((sweep.id for sweep in self._sweeps.values() if sweep.confirms is None), default=None)

    def view_of(self, sweep: str) -> tuple[str, str]:
        """Return the id of the sweep's experiment, and the key of its view there.

        The views are brought up to date first.
        """
        chosen = self._sweep_to_show(sweep)
        experiment = next(each for each in self._experiments if self._holds(each, chosen))
        held = [each for each in self._sweeps.values() if self._holds(experiment, each)]
        emptied = [each for each in held if each.ended and not self._members[each.id]]
        with_runs = [each for each in held if self._members[each.id]]
        viewable = [each for each in [*with_runs[-views.MOST_SWEEP_VIEWS :], chosen] if self._has_tags(each)]
        # A sweep with no record has no command either, but its runs' files hold one.
        unrecorded = [run for each in viewable if not each.metric for run in self._members[each.id]]
        results = {result.run_id: result for result in self.store.results(_finished(unrecorded))}
        all_runs = [run for run in self._runs if run.info.experiment_id == experiment.experiment_id]
        wanted = views.all_runs_view(with_runs[-1], all_runs)
        for each in viewable:
            wanted |= views.sweep_view(self._with_command(each, results), self._members[each.id])
        self.store.prepare_for_ui(experiment.experiment_id, wanted, chosen, emptied)
        return experiment.experiment_id, views.view_key(chosen) if chosen in viewable else views.ALL_RUNS

    def result(self, run_id: str) -> Result:
        """Return the result of the finished run whose id is, or starts with, `run_id`."""
        matches = [run for run in _finished(self._runs) if run.info.run_id.startswith(run_id)]
        if len(results := self.store.results(matches)) != 1:
            raise UserError(
                f"{len(results)} finished runs have the id {run_id}. 'jester-eval compare out=F.csv' lists ids."
            )
        return results[0]

    def reader_of(self, path: Path) -> str | None:
        """Return the name of a run that keeps its results in that file, or has a setting that names it."""
        path, database = path.resolve(), self.store.connection.database
        homes = [Path.cwd(), *([database.parent] if database else [])]
        for run in self._runs:
            own_folder, ran_in = self.store.connection.local_folder(run), run.data.tags.get(FOLDER)
            if own_folder and path.is_relative_to(own_folder.resolve()):
                return run.info.run_name
            for key, value in run.data.params.items():
                names_a_file = key.startswith(("data.", "split.", "model.")) and not key.endswith(".name")
                if names_a_file and _refers_to(value, path, [*homes, *([Path(ran_in)] if ran_in else [])], not ran_in):
                    return run.info.run_name
        return None

    def _sweep(self, sweep: str) -> SweepRecord:
        if sweep not in self._sweeps:
            raise UserError(
                f"{self.store.shown_uri} has no sweep {sweep}. Use sweep=latest, or the id that it printed."
            )
        return self._sweeps[sweep]

    def _sweep_to_show(self, sweep: str) -> SweepRecord:
        """Return the sweep with that id or, for `latest`, the latest that still has runs."""
        with_runs = [each for each in self._sweeps.values() if self._members[each.id]]
        if not with_runs:
            raise UserError(f"{self.store.shown_uri} has no runs to show. Run 'jester-eval experiment=compare'.")
        if sweep == LATEST:
            return ([each for each in with_runs if each.confirms is None] or with_runs)[-1]
        if self._sweep(sweep) not in with_runs:
            raise UserError(f"The sweep {sweep} has no runs left. Leave out sweep=, to see the latest that has some.")
        return self._sweeps[sweep]

    def _holds(self, experiment: Experiment, sweep: SweepRecord) -> bool:
        held = (run.info.experiment_id for run in self._members[sweep.id])
        return SWEEP_RECORD_PREFIX + sweep.id in experiment.tags or experiment.experiment_id in held

    def _has_tags(self, sweep: SweepRecord) -> bool:
        """Whether a view's filter can find the sweep's runs. Some runs of release 0.1.0 lack the tag for that."""
        return all(MEMBER_PREFIX + sweep.id in run.data.tags for run in self._members[sweep.id])

    def _is_whole(self, sweep: SweepRecord, results: list[Result]) -> bool:
        """Whether the sweep ended and still has a run for each job. That is never assumed of an inferred record."""
        jobs = len({result.record.identity for result in results}) + len(_unfinished(self._members[sweep.id]))
        return sweep.ended and bool(sweep.metric) and sweep.planned in (None, jobs)

    def _with_command(self, sweep: SweepRecord, results: dict[str | None, Result]) -> SweepRecord:
        """Return the sweep with its command, which is taken from its runs if the record lacks it.

        A run holds the command that first made it, so a run that the sweep only reused does not count.
        """
        made = (
            results[run.info.run_id].record.command
            for run in self._members[sweep.id]
            if run.info.run_id in results and min(_sweeps_of(run)) == sweep.id
        )
        return replace(sweep, command=sweep.command or next(made, None))

    @cached_property
    def _runs(self) -> list[Run]:
        """All our runs, starting with the one that was made or reused last."""
        runs = self.store.connection.search_runs(self._experiment_ids, "")
        return sorted(runs, key=lambda run: -int(run.data.tags.get(REUSED_AT, run.info.start_time)))

    @cached_property
    def _experiments(self) -> list[Experiment]:
        with self.store.guard():
            # Each experiment costs a request, so in a large shared store only those with runs of ours are fetched.
            ids = {run.info.experiment_id for run in self._runs} if len(self._experiment_ids) > 50 else None
            return [self.store.client.get_experiment(each) for each in ids or self._experiment_ids]

    @cached_property
    def _members(self) -> dict[str, list[Run]]:
        """The runs of each sweep, by its id."""
        members = defaultdict(list)
        for run in self._runs:
            for sweep in _sweeps_of(run):
                members[sweep].append(run)
        return members

    @cached_property
    def _sweeps(self) -> dict[str, SweepRecord]:
        """The record of each sweep by its id, oldest first."""
        stored = [sweep for experiment in self._experiments for sweep in _stored_sweeps(experiment)]
        sweeps = {sweep: _inferred_sweep(sweep, runs) for sweep, runs in self._members.items() if runs}
        return dict(sorted((sweeps | {sweep.id: sweep for sweep in stored}).items()))


def _stored_sweeps(experiment: Experiment) -> Iterator[SweepRecord]:
    """Yield the sweeps' records in an experiment's tags. One that was edited by hand and cannot be read is skipped."""
    for text in by_sweep(experiment.tags, SWEEP_RECORD_PREFIX).values():
        with suppress(ValueError, TypeError):
            yield SweepRecord(**json.loads(text))


def _sweeps_of(run: Run) -> list[str]:
    """Return the ids of a run's sweeps. Release 0.1.0 put some runs in no sweep, so each of those counts as its own."""
    sweeps = list(by_sweep(run.data.tags, MEMBER_PREFIX))
    return sweeps or [sweep_id(datetime.fromtimestamp(run.info.start_time / 1000, UTC))]


def _finished(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.info.status == "FINISHED"]


def _unfinished(runs: list[Run]) -> list[Run]:
    """Return the last try of each job that has no finished run."""
    finished = {run.data.tags[IDENTITY] for run in _finished(runs)}
    return list(
        {run.data.tags[IDENTITY]: run for run in reversed(runs) if run.data.tags[IDENTITY] not in finished}.values()
    )


def _failures(runs: list[Run]) -> list[Failure]:
    """Return the jobs that have no finished run.

    Mending the code gives a job another identity, so a later finished run with the same settings ends a failure too.
    """
    return [
        Failure(
            run.info.run_name,
            run.data.tags.get(CAUSE, "It is still running, or its process was killed."),
            run.data.tags.get("fingerprint.held_out", run.data.tags.get("fingerprint.split")),
            tuple(
                sweep
                for each in runs
                if each.data.tags[IDENTITY] == run.data.tags[IDENTITY]
                for sweep in _sweeps_of(each)
            ),
        )
        for run in _unfinished(runs)
        if not any(
            later.info.run_name == run.info.run_name
            and later.info.start_time > run.info.start_time
            and run.data.params.items() <= later.data.params.items()
            for later in _finished(runs)
        )
    ]


def _inferred_sweep(sweep: str, runs: list[Run]) -> SweepRecord:
    """Return a record for a sweep that has none, as in release 0.1.0, worked out from its runs."""
    is_confirmation = all(run.data.params.get("split.score_reserved") == "true" for run in runs)
    ended = all(run.info.status == "FAILED" for run in _unfinished(runs))
    return SweepRecord(sweep, ended=ended, confirms="" if is_confirmation else None)


def _refers_to(value: str, path: Path, folders: list[Path], from_anywhere: bool) -> bool:
    """Whether a setting's value names that file, a member of it (in a zip), or the folder that holds it.

    A relative value is tried from each of the folders, or from any folder if `from_anywhere` is set.
    """
    shown = printable(str(path))
    if not value or "\0" in value or len(value) > 4096:
        return False
    if from_anywhere and shown.endswith(os.sep + os.path.normpath(value).replace(f"..{os.sep}", "")):
        return True
    targets = [os.path.realpath(folder / os.path.expanduser(value)) for folder in folders]  # noqa: PTH111
    return any(
        target.startswith(shown + os.sep) or target in (shown, printable(str(path.parent))) for target in targets
    )
