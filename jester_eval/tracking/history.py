"""Finding stored runs: by sweep, by id, and by the files that they read."""

import json
import os
from collections import defaultdict
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from mlflow.entities import Experiment, Run

from jester_eval.common.errors import UserError
from jester_eval.runs.labels import printable
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import LATEST, Failure, Selection, SweepRecord, sweep_id
from jester_eval.tracking.marks import CAUSE, FOLDER, IDENTITY, MEMBER_PREFIX, REUSED_AT, SWEEP_RECORD_PREFIX
from jester_eval.tracking.store import Store


class History:
    """Our runs in one experiment, or in all, as they are when first asked for."""

    def __init__(self, store: Store, experiment: str | None = None) -> None:
        self.store, self._experiment_ids = store, store.connection.experiment_ids(experiment)

    def select(self, sweep: str | None = None) -> Selection:
        """One sweep, by its id or as `latest`, or else everything."""
        sweep = self.latest_sweep() if sweep == LATEST else sweep
        if sweep and sweep not in self._sweeps:
            raise UserError(
                f"{self.store.shown_uri} has no sweep {sweep}. Use sweep=latest, or the id that it printed."
            )
        runs = self._members[sweep] if sweep else self._runs
        sweeps = [self._sweeps[sweep]] if sweep else list(self._sweeps.values())
        results = self.store.results([run for run in runs if run.info.status == "FINISHED"])
        causes = [Failure(run.info.run_name, run.data.tags.get(CAUSE, "It did not end.")) for run in _unfinished(runs)]
        return Selection(results, causes, sweeps)

    def latest_sweep(self) -> str | None:
        """A confirmation is no rival to the sweep that it confirms, so it does not count."""
        return max((sweep.id for sweep in self._sweeps.values() if sweep.confirms is None), default=None)

    def experiment_of(self, sweep: str | None) -> Experiment:
        if sweep is None:
            raise UserError(f"{self.store.shown_uri} has no runs to show. Run 'jester-eval experiment=compare'.")
        held = {run.info.experiment_id for run in self._members[sweep]}
        tag = SWEEP_RECORD_PREFIX + sweep
        return next(each for each in self._experiments if tag in each.tags or each.experiment_id in held)

    def result(self, run_id: str) -> Result:
        """By its id, or the start of it."""
        matches = [run for run in self._runs if run.info.status == "FINISHED" and run.info.run_id.startswith(run_id)]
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
        """By sweep. Release 0.1.0 left runs of the API and of `confirm` in none, so each of those is its own."""
        members = defaultdict(list)
        for run in self._runs:
            sweeps = [tag.removeprefix(MEMBER_PREFIX) for tag in run.data.tags if tag.startswith(MEMBER_PREFIX)]
            for sweep in sweeps or [sweep_id(datetime.fromtimestamp(run.info.start_time / 1000, UTC))]:
                members[sweep].append(run)
        return members

    @cached_property
    def _sweeps(self) -> dict[str, SweepRecord]:
        """By id, oldest first."""
        tags = [tag for experiment in self._experiments for tag in experiment.tags.items()]
        stored = [SweepRecord(**json.loads(text)) for key, text in tags if key.startswith(SWEEP_RECORD_PREFIX)]
        sweeps = {sweep: _made_up(sweep, runs) for sweep, runs in self._members.items()}
        return dict(sorted((sweeps | {sweep.id: sweep for sweep in stored}).items()))


def _unfinished(runs: list[Run]) -> list[Run]:
    """The last try of each job that has no finished run."""
    finished = {run.data.tags[IDENTITY] for run in runs if run.info.status == "FINISHED"}
    return list(
        {run.data.tags[IDENTITY]: run for run in reversed(runs) if run.data.tags[IDENTITY] not in finished}.values()
    )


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
