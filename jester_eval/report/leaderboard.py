"""Runs ranked by RMSE, each tested against the leader on the same users."""

import copy
import json
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.evaluation.statistics import LEVEL, Estimates
from jester_eval.runs.result import Result

LEADER, WORSE, UNCLEAR = "leader", "worse", "no clear difference"


class Leaderboard:
    def __init__(self, results: Iterable[Result], others: Iterable[Result] = ()) -> None:
        """`others`, of the same split, may repeat these runs with other extras, such as top-N or pictures."""
        self.results = _told_apart(sorted(results, key=lambda result: (result.metrics["rmse"], result.label)))
        if len({result.about["fingerprints"]["split"] for result in self.results}) != 1:
            raise UserError("A leaderboard takes runs of one data set and one split. Rank the others apart.")
        self.leader = self.results[0]
        self._others = defaultdict(list)
        for other in others:
            self._others[_contestant(other)].append(other)

    def __str__(self) -> str:
        from jester_eval.report.tables import as_text

        return as_text(self)

    __repr__ = __str__

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each run, best first. `difference` is its RMSE minus the leader's."""
        estimates = Estimates.of("rmse", [result.table("users") for result in self.results])
        keys = ["rmse", "rmse_ci_low", "rmse_ci_high", "mae", "mae_ci_low", "mae_ci_high", "coverage"]
        frame = pd.DataFrame([[result.metrics[key] for key in keys] for result in self.results], columns=keys)
        frame.insert(0, "model", [result.label for result in self.results])
        frame.insert(0, "rank", np.arange(1, len(frame) + 1))
        frame["seconds"] = [
            sum(result.metrics.get(f"{step}_seconds", 0) for step in ("tune", "fit", "predict"))
            for result in self.results
        ]
        frame["difference"] = frame["rmse"] - frame["rmse"][0]
        margins = estimates.difference_margins()[0]
        frame["difference_ci_low"] = frame["difference"] - margins
        frame["difference_ci_high"] = frame["difference"] + margins
        frame["p_value"] = estimates.p_values()[0]
        frame["verdict"] = np.where(frame["p_value"] < 1 - LEVEL, WORSE, UNCLEAR)
        frame.loc[0, ["p_value", "verdict"]] = [np.nan, LEADER]
        frame["run_id"] = [result.run_id for result in self.results]
        return frame

    def run_with(self, result: Result, extra: str) -> Result | None:
        """Of the runs that made this result's predictions, the first with `intervals` or `pictures`."""
        return next((run for run in self._repeats(result) if run.config[extra]), None)

    def list_runs(self, result: Result) -> dict[float, Result]:
        """Of the same, the first with top-N metrics for each `good_rating`."""
        return {run.config["good_rating"]: run for run in reversed(self._repeats(result)) if run.config["top_n"]}

    def _repeats(self, result: Result) -> list[Result]:
        return [result, *(other for other in self._others[_contestant(result)] if _same_errors(result, other))]

    @property
    def data_name(self) -> str:
        data = self.leader.config["data"]
        return Path(data["path"]).name if data.get("path") else data["name"]

    @property
    def title(self) -> str:
        config, split = self.leader.config, self.leader.config["split"]
        shown = {key: split.get(key) for key in ("given", "max_given", "held_out", "folds", "repeats")}
        shown |= {"reserve": split["reserve"] or None, "seed": None if "path" in split else config["seed"]}
        settings = ", ".join(f"{key}={value}" for key, value in shown.items() if value is not None)
        users = "reserved users" if split["score_reserved"] else "users"
        settings = ", ".join(filter(None, [Path(split.get("path") or "").name, settings]))
        return (
            f"{self.data_name}, split {split['name'] or 'from Python'} ({settings}): "
            f"{self.leader.metrics['test_ratings']:,} held-out ratings of {self.leader.metrics['test_users']:,} {users}"
        )


def leaderboards(results: Iterable[Result]) -> list[Leaderboard]:
    """One for each data set and split."""
    by_split = defaultdict(list)
    for result in results:
        by_split[result.about["fingerprints"]["split"]].append(result)
    boards = [Leaderboard(_standing(runs), runs) for runs in by_split.values()]
    return sorted(boards, key=lambda b: (b.data_name, b.leader.config["split"].get("given") or 0, b.title))


def _standing(runs: list[Result]) -> Iterable[Result]:
    """Of the runs of one model the first stands, unless other texts changed it."""
    by_contestant: dict[str, list[Result]] = defaultdict(list)
    for run in runs:
        kept = by_contestant[_contestant(run)]
        if not any(_texts(run) == _texts(other) or _same_errors(run, other) for other in kept):
            kept.append(run)
    return chain(*by_contestant.values())


def _contestant(result: Result) -> str:
    config = result.config
    return json.dumps([config["model"], config["tune"], config["tune"] and config["seed"]], sort_keys=True)


def _texts(result: Result) -> str:
    return result.about["fingerprints"]["texts"]


def _same_errors(first: Result, second: Result) -> bool:
    return math.isclose(first.metrics["rmse"], second.metrics["rmse"], rel_tol=1e-9)


def _told_apart(results: list[Result]) -> list[Result]:
    """Copies, whose labels also name the seed or the texts where nothing else differs."""
    copies, namesakes = [copy.copy(result) for result in results], defaultdict(list)
    for result in copies:
        namesakes[result.label].append(result)
    for group in namesakes.values():
        names = {_texts(run): Path(run.config["data"].get("texts") or "").name for run in group}
        shown = names if len(set(names.values())) == len(names) else {digest: digest[:6] for digest in names}
        seeds_differ = len({run.config["seed"] for run in group}) > 1
        for run in group:
            run.label += f" seed={run.config['seed']}" if seeds_differ else ""
            run.label += f" texts={shown[_texts(run)]}" if len(names) > 1 else ""
    return copies
