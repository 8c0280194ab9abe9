"""Entries ranked by one metric, each tested against the leader or a baseline on the same data."""

import math
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError, printable, suggest
from jester_eval.evaluation.metrics import MAE, RMSE, Metric
from jester_eval.evaluation.statistics import LEVEL, Estimates
from jester_eval.runs.result import Result
from jester_eval.splits.split import Unit
from jester_eval.study.entries import Entry, config_key, entries, folds_of, scheme_of

LEADER, BASELINE, BETTER, WORSE, UNCLEAR = "leader", "baseline", "better", "worse", "no clear difference"
BY_FALLBACK, UNTESTED = "ahead by its fallback", "not tested"


class Ranking:
    def __init__(
        self,
        results: Iterable[Result],
        others: Iterable[Result] = (),
        metric: Metric | None = None,
        baseline: str | None = None,
    ) -> None:
        """The metric is by default the first run's. `others`, on the same folds, may bring lists or pictures."""
        if not (runs := list(results)):
            raise UserError("A leaderboard needs runs. Give it the results of api.evaluate.")
        self.metric = metric or runs[0].record.plan.goal
        self._all_runs = list(dict.fromkeys([*runs, *others]))
        self.entries = self._ranked(entries(run for run in runs if has_metric(run, self.metric)))
        """The leader first."""
        self.results = [entry.result for entry in self.entries]
        self.leader = self.results[0]
        ranked = {config_key(result) for result in self.results}
        self.unranked = entries(run for run in self._all_runs if config_key(run) not in ranked)
        """Those that lack the metric."""
        self.data_name = self.leader.record.data.name
        self.baseline = None if baseline is None else self._position(baseline)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each entry. `difference` is its metric minus the leader's, or the baseline's."""
        name, reference = self.metric.name, self.baseline or 0
        errors = [f"{each.name}{end}" for each in (RMSE, MAE) for end in ("", "_ci_low", "_ci_high")] + ["coverage"]
        keys = [name, f"{name}_ci_low", f"{name}_ci_high", *(key for key in errors if key in self.leader.metrics)]
        frame = pd.DataFrame({"rank": np.arange(1, len(self.results) + 1), "model": [r.label for r in self.results]})
        for key in keys:
            frame[key] = [result.metrics.get(key, np.nan) for result in self.results]
        steps = ("tune", "fit", "list" if self.metric.list_size else "predict")
        frame["seconds"] = [sum(result.metrics.get(f"{step}_seconds", 0) for step in steps) for result in self.results]
        margins, difference_margins, p_values = self._statistics(reference)
        frame[f"{name}_ci_low"], frame[f"{name}_ci_high"] = (frame[name] - margins).clip(0), frame[name] + margins
        frame["difference"] = frame[name] - frame[name][reference]
        frame["difference_ci_low"] = frame["difference"] - difference_margins
        frame["difference_ci_high"] = frame["difference"] + difference_margins
        frame["p_value"] = p_values
        frame["verdict"] = [self._verdict(*row) for row in zip(frame.index, frame["difference"], p_values, strict=True)]
        frame.loc[reference, "p_value"] = np.nan
        frame["seeds"] = [len(entry.runs) for entry in self.entries]
        frame["seed_sd"] = [pd.Series([run.metrics[name] for run in entry.runs]).std() for entry in self.entries]
        frame["run_id"] = [result.run_id for result in self.results]
        return frame

    @cached_property
    def unit(self) -> Unit:
        return "items" if any(result.record.unit == "items" for result in self.results) else "users"

    @property
    def seeds(self) -> list[int]:
        return sorted({run.record.plan.seed for entry in self.entries for run in entry.runs})

    @property
    def title(self) -> str:
        record, metrics, split = self.leader.record, self.leader.metrics, self.leader.record.split_config
        keys = ("given", "max_given", "held_out", "test_share", *["folds", "repeats"] * (len(record.chosen) > 1))
        shown = {key: split.get(key) for key in keys if key not in record.rival_settings}
        shown |= {"reserve": split["reserve"] or None}
        if len(self.seeds) > 1 or "path" not in split:
            shown["seed"] = ",".join(map(str, self.seeds))
        settings = [
            printable(Path(split.get("path") or "").name),
            *(f"{k}={v}" for k, v in shown.items() if v is not None),
        ]
        users = "reserved users" if split["score_reserved"] else "users"
        held_out = "interactions" if record.data.implicit else "ratings"
        return (
            f"{self.data_name}, split {split['name'] or 'from Python'} ({', '.join(filter(None, settings))}): "
            f"{metrics['test_ratings']:,.0f} held-out {held_out} of {metrics['test_users']:,.0f} {users}"
            + (" in the mean seed" if len(set(map(folds_of, self.entries[0].runs))) > 1 else "")
            + ", counted once in each repeat" * ("repeats" in keys and "repeats" in split)
        )

    def equivalent_runs(self, entry: Entry) -> list[Result]:
        """Every run that gave the entry's answers. Each may have other extras, such as lists or intervals."""
        return list(dict.fromkeys([*entry.runs, *filter(entry.has_same_answers, self._all_runs)]))

    def _ranked(self, found: list[Entry]) -> list[Entry]:
        if not found:
            remedy = f"Run them with metric={self.metric.name}." if self.metric.list_size else "Use a list metric."
            raise UserError(f"None of these runs has {self.metric.title}. {remedy}")
        folds = {frozenset(map(folds_of, entry.runs)) for entry in found}
        runs = [run for entry in found for run in entry.runs]
        schemes = [{scheme_of(run) for run in self._all_runs if folds_of(run) == each} for each in set().union(*folds)]
        if len(folds) > 1 or not set.intersection(*schemes):
            raise UserError("A leaderboard takes runs of one data set and one split. Rank the others apart.")
        if self.metric.list_size and any(run.record.plan.list_rules != runs[0].record.plan.list_rules for run in runs):
            raise UserError("These runs differ in good_rating, candidates or min_ratings. Rank each kind apart.")
        found.sort(key=lambda entry: (self.metric.loss(entry.result.metrics[self.metric.name]), entry.label))
        first = next(n for n, entry in enumerate(found) if not self._leads_by_fallback(entry, found[n + 1 :]))
        return [found.pop(first), *found]

    def _leads_by_fallback(self, entry: Entry, behind: list[Entry]) -> bool:
        """Whether most of its lead over the best model that answers clearly more is on ratings that it left open."""
        if self.metric.list_size:
            return False
        own = entry.result.metrics["coverage"]
        # Clearly more is half the gaps, or where it answers little, a quarter more answers.
        rivals = (
            next((e for e in behind if e.result.metrics["coverage"] >= bar), None)
            for bar in ((1 + own) / 2, 1.25 * own)
        )
        return own < 1 and any(self._mostly_on_gaps(entry, rival) for rival in rivals if rival)

    def _mostly_on_gaps(self, entry: Entry, rival: Entry) -> bool:
        rival_run = next(run for run in rival.runs if folds_of(run) == folds_of(entry.result))
        own, others = entry.result.table("predictions"), rival_run.table("predictions")
        errors = [np.abs(each["prediction"].to_numpy() - each["rating"].to_numpy()) for each in (own, others)]
        power = 1 if self.metric == MAE else 2
        leads, filled = errors[1] ** power - errors[0] ** power, own["fallback"].to_numpy()
        return bool(leads[filled].sum() >= leads[~filled].sum())

    def _statistics(self, reference: int) -> np.ndarray:
        """Each entry's margin, that of its difference from the reference, and p. NaN where it has no sums."""
        sums = [[run.sums(self.metric, self.unit) for run in entry.runs] for entry in self.entries]
        tested = [n for n, tables in enumerate(sums) if all(table is not None for table in tables)]
        found = np.full((3, len(self.entries)), np.nan)
        if not tested:
            return found
        models = np.repeat(np.arange(len(tested)), [len(sums[n]) for n in tested])
        seeds = pd.factorize(pd.Series([key for n in tested for key in _pairing(self.entries[n])]))[0]
        estimates = Estimates.of(self.metric, [table for n in tested for table in sums[n]]).over_seeds(models, seeds)
        estimates = estimates.across_folds(self.unit, len(self.leader.record.chosen))
        found[0, tested] = estimates.margins()
        if reference in tested:
            row = tested.index(reference)
            found[1, tested] = estimates.difference_margins()[row]
            found[2, tested] = estimates.p_values(None if self.baseline is None else row)[row]
        return found

    def _verdict(self, position: int, difference: float, p_value: float) -> str:
        if position == (self.baseline or 0):
            return LEADER if self.baseline is None else BASELINE
        name = self.metric.name
        if self.metric.loss(self.results[position].metrics[name] - self.leader.metrics[name]) < 0:
            return BY_FALLBACK
        if math.isnan(p_value):
            return UNTESTED
        return UNCLEAR if p_value >= 1 - LEVEL else BETTER if self.metric.loss(difference) < 0 else WORSE

    def has_model(self, name: str) -> bool:
        return any(name in (result.label, result.record.model_config["name"]) for result in self.results)

    def _position(self, name: str) -> int:
        labels = [result.label for result in self.results]
        by_model = [
            n
            for n, result in enumerate(self.results)
            if name.lower() in (result.record.model_config["name"], result.label.split()[0].lower())
        ]
        if name in labels or len(by_model) == 1:
            return labels.index(name) if name in labels else by_model[0]
        remedy = f"Choose one, such as 'baseline={labels[by_model[0]]}'." if by_model else suggest(name, labels)
        raise UserError(f"baseline={name} names {len(by_model)} of the models on {self.data_name}. {remedy}")


def _pairing(entry: Entry) -> list[str]:
    """For each run, a key that it shares with the other entries' runs of the same seed and folds."""
    keys = [f"{run.record.plan.seed} {folds_of(run)}" for run in entry.runs]
    return [f"{key} {keys[:position].count(key)}" for position, key in enumerate(keys)]


def has_metric(run: Result, metric: Metric) -> bool:
    return run.has(metric)
