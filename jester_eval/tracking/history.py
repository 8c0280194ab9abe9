"""Finding stored runs: by sweep, by id, and by the files that they read."""

import json
import os
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from mlflow.entities import Experiment, Run

from jester_eval.common.errors import UserError, printable
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import LATEST, Failure, Selection, SweepRecord, sweep_id
from jester_eval.tracking import views
from jester_eval.tracking.marks import CAUSE, FOLDER, IDENTITY, MEMBER_PREFIX, REUSED_AT, SWEEP_RECORD_PREFIX
from jester_eval.tracking.store import Store


class History:
    """Our runs in one experiment, or in all, as they are when first asked for."""

    def __init__(self, store: Store, experiment: str | None = None) -> None:
        self.store, self._experiment_ids = store, store.connection.experiment_ids(experiment)

    def select(self, sweep: str | None = None) -> Selection:
        """One sweep, by its id or as `latest`, or else everything."""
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
        """A confirmation is no rival to the sweep that it confirms, so it does not count."""
        return max((sweep.id for sweep in self._sweeps.values() if sweep.confirms is None), default=None)

    def view_of(self, sweep: str) -> tuple[str, str]:
        """The sweep's experiment and the key of its view there. Sweeps that have no view yet get one."""
        if not self._sweeps:
            raise UserError(f"{self.store.shown_uri} has no runs to show. Run 'jester-eval experiment=compare'.")
        chosen = self._sweep((self.latest_sweep() or max(self._sweeps)) if sweep == LATEST else sweep)
        experiment = next(each for each in self._experiments if self._holds(each, chosen))
        held = [each for each in self._sweeps.values() if self._holds(experiment, each)]
        sweeps = [each for each in [*held[-views.MOST_SWEEP_VIEWS :], chosen] if self._has_tags(each)]
        runs = [run for each in sweeps if not each.metric for run in self._members[each.id]]
        results = {result.run_id: result for result in self.store.results(_finished(runs))}
        wanted = views.view_tags([self._with_command(each, results) for each in sweeps], held[-1])
        key = views.view_key(chosen) if chosen in sweeps else views.ALL_RUNS
        self.store.save_views(experiment.experiment_id, wanted, key)
        return experiment.experiment_id, key

    def result(self, run_id: str) -> Result:
        """By its id, or the start of it."""
        matches = [run for run in _finished(self._runs) if run.info.run_id.startswith(run_id)]
        if len(results := self.store.results(matches)) != 1:
            raise UserError(
                f"{len(results)} finished runs have the id {run_id}. 'jester-eval compare out=F.csv' lists ids."
            )
        return results[0]

    def reader_of(self, path: Path) -> str | None:
        """The name of a run that keeps its results in that file, or has a setting that names it."""
        path, database = path.resolve(), self.store.connection.database
        homes = [Path.cwd(), *([database.parent] if database else [])]
        for run in self._runs:
            own_folder, ran_in = self.store.connection.local_folder(run), run.data.tags.get(FOLDER)
            if own_folder and path.is_relative_to(own_folder.resolve()):
                return run.info.run_name
            for key, value in run.data.params.items():
                names_a_file = key.startswith(("data.", "split.", "model.")) and not key.endswith(".name")
                if names_a_file and _names(value, path, [*homes, *([Path(ran_in)] if ran_in else [])], not ran_in):
                    return run.info.run_name
        return None

    def _sweep(self, sweep: str) -> SweepRecord:
        if sweep not in self._sweeps:
            raise UserError(
                f"{self.store.shown_uri} has no sweep {sweep}. Use sweep=latest, or the id that it printed."
            )
        return self._sweeps[sweep]

    def _holds(self, experiment: Experiment, sweep: SweepRecord) -> bool:
        held = (run.info.experiment_id for run in self._members[sweep.id])
        return SWEEP_RECORD_PREFIX + sweep.id in experiment.tags or experiment.experiment_id in held

    def _has_tags(self, sweep: SweepRecord) -> bool:
        """Whether a filter can find its runs."""
        return all(MEMBER_PREFIX + sweep.id in run.data.tags for run in self._members[sweep.id])

    def _is_whole(self, sweep: SweepRecord, results: list[Result]) -> bool:
        """A made-up record has no metric, and cannot tell what was planned."""
        jobs = len({result.record.identity for result in results}) + len(_unfinished(self._members[sweep.id]))
        return sweep.ended and bool(sweep.metric) and sweep.planned in (None, jobs)

    def _with_command(self, sweep: SweepRecord, results: dict[str | None, Result]) -> SweepRecord:
        """A run holds the command that first made it, which is this sweep's only if no earlier one has the run."""
        made = (
            results[run.info.run_id].record.command
            for run in self._members[sweep.id]
            if run.info.run_id in results and min(_sweeps_of(run)) == sweep.id
        )
        return replace(sweep, command=sweep.command or next(made, None))

    @cached_property
    def _runs(self) -> list[Run]:
        """The last made or reused first."""
        runs = self.store.connection.search_runs(self._experiment_ids, "")
        return sorted(runs, key=lambda run: -int(run.data.tags.get(REUSED_AT, run.info.start_time)))

    @cached_property
    def _experiments(self) -> list[Experiment]:
        with self.store.guard():
            ids = {run.info.experiment_id for run in self._runs} if len(self._experiment_ids) > 50 else None
            return [self.store.client.get_experiment(each) for each in ids or self._experiment_ids]

    @cached_property
    def _members(self) -> dict[str, list[Run]]:
        """By sweep."""
        members = defaultdict(list)
        for run in self._runs:
            for sweep in _sweeps_of(run):
                members[sweep].append(run)
        return members

    @cached_property
    def _sweeps(self) -> dict[str, SweepRecord]:
        """By id, oldest first."""
        tags = [tag for experiment in self._experiments for tag in experiment.tags.items()]
        stored = [SweepRecord(**json.loads(text)) for key, text in tags if key.startswith(SWEEP_RECORD_PREFIX)]
        sweeps = {sweep: _made_up(sweep, runs) for sweep, runs in self._members.items() if runs}
        return dict(sorted((sweeps | {sweep.id: sweep for sweep in stored}).items()))


def _sweeps_of(run: Run) -> list[str]:
    """Release 0.1.0 left runs of the API and of `confirm` in none, so each of those is its own."""
    sweeps = [tag.removeprefix(MEMBER_PREFIX) for tag in run.data.tags if tag.startswith(MEMBER_PREFIX)]
    return sweeps or [sweep_id(datetime.fromtimestamp(run.info.start_time / 1000, UTC))]


def _finished(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.info.status == "FINISHED"]


def _unfinished(runs: list[Run]) -> list[Run]:
    """The last try of each job that has no finished run."""
    finished = {run.data.tags[IDENTITY] for run in _finished(runs)}
    return list(
        {run.data.tags[IDENTITY]: run for run in reversed(runs) if run.data.tags[IDENTITY] not in finished}.values()
    )


def _failures(runs: list[Run]) -> list[Failure]:
    """Mended code gives a job another identity, so a later finished run of the same settings also ends a failure."""
    return [
        Failure(
            run.info.run_name,
            run.data.tags.get(CAUSE, "It did not end."),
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


def _made_up(sweep: str, runs: list[Run]) -> SweepRecord:
    is_confirmation = all(run.data.params.get("split.score_reserved") == "true" for run in runs)
    ended = all(run.info.status == "FAILED" for run in _unfinished(runs))
    return SweepRecord(sweep, ended=ended, confirms="" if is_confirmation else None)


def _names(value: str, path: Path, folders: list[Path], from_anywhere: bool) -> bool:
    """Whether a setting leads to that file, into it (a zip) or to its folder of parts."""
    shown = printable(str(path))
    if not value or "\0" in value or len(value) > 4096:
        return False
    if from_anywhere and shown.endswith(os.sep + os.path.normpath(value).replace(f"..{os.sep}", "")):
        return True
    targets = [os.path.realpath(folder / os.path.expanduser(value)) for folder in folders]  # noqa: PTH111
    return any(
        target.startswith(shown + os.sep) or target in (shown, printable(str(path.parent))) for target in targets
    )
