"""Entries ranked by one metric, each tested against the leader or a baseline on the same data."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from jester_eval.common.errors import UserError, suggest
from jester_eval.evaluation.metrics import MAE, RMSE, Metric
from jester_eval.evaluation.statistics import LEVEL, Estimates
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Failure
from jester_eval.splits.split import Unit
from jester_eval.study import titles
from jester_eval.study.baselines import baseline_entries, is_simple
from jester_eval.study.entries import Entry, config_key, entries, folds_of, label_without_seed, scheme_of
from jester_eval.study.fallback import leads_by_fallback

LEADER, BASELINE, BETTER, WORSE, UNCLEAR = "leader", "baseline", "better", "worse", "no clear difference"
BY_FALLBACK, UNTESTED, FAILED = "ahead by its fallback", "not tested", "failed"


class BaselineContest(NamedTuple):
    """The best model of a ranking against its best simple baseline."""

    model: Entry
    baseline: Entry
    model_is_ahead: bool
    p_value: float
    """NaN if the two could not be tested."""

    @property
    def model_wins(self) -> bool:
        """Whether the model is ahead, and no test casts doubt on it."""
        return self.model_is_ahead and not self.p_value >= 1 - LEVEL


class Ranking:
    """Runs on the same folds, ranked by one metric.

    `rows` and `standings` hold every row of the leaderboard, which for lists includes the simple baselines that nobody
    ran. `entries`, `results`, `leader` and `frame` hold only what was run.
    """

    def __init__(
        self,
        results: Iterable[Result],
        others: Iterable[Result] = (),
        metric: Metric | None = None,
        baseline: str | None = None,
        failures: Iterable[Failure] = (),
    ) -> None:
        """Rank `results` by `metric`, which is by default that of the first run.

        `others` are runs on the same folds that are not ranked, but whose lists or pictures may be shown.
        `baseline` names the model against which every other is tested, in place of the leader.
        """
        if not (runs := list(results)):
            raise UserError("A leaderboard needs runs. Give it the results of api.evaluate.")
        self.metric = metric or runs[0].record.plan.goal
        self._all_runs = list(dict.fromkeys([*runs, *others]))
        self.entries = self._best_first(entries(run for run in runs if run.has(self.metric)))
        self.results = [entry.result for entry in self.entries]
        self.leader = self.results[0]
        self.rows = self._with_baselines()
        ranked = {config_key(result) for result in self.results}
        self.unranked = entries(run for run in self._all_runs if config_key(run) not in ranked)
        """The entries that lack the metric."""
        self.failed = self._failures_by_label(failures)
        """The jobs that failed on these folds, by their model's label."""
        self.data_name = titles.data_names([self.leader.record])[0]
        self.baseline = None if baseline is None else self._position(baseline)
        """The position in `rows` of the model that the user named as the baseline."""

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row for each of `rows`. `difference` is its metric minus the leader's, or the named baseline's."""
        name, reference = self.metric.name, self.baseline or 0
        results = [entry.result for entry in self.rows]
        errors = [f"{each.name}{end}" for each in (RMSE, MAE) for end in ("", "_ci_low", "_ci_high")] + ["coverage"]
        keys = [name, f"{name}_ci_low", f"{name}_ci_high", *(key for key in errors if key in self.leader.metrics)]
        frame = pd.DataFrame({"rank": np.arange(1, len(results) + 1), "model": [each.label for each in results]})
        for key in keys:
            frame[key] = [result.metrics.get(key, np.nan) for result in results]
        frame["seconds"] = [self._seconds(entry) for entry in self.rows]
        margins, difference_margins, p_values = self._statistics(reference)
        is_one_run = [len(entry.runs) == 1 for entry in self.rows]
        for key, end in zip(
            (f"{name}_ci_low", f"{name}_ci_high"), self.metric.interval(frame[name], margins), strict=True
        ):
            frame[key] = frame[key].where(is_one_run).fillna(end)  # A run has one interval: that which it stored.
        frame["difference"] = frame[name] - frame[name][reference]
        frame["difference_ci_low"] = frame["difference"] - difference_margins
        frame["difference_ci_high"] = frame["difference"] + difference_margins
        frame["p_value"] = p_values
        frame["verdict"] = [self._verdict(*row) for row in zip(frame.index, frame["difference"], p_values, strict=True)]
        frame.loc[reference, "p_value"] = np.nan
        frame["seeds"] = [len(entry.runs) for entry in self.rows]
        frame["seed_sd"] = [pd.Series([run.metrics[name] for run in entry.runs]).std() for entry in self.rows]
        frame["run_id"] = [result.run_id for result in results]
        return frame

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The rows of `standings` that were run: one for each of `entries`."""
        return self.standings[[not entry.is_baseline for entry in self.rows]].reset_index(drop=True)

    @cached_property
    def baseline_contest(self) -> BaselineContest | None:
        """The best model against the best simple baseline. None if the ranking lacks either."""
        model = next((n for n, entry in enumerate(self.rows) if not is_simple(entry, self.metric)), None)
        simple = next((n for n, entry in enumerate(self.rows) if is_simple(entry, self.metric)), None)
        if model is None or simple is None:
            return None
        tested, estimates = self._estimates
        p_value = math.nan
        if estimates and model in tested and simple in tested:
            p_value = estimates.p_values()[tested.index(model), tested.index(simple)]
        return BaselineContest(self.rows[model], self.rows[simple], model < simple, p_value)

    @cached_property
    def unit(self) -> Unit:
        """Whether the statistics treat the users or the items as the sample."""
        return "items" if any(result.record.unit == "items" for result in self.results) else "users"

    @property
    def seeds(self) -> list[int]:
        """The seeds of the ranked runs."""
        return sorted({run.record.plan.seed for entry in self.entries for run in entry.runs})

    @property
    def has_several_splits(self) -> bool:
        """Whether the seeds drew different folds."""
        return len(set(map(folds_of, self.entries[0].runs))) > 1

    @property
    def task(self) -> str:
        """The question that the scores answer, such as "the future of all users, repeats allowed"."""
        return titles.task(self.leader.record, self.metric)

    @property
    def title(self) -> str:
        """The data, the split, the size of the test and the task."""
        record, metrics, split = self.leader.record, self.leader.metrics, self.leader.record.split_config
        users = "reserved users" if split["score_reserved"] else "users"
        rows = titles.rows_word(record)
        size = f"{metrics['test_ratings']:,.0f} held-out {rows} of {metrics['test_users']:,.0f} {users}"
        if self.has_several_splits:
            size += " in the mean seed"
        if "repeats" in split and len(record.chosen) > 1:
            size += ", counted once in each repeat"
        return f"{self.data_name}, split {titles.split_name(record, self.seeds)}: {size}. Tested on {self.task}"

    def equivalent_runs(self, entry: Entry) -> list[Result]:
        """Return every run that gave the entry's answers. Each may have measured other things, such as lists."""
        if entry.is_baseline:
            return entry.runs
        return list(dict.fromkeys([*entry.runs, *filter(entry.has_same_answers, self._all_runs)]))

    def has_model(self, name: str) -> bool:
        """Whether a row has that label, or is of the model with that name."""
        return any(name in (entry.label, entry.result.record.model_config["name"]) for entry in self.rows)

    def estimate(self, rows: Sequence[Entry], sums: Sequence[Sequence[pa.Table]]) -> Estimates:
        """Return those rows' means over their seeds, with their covariances, from a table of sums for each run."""
        models = np.repeat(np.arange(len(rows)), [len(tables) for tables in sums])
        seeds = pd.factorize(pd.Series([key for entry in rows for key in _pairing_keys(entry)]))[0]
        estimates = Estimates.of(self.metric, [table for tables in sums for table in tables]).over_seeds(models, seeds)
        return estimates.across_folds(self.unit, len(self.leader.record.chosen))

    def verdict_of_test(self, difference: float, p_value: float) -> str:
        """Put a paired test's outcome into words. `difference` is the metric minus the reference's."""
        if math.isnan(p_value):
            return UNTESTED
        if p_value >= 1 - LEVEL:
            return UNCLEAR
        return BETTER if self.metric.loss(difference) < 0 else WORSE

    def _loss(self, entry: Entry) -> float:
        return self.metric.loss(entry.result.metrics[self.metric.name])

    def _best_first(self, found: list[Entry]) -> list[Entry]:
        """Sort the entries by the metric. The first place goes to the best that does not owe it to the fallback."""
        self._require_comparable(found)
        found.sort(key=lambda entry: (self._loss(entry), entry.label))
        first = next(n for n, entry in enumerate(found) if not leads_by_fallback(entry, found[n + 1 :], self.metric))
        return [found.pop(first), *found]

    def _require_comparable(self, found: list[Entry]) -> None:
        if not found:
            remedy = f"Run them with metric={self.metric.name}." if self.metric.list_size else "Use a list metric."
            raise UserError(f"None of these runs has {self.metric.title}. {remedy}")
        folds = {frozenset(map(folds_of, entry.runs)) for entry in found}
        runs = [run for entry in found for run in entry.runs]
        schemes = [{scheme_of(run) for run in self._all_runs if folds_of(run) == each} for each in set().union(*folds)]
        if len(folds) > 1 or not set.intersection(*schemes):
            raise UserError("A leaderboard takes runs of one data set and one split. Rank the others apart.")
        if self.metric.list_size and any(run.record.plan.list_rules != runs[0].record.plan.list_rules for run in runs):
            *others, last = runs[0].record.plan.list_rules
            raise UserError(f"These runs differ in {', '.join(others)} or {last}. Rank each kind apart.")

    def _with_baselines(self) -> list[Entry]:
        """Return the entries and the simple baselines that they hold, best first. A baseline wins a tie."""
        if not self.metric.list_size:
            return self.entries
        held = baseline_entries([run for entry in self.entries for run in entry.runs])
        return sorted([*(each for each in held if each.result.has(self.metric)), *self.entries], key=self._loss)

    def _failures_by_label(self, failures: Iterable[Failure]) -> dict[str, Failure]:
        """Return the failures that happened on this leaderboard's folds, by their model's label.

        A job's name is its label followed by the split's settings, so those are taken off.
        """
        records = [run.record for entry in self.entries for run in entry.runs]
        split_words = {word for record in records for word in record.name.removeprefix(record.label).split()}
        return {
            label_without_seed(" ".join(word for word in failure.name.split(" ") if word not in split_words)): failure
            for failure in failures
            if any(failure.folds == record.folds for record in records)
        }

    def _seconds(self, entry: Entry) -> float:
        if entry.is_baseline:
            return math.nan
        steps = ("tune", "fit", "list" if self.metric.list_size else "predict")
        return sum(entry.result.metrics.get(f"{step}_seconds", 0) for step in steps)

    @cached_property
    def _estimates(self) -> tuple[list[int], Estimates | None]:
        """The positions of the rows whose runs stored sums by user, and those rows' means with their covariances."""
        sums = [[run.sums(self.metric, self.unit) for run in entry.runs] for entry in self.rows]
        tested = [n for n, tables in enumerate(sums) if all(table is not None for table in tables)]
        if not tested:
            return [], None
        return tested, self.estimate([self.rows[n] for n in tested], [sums[n] for n in tested])

    def _statistics(self, reference: int) -> np.ndarray:
        """Return each row's margin of error, that of its difference from row `reference`, and the p-value.

        They are NaN for a row that cannot be tested.
        """
        tested, estimates = self._estimates
        found = np.full((3, len(self.rows)), np.nan)
        if estimates is None:
            return found
        found[0, tested] = estimates.margins()
        if reference in tested:
            row = tested.index(reference)
            found[1, tested] = estimates.difference_margins()[row]
            found[2, tested] = estimates.p_values(None if self.baseline is None else row)[row]
        return found

    def _verdict(self, position: int, difference: float, p_value: float) -> str:
        if position == (self.baseline or 0):
            return LEADER if self.baseline is None else BASELINE
        if self._loss(self.rows[position]) < self._loss(self.rows[0]):
            return BY_FALLBACK
        return self.verdict_of_test(difference, p_value)

    def _position(self, name: str) -> int:
        """Find the row with that label, or else the only row of the model with that name."""
        labels = [entry.label for entry in self.rows]
        if name in labels:
            return labels.index(name)
        matches = [
            n
            for n, entry in enumerate(self.rows)
            if name.lower() in (entry.result.record.model_config["name"], entry.label.split()[0].lower())
        ]
        matches = [n for n in matches if not self.rows[n].is_baseline] or matches
        if len(matches) == 1:
            return matches[0]
        remedy = f"Choose one, such as 'baseline={labels[matches[0]]}'." if matches else suggest(name, labels)
        raise UserError(f"baseline={name} names {len(matches)} of the models on {self.data_name}. {remedy}")


def _pairing_keys(entry: Entry) -> list[str]:
    """Return a key for each run, which it shares with the other entries' runs of the same seed and folds."""
    keys = [f"{run.record.plan.seed} {folds_of(run)}" for run in entry.runs]
    return [f"{key} {keys[:position].count(key)}" for position, key in enumerate(keys)]
