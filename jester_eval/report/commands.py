"""The commands that make a selection's runs again, in an empty store."""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jester_eval.common import catalog
from jester_eval.common.errors import UserError, printable
from jester_eval.common.settings import TARGET, Settings, plain
from jester_eval.data import Source
from jester_eval.evaluation.plan import Plan
from jester_eval.models import Model
from jester_eval.runs.record import Config, Record
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Selection, SweepRecord
from jester_eval.splits import Scheme

_PROGRAM = "jester-eval"
_HYDRA_WORDS = ("null", "true", "false", "inf", "nan")
_FILE_SETTINGS = ("path", "test", "texts", "users", "items")


@dataclass(frozen=True)
class Step:
    sweep: SweepRecord
    commands: list[str]
    is_spelt_out: bool
    """The commands name each run's settings, in place of what was typed."""
    without_command: list[str]
    """The names of runs whose data or model came from Python."""


class _Recipe(NamedTuple):
    model: str
    arguments: tuple[str, ...] | None


def steps(selection: Selection) -> list[Step]:
    """Oldest first. A sweep's own command stands if it would make just those runs, anywhere."""
    ambiguous = _ambiguous_paths(selection.results)
    members = selection.members
    standing = {
        _without_store(sweep.command): sweep.id
        for sweep in selection.sweeps
        if sweep.command and sweep.id in selection.whole and sweep.confirms is None
        if members[sweep.id] and not any(run.record.data_config.get("path") in ambiguous for run in members[sweep.id])
    }
    own_command = {sweep: command for command, sweep in standing.items()}
    recipes = {run.record.identity: _recipe(run.record, ambiguous) for run in selection.results}
    covered = {recipes[run.record.identity] for sweep in own_command for run in members[sweep]}
    found = []
    for sweep in selection.sweeps:
        if sweep.id in own_command:
            found.append(Step(sweep, [own_command[sweep.id]], False, []))
        elif rest := {
            recipe: None
            for run in reversed(members[sweep.id])
            if (recipe := recipes[run.record.identity]) not in covered
        }:
            covered |= rest.keys()
            found.append(_spelt_out(sweep, list(rest)))
    return found


def report_command(metric: str | None, baseline: str | None) -> str:
    settings = {"metric": metric, "baseline": baseline}
    return shlex.join([_PROGRAM, "report", *(f"{key}={value}" for key, value in settings.items() if value)])


def input_files(results: list[Result]) -> list[str]:
    paths: set[str] = set()
    for record in (run.record for run in results):
        for config in (record.data_config, record.split_config, record.model_config):
            paths.update(_paths(config).values())
        paths.update(_config_dir(record)[1:])
    return sorted(map(printable, paths))


def _paths(config: Config) -> dict[str, str]:
    return {key: config[key] for key in _FILE_SETTINGS if isinstance(config.get(key), str)}


def _ambiguous_paths(results: list[Result]) -> set[str]:
    """Relative paths that led to different data from different working folders."""
    seen = defaultdict(set)
    for record in (run.record for run in results if run.record.data_config.get("path")):
        path = record.data_config["path"]
        seen[path].add((Path(record.folder or "", path), record.fingerprints["data"]))
    return {path for path, uses in seen.items() if min(len(set(each)) for each in zip(*uses, strict=True)) > 1}


def _without_store(command: str) -> str:
    return shlex.join(
        word for word in shlex.split(command) if not word.lstrip("+").startswith(("tracking.", "tracking="))
    )


def _recipe(record: Record, ambiguous: set[str]) -> _Recipe:
    arguments = _arguments(record, record.data_config.get("path") in ambiguous)
    if arguments is None:
        return _Recipe(f"{record.name} on {record.data.name}", None)
    return _Recipe(record.model_config["name"], tuple(arguments))


def _spelt_out(sweep: SweepRecord, recipes: list[_Recipe]) -> Step:
    """Runs that differ only in the model's name share a command."""
    models = defaultdict(list)
    for model, arguments in recipes:
        if arguments is not None:
            models[arguments].append(model)
    commands = [
        shlex.join([_PROGRAM, *["-m"] * (len(names) > 1), f"model={','.join(names)}", *arguments])
        for arguments, names in models.items()
    ]
    return Step(sweep, commands, True, [model for model, arguments in recipes if arguments is None])


def _arguments(record: Record, with_folder: bool) -> list[str] | None:
    """All but `model=NAME`. None if a part has no config that a command could name."""
    located = {key: str(Path(record.folder or "", path)) for key, path in _paths(record.data_config).items()}
    data = _changes(Source, record.data_config | (located if with_folder else {}), record)
    split, model = _changes(Scheme, record.split_config, record), _changes(Model, record.model_config, record)
    if data is None or split is None or model is None:
        return None
    plan, usual = plain(record.plan.values()), plain(Plan().values())
    if not record.plan.top_n:
        del plan["good_rating"]
    plan |= {f"tune.{key}": values for key, values in plan.pop("tune").items()}
    settings = [f"{key}={_hydra_value(value)}" for key, value in plan.items() if value != usual.get(key)]
    groups = [f"data={record.data_config['name']}", *data, f"split={record.split_config['name']}", *split]
    return [*model, *groups, *settings, *_config_dir(record)]


def _changes(base: type[Settings], config: Config, record: Record) -> list[str] | None:
    """A user's own config is not at hand, so every setting of it is named."""
    usual = _named_config(base, config["name"], _paths(config))
    if usual.get(TARGET) != config[TARGET] and not (base is Model and _config_dir(record)):
        return None
    if "seed" in config:
        usual["seed"] = record.plan.seed
    changed = {
        key: value for key, value in config.items() if key not in (TARGET, "name") and value != usual.get(key, ...)
    }
    return [f"{base.group}.{key}={_hydra_value(value)}" for key, value in changed.items()]


def _named_config(base: type[Settings], name: str, paths: dict[str, str]) -> Config:
    """Empty if there is none of that name. Some cannot be made without their files, so those are put in and out."""
    try:
        return catalog.create(base, name, **paths).config() | dict.fromkeys(paths)
    except UserError:
        return {}


def _config_dir(record: Record) -> list[str]:
    words = [part for word in shlex.split(record.command or "") for part in word.split("=", word.startswith("-"))]
    return next((words[n : n + 2] for n, word in enumerate(words) if word in ("--config-dir", "-cd")), [])


def _hydra_value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{','.join(f'{key}:{_hydra_value(each)}' for key, each in value.items())}}}"
    if isinstance(value, list):
        return f"[{','.join(map(_hydra_value, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    is_bare = re.fullmatch(r"[A-Za-z/][\w./-]*", value, re.ASCII) and value.lower() not in _HYDRA_WORDS
    return value if is_bare else '"' + printable(value).replace('"', '\\"') + '"'
