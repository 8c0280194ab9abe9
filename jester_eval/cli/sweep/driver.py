"""Running a planned sweep: check its inputs and its store, launch the jobs, and print the table."""

import json
import signal
from datetime import UTC, datetime
from pathlib import Path

from jester_eval.cli.invocation import Invocation
from jester_eval.cli.output import follow_up, print_boards
from jester_eval.cli.sweep import cluster
from jester_eval.cli.sweep.inputs import Inputs
from jester_eval.cli.sweep.planning import Sweep, plan_sweep
from jester_eval.cli.sweep.task import OUTCOME_FILE, Task
from jester_eval.common.errors import UserError, describe
from jester_eval.common.progress import notice
from jester_eval.evaluation.runner import validation_fold
from jester_eval.provenance import code_digest
from jester_eval.report.leaderboard import leaderboards
from jester_eval.runs.result import ABOUT_FILE, Result, StoredResult
from jester_eval.tracking.uris import require_reachable

Failures = list[tuple[str, str]]


def run_sweep(invocation: Invocation, sweep: Sweep) -> int:
    for job in sweep.jobs:
        code_digest(job.model)  # Seen now, as it was imported, so that an edit during the sweep shows.
    sweep_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    tracking = sweep.jobs[0].tracking.resolved(sweep.config.hydra.runtime.choices.get("experiment"))
    if tracking.enabled:
        require_reachable(str(tracking.uri))
    task = Task(sweep_id, invocation.typed, tracking, Inputs(sweep_id))
    _check_data(sweep, task.inputs)
    sweep = _runnable(invocation, sweep, task.inputs)
    if tracking.enabled:
        task.store().ensure_experiment()
    remote = cluster.connect(sweep, task)
    folder = Path(sweep.config.hydra.sweep.dir if sweep.is_multirun else sweep.config.hydra.run.dir)
    try:
        _launch(invocation, sweep, task, folder)
    except BaseException as error:
        _mark_killed(task, error)
        raise
    results, failures = cluster.collect(task, folder) if remote else _collect(sweep_id, folder)
    if sweep.is_exhaustive and (lost := len(sweep.jobs) - len(results) - len(failures)) > 0:
        failures.append((f"{lost} of the jobs", "No result came back. See the messages above, and run it again."))
    _summarise(sweep, sweep_id, folder, results, failures)
    return int(bool(failures) or not results)


def _check_data(sweep: Sweep, inputs: Inputs) -> None:
    """Bad data and a split that cannot work are refused before the first job."""
    said: set[str] = set()
    can_validate: set[str] = set()
    for job in sweep.jobs:
        notes = inputs.ratings(job).notes
        for note in [note for note in notes if note not in said]:
            notice(note)
        split = inputs.split(job)
        if (warning := job.split.warning(split)) and warning not in said:
            notice(warning)
        if (job.grid(job.model) or job.intervals) and split.fingerprint not in can_validate:
            for fold in split:
                validation_fold(job.split, fold, job.seed + 1)
            can_validate.add(split.fingerprint)
        said |= {*notes, warning or ""}


def _runnable(invocation: Invocation, sweep: Sweep, inputs: Inputs) -> Sweep:
    """A model that cannot run on this data is refused. If only a study asked for it, the study goes on without it."""
    refused: dict[str, UserError] = {}
    for job in sweep.jobs:
        try:
            for candidate in job.candidates(job.model):
                candidate.prepare(inputs.ratings(job))
        except UserError as error:
            refused[job.model.name] = error
    if not refused:
        return sweep
    others = dict.fromkeys(job.model.name for job in sweep.jobs if job.model.name not in refused)
    if invocation.sets("model") or not others:
        raise next(iter(refused.values()))
    for name, refusal in refused.items():
        notice(f"{name} is left out: {refusal}")
    invocation.overrides.append(f"model={','.join(others)}")
    return plan_sweep(invocation)


def _launch(invocation: Invocation, sweep: Sweep, task: Task, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        key = "hydra.sweep.dir" if sweep.is_multirun else "hydra.run.dir"
        raise UserError(f"Cannot make the folder {folder}: {error.strerror}. Choose another with {key}=DIR.") from None
    run = invocation.hydra.multirun if sweep.is_multirun else invocation.hydra.run
    run(invocation.config_name, task, invocation.overrides)


def _mark_killed(task: Task, error: BaseException) -> None:
    """Workers are killed with no chance to mark their own runs."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    cluster.disconnect()
    if task.tracking.enabled:
        task.store().abandon_sweep(task.sweep_id, describe(error))


def _collect(sweep_id: str, folder: Path) -> tuple[list[Result], Failures]:
    results: list[Result] = []
    failures = []
    for path in sorted(folder.rglob(OUTCOME_FILE)):
        outcome = json.loads(path.read_text() or "{}")
        if outcome.get("sweep") != sweep_id:
            continue
        if outcome["cause"] or not path.with_name(ABOUT_FILE).exists():
            failures.append((outcome["name"], outcome["cause"]))
        else:
            results.append(StoredResult(path.parent.joinpath))
    return results, failures


def _summarise(sweep: Sweep, sweep_id: str, folder: Path, results: list[Result], failures: Failures) -> None:
    print_boards(leaderboards(results))
    if failures and sweep.is_multirun:
        print()
        for name, cause in failures:
            print(f"FAILED  {name}: {cause}")
    if not results:
        return
    print(f"\nFiles: {folder}")
    tracking = sweep.jobs[0].tracking
    if tracking.enabled:
        print(f"Write a report: {follow_up('report', tracking, f'sweep={sweep_id}')}")
        if sweep.jobs[0].split.reserve and sweep.is_multirun:
            print(f"Score the winner on the reserved users: {follow_up('confirm', tracking, f'sweep={sweep_id}')}")
        print(f"Open the MLflow UI: {follow_up('ui', tracking)}")
