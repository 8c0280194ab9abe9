"""Grouping runs into the entries of a leaderboard. Runs that differ only in their seed make one entry."""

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

_SIDE_INPUTS = {"texts": "texts", "features": "items", "times": "time_column"}
"""The fingerprints of what a model may read beside the ratings, each with the data setting that usually brings it."""


@dataclass
class Entry:
    """One row of a leaderboard: a model with its settings."""

    runs: list[Result]
    """One run for each seed."""
    label: str = ""
    is_baseline: bool = False
    """True for a simple baseline that nobody ran, whose scores were stored with other models' runs."""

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
        """Whether `run` gave the same answers as this entry's run of that seed. It may have measured more."""
        own = next((own for own in self.runs if seed_key(own) == seed_key(run)), None)
        return own is not None and config_key(run) == config_key(own) and (run is own or run.outcome == own.outcome)


def folds_of(run: Result) -> str:
    """Return a key that is equal for runs with the same training and held-out ratings."""
    return run.record.folds


def scheme_of(run: Result) -> str:
    """Return a key that is equal for runs whose folds are the same, or differ only by their seed."""
    record = run.record
    settings = {key: value for key, value in record.split_config.items() if key not in {"name", *record.rival_settings}}
    return json.dumps(
        [record.fingerprints["data"], record.data.implicit, record.plan.repeats, settings], sort_keys=True
    )


def config_key(run: Result) -> str:
    """Return a key that is equal for runs of one model with the same settings, whatever their seeds."""
    return json.dumps(_settings(run), sort_keys=True)


def seed_key(run: Result) -> tuple[int, str, str]:
    """Return what tells the runs of one entry apart: the plan's seed, the model's seed and the folds."""
    return run.record.plan.seed, str(run.record.model_config.get("seed")), folds_of(run)


def entries(runs: Iterable[Result]) -> list[Entry]:
    """Group runs, given newest first, into entries with distinct labels.

    Of several runs with the same settings and seed, only the newest is kept. An older one gets an entry of its own if
    it read other texts, features or times, and gave other answers.
    """
    by_config: dict[str, list[Entry]] = defaultdict(list)
    for run in runs:
        candidates = by_config[config_key(run)]
        matches = (each for each in candidates if _agree(each.runs[0], run, _SIDE_INPUTS) or each.has_same_answers(run))
        if (entry := next(matches, None)) is None:
            candidates.append(Entry([run]))
        elif seed_key(run) not in map(seed_key, entry.runs) and _agree(entry.runs[0], run, ["own"]):
            entry.runs.append(run)
    found = [entry for group in by_config.values() for entry in group]
    _label_by_settings(found)
    _tell_equal_labels_apart(found)
    return found


def label_without_seed(label: str) -> str:
    """Return a run's label with any `seed=N` left out."""
    return " ".join(word for word in label.split(" ") if not word.startswith("seed="))


def _agree(first: Result, second: Result, keys: Iterable[str]) -> bool:
    """Whether the runs have equal fingerprints under those keys. A key that one of them lacks is skipped."""
    both = ((first.record.fingerprints.get(key), second.record.fingerprints.get(key)) for key in keys)
    return all(one == other for one, other in both if one and other)


def _settings(run: Result) -> dict[str, Any]:
    """Return the settings that define an entry: the model's, the tuning's, and those of the split that compete."""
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


def _label_by_settings(found: list[Entry]) -> None:
    """Label the entries so that those of one model show every setting in which they differ, defaults included."""
    by_model = defaultdict(list)
    for entry in found:
        entry.label = label_without_seed(entry.runs[0].record.label)
        config = entry.runs[0].record.model_config
        by_model[config["name"] or config[TARGET]].append(entry)
    for group in by_model.values():
        settings = [flatten(_settings(entry.runs[0])) for entry in group]
        for entry, own in zip(group, settings, strict=True):
            differing = {
                key: value
                for key, value in own.items()
                if any(other.get(key, value) != value for other in settings)
                and f" {key}=" not in entry.label
                and "{" not in short(value)
            }
            entry.label = " ".join([entry.label, *pairs(differing)])


def _tell_equal_labels_apart(found: list[Entry]) -> None:
    """Add words to labels that are still equal: the search space, or else the input file, or else the run's digest."""
    for extra_words in (_search_space_words, _side_input_words, _identity_words):
        by_label = defaultdict(list)
        for entry in found:
            by_label[entry.label].append(entry)
        for group in (group for group in by_label.values() if len(group) > 1):
            for entry, words in zip(group, extra_words([entry.runs[0] for entry in group]), strict=True):
                entry.label = " ".join([entry.label, *words])


def _search_space_words(runs: list[Result]) -> list[list[str]]:
    """Return, for each run, words for its label that show its search space. They are empty if all spaces agree."""
    spaces = [flatten({"tune": run.record.plan.tune}) for run in runs]
    return [pairs(space) if any(other != space for other in spaces) else [] for space in spaces]


def _side_input_words(runs: list[Result]) -> list[list[str]]:
    """Name the first side input in which the runs differ: by its file, or by its fingerprint if the names are equal."""
    for key, setting in _SIDE_INPUTS.items():
        names = {
            run.record.fingerprints.get(key): Path(run.record.data_config.get(setting) or "none").name for run in runs
        }
        if len(names) > 1:
            shown = names if len(set(names.values())) == len(names) else {each: str(each)[:6] for each in names}
            return [[f"{key}={shown[run.record.fingerprints.get(key)]}"] for run in runs]
    return [[] for _ in runs]


def _identity_words(runs: list[Result]) -> list[list[str]]:
    """Return, for each run, a word for its label that holds the start of its digest."""
    return [[f"({run.record.identity[:6]})"] for run in runs]
