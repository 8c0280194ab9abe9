"""From runs to the entries of a leaderboard. Seeds of one config are repeats, not rivals."""

import copy
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from jester_eval.common.settings import TARGET, flatten
from jester_eval.runs.labels import pairs, short
from jester_eval.runs.result import Result

_INPUTS = {"texts": "texts", "features": "items", "times": "time_column"}
"""Each fingerprint of what a model may read beside the ratings, and the data setting that usually brings it."""


@dataclass
class Entry:
    runs: list[Result]
    """One for each seed."""
    label: str = ""

    @cached_property
    def result(self) -> Result:
        """The run of the lowest seed under the entry's label, with each metric averaged over the seeds."""
        result = copy.copy(min(self.runs, key=seed_key))
        result.label = self.label
        if len(self.runs) > 1:
            shared = [key for key in result.metrics if all(key in run.metrics for run in self.runs)]
            result.metrics = {key: float(np.mean([run.metrics[key] for run in self.runs])) for key in shared}
        return result

    def has_same_answers(self, run: Result) -> bool:
        """Whether that run gave the same answers as one of these, perhaps with other extras such as lists."""
        own = next((own for own in self.runs if seed_key(own) == seed_key(run)), None)
        return own is not None and config_key(run) == config_key(own) and (run is own or run.outcome == own.outcome)


def folds_of(run: Result) -> str:
    """Equal for runs that were scored on the same held-out ratings, after the same training."""
    return run.record.folds


def scheme_of(run: Result) -> str:
    """Equal for runs whose folds differ by their seed at most."""
    record = run.record
    settings = {key: value for key, value in record.split_config.items() if key not in {"name", *record.rival_settings}}
    return json.dumps([record.fingerprints["data"], record.data.implicit, settings], sort_keys=True)


def config_key(run: Result) -> str:
    """Equal for runs of one config, whatever their seeds."""
    return json.dumps(_settings(run), sort_keys=True)


def seed_key(run: Result) -> tuple[int, str, str]:
    """What tells one repeat of a config from another."""
    return run.record.plan.seed, str(run.record.model_config.get("seed")), folds_of(run)


def entries(runs: Iterable[Result]) -> list[Entry]:
    """`runs` come newest first. The newest of each repeat stands, unless other inputs changed its answers."""
    by_config: dict[str, list[Entry]] = defaultdict(list)
    for run in runs:
        rivals = by_config[config_key(run)]
        same = (each for each in rivals if _agree(each.runs[0], run, _INPUTS) or each.has_same_answers(run))
        if (entry := next(same, None)) is None:
            rivals.append(Entry([run]))
        elif seed_key(run) not in map(seed_key, entry.runs) and _agree(entry.runs[0], run, ["own"]):
            entry.runs.append(run)
    found = [entry for rivals in by_config.values() for entry in rivals]
    _label(found)
    return found


def _agree(first: Result, second: Result, keys: Iterable[str]) -> bool:
    """On those fingerprints, as far as both have them."""
    pairs = ((first.record.fingerprints.get(key), second.record.fingerprints.get(key)) for key in keys)
    return all(one == other for one, other in pairs if one and other)


def _settings(run: Result) -> dict[str, Any]:
    record, plan = run.record, run.record.plan
    tuning = {"tune": plan.tune, "trials": plan.trials, "tuned_by": plan.goal.name} if plan.tune else {}
    if plan.tune and plan.goal.list_size:
        tuning |= plan.list_rules
    model = {key: value for key, value in _without_seeds(record.model_config).items() if key not in plan.tune}
    return model | tuning | record.rival_settings


def _without_seeds(config: Any) -> Any:
    if isinstance(config, dict):
        return {key: _without_seeds(value) for key, value in config.items() if key != "seed"}
    return [_without_seeds(value) for value in config] if isinstance(config, list) else config


def _label(found: list[Entry]) -> None:
    """Entries of one model show every setting in which they differ, defaults included."""
    families = defaultdict(list)
    for entry in found:
        entry.label = " ".join(word for word in entry.runs[0].record.label.split(" ") if not word.startswith("seed="))
        config = entry.runs[0].record.model_config
        families[config["name"] or config[TARGET]].append(entry)
    for family in families.values():
        settings = [flatten(_settings(entry.runs[0])) for entry in family]
        for entry, own in zip(family, settings, strict=True):
            differing = {
                key: value
                for key, value in own.items()
                if any(other.get(key, value) != value for other in settings)
                and f" {key}=" not in entry.label
                and "{" not in short(value)
            }
            entry.label = " ".join([entry.label, *pairs(differing)])
    for tell_apart in (_spaces, _inputs, _identities):
        namesakes = defaultdict(list)
        for entry in found:
            namesakes[entry.label].append(entry)
        for group in (group for group in namesakes.values() if len(group) > 1):
            for entry, words in zip(group, tell_apart([entry.runs[0] for entry in group]), strict=True):
                entry.label = " ".join([entry.label, *words])


def _spaces(runs: list[Result]) -> list[list[str]]:
    spaces = [flatten({"tune": run.record.plan.tune}) for run in runs]
    return [pairs(space) if any(other != space for other in spaces) else [] for space in spaces]


def _inputs(runs: list[Result]) -> list[list[str]]:
    """The first input in which they differ, by its file's name if that is enough."""
    for key, setting in _INPUTS.items():
        names = {
            run.record.fingerprints.get(key): Path(run.record.data_config.get(setting) or "none").name for run in runs
        }
        if len(names) > 1:
            shown = names if len(set(names.values())) == len(names) else {each: str(each)[:6] for each in names}
            return [[f"{key}={shown[run.record.fingerprints.get(key)]}"] for run in runs]
    return [[]] * len(runs)


def _identities(runs: list[Result]) -> list[list[str]]:
    return [[f"({run.record.identity[:6]})"] for run in runs]
