"""Runs ranked by RMSE, each tested against the leader on the same users."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.evaluation.result import Result
from jester_eval.evaluation.statistics import LEVEL, Estimates

LEADER, WORSE, UNCLEAR = "leader", "worse", "no clear difference"


class Leaderboard:
    def __init__(self, results: Iterable[Result]) -> None:
        self.results = sorted(results, key=lambda result: (result.metrics["rmse"], result.label))
        if len({result.about["fingerprints"]["split"] for result in self.results}) != 1:
            raise UserError("A leaderboard takes runs of one data set and one split. Rank the others apart.")
        self.leader = self.results[0]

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

    @property
    def data_name(self) -> str:
        data = self.leader.config["data"]
        return Path(data["path"]).name if data.get("path") else data["name"]

    @property
    def title(self) -> str:
        config, split = self.leader.config, self.leader.config["split"]
        shown = {key: split.get(key) for key in ("given", "max_given", "held_out", "folds", "repeats")}
        shown |= {"reserve": split["reserve"] or None, "seed": config["seed"]}
        settings = ", ".join(f"{key}={value}" for key, value in shown.items() if value is not None)
        users = "reserved users" if split["score_reserved"] else "users"
        return (
            f"{self.data_name}, split {split['name'] or 'from Python'} ({settings}): "
            f"{self.leader.metrics['test_ratings']:,} held-out ratings of {self.leader.metrics['test_users']:,} {users}"
        )


def leaderboards(results: Iterable[Result]) -> list[Leaderboard]:
    """One for each data set and split. Of runs that make the same predictions by config, the first stands."""
    groups: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in results:
        contestant = [result.config["model"], result.config["tune"], result.about["fingerprints"]["texts"]]
        groups[result.about["fingerprints"]["split"]].setdefault(json.dumps(contestant, sort_keys=True), result)
    boards = [Leaderboard(group.values()) for group in groups.values()]
    return sorted(boards, key=lambda b: (b.data_name, b.leader.config["split"].get("given") or 0, b.title))
