"""The commands that make a selection's runs again, in an empty store.

A sweep is repeated by the command that was typed. Where that would not give just the same runs, each run is repeated
from the config that it stored.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jester_eval import __version__
from jester_eval.common.errors import printable
from jester_eval.common.settings import TARGET
from jester_eval.runs.record import Config, Record
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Selection, SweepRecord
from jester_eval.study.titles import rows_word

_PROGRAM = "jester-eval"
_FILE_SETTINGS = ("path", "test", "texts", "users", "items")
_DATA_FINGERPRINTS = ("data", "texts", "features", "times")


@dataclass
class Step:
    """How to make the runs of one sweep again."""

    sweep: SweepRecord
    notes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)


def steps(selection: Selection) -> list[Step]:
    """Return a step for each sweep, oldest first. A sweep that adds nothing to the earlier steps is skipped."""
    ambiguous_paths = _ambiguous_paths(selection.results)
    changed = _runs_whose_files_changed(selection.results)
    found, commands_seen, runs_seen = [], set(), set()
    for sweep in selection.sweeps:
        runs = selection.members[sweep.id][::-1]
        new_runs = [run for run in runs if run not in runs_seen]
        step = Step(sweep, list(dict.fromkeys(changed[run] for run in runs if run in changed)))
        is_repeatable = sweep.id in selection.whole and sweep.confirms is None and runs
        if sweep.command and is_repeatable and not any(_data_path(run) in ambiguous_paths for run in runs):
            command = _without_store(sweep.command)
            if (command, *step.notes) in commands_seen:
                continue
            commands_seen.add((command, *step.notes))
            step.commands.append(command)
            if releases := sorted({run.record.versions["jester-eval"] for run in runs} - {__version__}):
                step.notes.append(f"This ran with jester-eval {' and '.join(releases)}, whose defaults may differ.")
        elif new_runs:
            _add_stored_configs(step, new_runs, ambiguous_paths)
        else:
            continue
        runs_seen.update(runs)
        found.append(step)
    return found


def report_command(metric: str | None, baseline: str | None, by: str | None) -> str:
    """Return the command that writes the report with these settings."""
    settings = {"metric": metric, "baseline": baseline, "by": by}
    return shlex.join([_PROGRAM, "report", *(f"{key}={value}" for key, value in settings.items() if value)])


def input_files(results: list[Result]) -> list[str]:
    """Return the paths of the files and folders that the runs read."""
    paths: set[str] = set()
    for record in (run.record for run in results):
        for config in (record.data_config, record.split_config, record.model_config):
            paths.update(_paths(config).values())
        paths.update(_config_dir_flag(record)[1:])
    return sorted(map(printable, paths))


def _add_stored_configs(step: Step, runs: list[Result], ambiguous_paths: set[str]) -> None:
    """Add to the step a command that repeats each run from its stored config, or a note where none can."""
    from_python = [run for run in runs if _was_defined_in_python(run.record)]
    if from_python:
        names = ", ".join(f"{run.record.name} on {run.record.data.name}" for run in from_python)
        step.notes.append(f"No command makes {names}, since the data or the model existed only in a Python session.")
    stored = [run for run in runs if run not in from_python]
    if stored:
        step.notes.append(f"These repeat {', '.join(run.record.name for run in stored)}, each from its stored config.")
    if any(run.stored_in is None for run in stored):
        step.notes.append("First download each run's config.yaml from MLflow, into a folder named by the run's id.")
    for run in stored:
        words = [_PROGRAM, "--config-path", str(run.stored_in or run.run_id), *_config_dir_flag(run.record)]
        if _data_path(run) in ambiguous_paths:
            paths = _paths(run.record.data_config)
            words += [f"data.{key}={Path(run.record.folder or '', path)}" for key, path in paths.items()]
        step.commands.append(printable(shlex.join(words)))


def _was_defined_in_python(record: Record) -> bool:
    """Whether the data was a DataFrame, or a class cannot be imported by its name."""
    config = json.dumps(record.config)
    return record.data_config[TARGET].endswith(".Source") or '"__main__.' in config or "<locals>" in config


def _paths(config: Config) -> dict[str, str]:
    return {key: config[key] for key in _FILE_SETTINGS if isinstance(config.get(key), str)}


def _data_path(run: Result) -> str | None:
    return run.record.data_config.get("path")


def _ambiguous_paths(results: list[Result]) -> set[str]:
    """Return the relative paths that led to different data from different working folders."""
    files, contents = defaultdict(set), defaultdict(set)
    for run in results:
        if path := _data_path(run):
            files[path].add(Path(run.record.folder or "", path))
            contents[path].add(run.record.fingerprints["data"])
    return {path for path in files if len(files[path]) > 1 and len(contents[path]) > 1}


def _runs_whose_files_changed(results: list[Result]) -> dict[Result, str]:
    """Find the runs that read another version of a file than some other run did, each with a note on its version."""
    notes = {}
    for run, version in _with_other_versions(
        results, _split_file_settings, lambda record: record.fingerprints["split"]
    ):
        if path := run.record.split_config.get("path"):
            notes[run] = f"{printable(path)} changed between runs. First put back its version {version[:6]}."
    for run, _ in _with_other_versions(results, _data_settings, _data_version):
        record = run.record
        files = ", ".join(map(printable, _paths(record.data_config).values()))
        if files:
            notes[run] = (
                f"The content of {files} changed between runs. First put back the version with "
                f"{record.data.ratings:,} {rows_word(record)} (fingerprints: {_data_version(record)})."
            )
    return notes


def _with_other_versions(
    results: list[Result], settings: Callable[[Record], Hashable], version: Callable[[Record], str]
) -> Iterator[tuple[Result, str]]:
    """Yield each run, with its version, if another run has the same settings but another version."""
    versions = defaultdict(set)
    for run in results:
        versions[settings(run.record)].add(version(run.record))
    return ((run, version(run.record)) for run in results if len(versions[settings(run.record)]) > 1)


def _data_settings(record: Record) -> Hashable:
    return record.folder, json.dumps(record.data_config, sort_keys=True)


def _data_version(record: Record) -> str:
    return ", ".join(
        f"{key} {record.fingerprints[key][:6]}" for key in _DATA_FINGERPRINTS if key in record.fingerprints
    )


def _split_file_settings(record: Record) -> Hashable:
    return record.folder, record.fingerprints["data"], json.dumps(record.split_config, sort_keys=True), record.plan.seed


def _without_store(command: str) -> str:
    return shlex.join(
        word for word in shlex.split(command) if not word.lstrip("+").startswith(("tracking.", "tracking="))
    )


def _config_dir_flag(record: Record) -> list[str]:
    """Return `--config-dir` and its folder from the run's command, since the user's own classes lie there."""
    words = []
    for word in shlex.split(record.command or ""):
        words += word.split("=", 1) if word.startswith("-") else [word]
    return next((words[n : n + 2] for n, word in enumerate(words) if word in ("--config-dir", "-cd")), [])
