"""Running a planned sweep through Hydra's launcher, and printing its table."""

import json
import signal
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from jester_eval.cli import hydra_internals
from jester_eval.cli.invocation import Invocation
from jester_eval.cli.output import follow_up, print_boards, print_failures
from jester_eval.cli.sweep import cluster
from jester_eval.cli.sweep.planning import Sweep
from jester_eval.cli.sweep.suiting import suited_to_data
from jester_eval.cli.sweep.task import OUTCOME_FILE, Task
from jester_eval.common.errors import UserError, describe
from jester_eval.common.progress import notice
from jester_eval.common.settings import TARGET
from jester_eval.provenance import mention_undeclared_files
from jester_eval.runs.result import RECORD_FILE, Result, StoredResult
from jester_eval.runs.sweep import Failure, SweepRecord, sweep_id
from jester_eval.study.leaderboards import leaderboards
from jester_eval.study.study import Study
from jester_eval.tracking.uris import require_reachable


def run_sweep(invocation: Invocation, sweep: Sweep) -> int:
    """Check the sweep's jobs, run them, and print the results. Returns 1 if any job failed, and otherwise 0."""
    name = sweep.config.hydra.runtime.choices.get("experiment")
    tracking = sweep.tracking.resolved(name)
    if tracking.enabled:
        require_reachable(str(tracking.uri))
    record = SweepRecord(sweep_id(), invocation.typed, invocation.question(name))
    study = Study(tracking, record, lists_optional=not invocation.sets("top_n"))
    for spec in sweep.specs:
        mention_undeclared_files(spec.model)
    sweep, left_out = _runnable(invocation, suited_to_data(invocation, sweep, study), study)
    task = Task(study, invocation.user_folders, _set_search_direction(invocation, sweep, study))
    with cluster.connected(sweep, study) as remote:
        folder = _output_folder(sweep)
        study.begin(len(sweep.specs) if sweep.is_exhaustive else None, left_out)
        try:
            _launch(invocation, sweep, task)
        except BaseException as error:
            _mark_killed(study, error)
            raise
    results, failures = cluster.collect(study, folder) if remote else _collect(study.sweep.id, folder)
    expected = len({study.job(spec).record.identity for spec in sweep.specs}) if remote else len(sweep.specs)
    if sweep.is_exhaustive and (lost := expected - len(results) - len(failures)) > 0:
        failures.append(
            Failure(f"{lost} of the jobs", "No result came back. See the messages above, and run it again.")
        )
    else:
        study.end()
    _summarise(sweep, study.sweep.id, folder, results, failures)
    return int(bool(failures) or not results)


def _runnable(invocation: Invocation, sweep: Sweep, study: Study) -> tuple[Sweep, list[str]]:
    """Return the sweep without the jobs whose model refuses their data, and a sentence about each of those.

    If the user typed a model that can run on none of the data, its refusal is raised.
    """
    refusals = study.check(sweep.specs, aloud=True)
    jobs = list(zip(sweep.points, sweep.specs, refusals, strict=True))
    running = {spec.model.label for _, spec, refusal in jobs if not refusal}
    left_out: dict[str, None] = {}
    for _, spec, refusal in jobs:
        if refusal:
            is_typed = any(override.startswith("model=") for override in invocation.flags.overrides)
            if not running or not sweep.is_exhaustive or (is_typed and spec.model.label not in running):
                raise refusal
            where = f" on {spec.data.label}" if spec.model.label in running else ""
            left_out[f"{spec.model.label} is left out{where}: {refusal}"] = None
    for sentence in left_out:
        notice(sentence)
    points, specs = zip(*((point, spec) for point, spec, refusal in jobs if not refusal), strict=True)
    return replace(sweep, points=list(points), specs=list(specs)), list(left_out)


def _set_search_direction(invocation: Invocation, sweep: Sweep, study: Study) -> bool:
    """Tell Optuna which way the metric improves. True if it is to maximise; other sweepers minimise."""
    sweeper = sweep.config.hydra.sweeper
    if not (sweep.is_multirun and sweeper[TARGET].endswith(".OptunaSweeper")):
        return False
    if len({spec.metric for spec in sweep.specs}) > 1:
        raise UserError("Optuna optimises one metric. Give metric a single value.")
    if sweeper.storage and version("optuna").startswith("2."):
        raise UserError(
            "hydra.sweeper.storage cannot work: this Optuna needs SQLAlchemy 1, and MLflow needs 2. "
            "Leave it out; the same command resumes a search by reusing its finished runs."
        )
    maximises = study.sweep.goal.higher_is_better
    invocation.overrides.append(f"hydra.sweeper.direction={'maximize' if maximises else 'minimize'}")
    return maximises


def _output_folder(sweep: Sweep) -> Path:
    key = "sweep" if sweep.is_multirun else "run"
    folder = Path(sweep.config.hydra[key].dir)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another with hydra.{key}.dir=DIR."
        ) from None
    return folder


def _launch(invocation: Invocation, sweep: Sweep, task: Task) -> None:
    if not sweep.is_multirun:
        invocation.hydra.run(invocation.config_name, task, invocation.overrides)
    elif sweep.is_exhaustive:
        hydra_internals.launch(invocation.hydra, sweep.config, task, sweep.points)
    else:
        invocation.hydra.multirun(invocation.config_name, task, invocation.overrides)


def _mark_killed(study: Study, error: BaseException) -> None:
    """Mark the sweep's unfinished runs as KILLED. Workers are killed with no chance to do that themselves."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    cluster.disconnect()
    if study.tracking.enabled:
        study.store().abandon_sweep(study.sweep.id, describe(error))


def _collect(sweep: str, folder: Path) -> tuple[list[Result], list[Failure]]:
    """Return the results and failures that the sweep's jobs left in their output folders."""
    results: list[Result] = []
    failures = []
    for path in sorted(folder.rglob(OUTCOME_FILE)):
        outcome = json.loads(path.read_text() or "{}")
        if outcome.get("sweep") != sweep:
            continue
        if outcome["cause"] or not path.with_name(RECORD_FILE).exists():
            failures.append(Failure(outcome["name"], outcome["cause"], outcome["folds"]))
        else:
            results.append(StoredResult(path.parent.joinpath))
    return results, failures


def _summarise(sweep: Sweep, sweep_id: str, folder: Path, results: list[Result], failures: list[Failure]) -> None:
    """Print the leaderboards, the failures, and the commands that a user may want next."""
    for goal in dict.fromkeys(result.record.plan.goal for result in results):
        print_boards(leaderboards([result for result in results if result.record.plan.goal == goal], failures=failures))
    print_failures(failures if sweep.is_multirun else [])
    if not results:
        return
    print(f"\nFiles: {folder}")
    if (tracking := sweep.tracking).enabled:
        print(f"Write a report: {follow_up('report', tracking, f'sweep={sweep_id}')}")
        if sweep.specs[0].split.reserve and sweep.is_multirun:
            print(f"Score the winner on the reserved users: {follow_up('confirm', tracking, f'sweep={sweep_id}')}")
        print(f"Open the MLflow UI: {follow_up('ui', tracking)}")
