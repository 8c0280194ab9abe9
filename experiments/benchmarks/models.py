"""Fit plus predict, for our models and the peers', on the same folds."""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import HERE, PEERS, Row, measure, verdict

from jester_eval import api
from jester_eval.models import Predictions
from jester_eval.splits import Given, Split, SplitFile, write_split
from jester_eval.splits.split import TEST

RECOMMENDERLAB = [PEERS / "r/bin/Rscript", HERE / "contenders/recommenderlab.R"]
MOVIELENSE = PEERS / "r/lib/R/library/recommenderlab/data/MovieLense.rda"
OURS = "jester_eval"


@dataclass(frozen=True)
class Contender:
    library: str
    model: str
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def command(self) -> list[str | Path]:
        if self.library == "recommenderlab":
            return [*RECOMMENDERLAB, "5", self.model]
        python = sys.executable if self.library == OURS else PEERS / "python/bin/python"
        return [python, HERE / "contenders/python.py", self.library, self.model, json.dumps(self.settings)]


def _surprise_knn(k: int, user_based: bool) -> Contender:
    options = {"name": "pearson", "user_based": user_based}  # Its cosine divides by zero on Jester.
    return Contender("surprise", "KNNWithMeans", {"k": k, "sim_options": options, "verbose": False})


USER_CF = [
    Contender("lenskit", "UserKNN", {"max_nbrs": 25}),
    Contender("recommenderlab", "UBCF"),
    Contender("cornac", "UserKNN", {"k": 25, "mean_centered": True}),
    _surprise_knn(25, user_based=True),
]
ITEM_CF = [
    Contender("recommenderlab", "IBCF"),
    Contender("cornac", "ItemKNN", {"k": 30, "mean_centered": True}),
    Contender("lenskit", "ItemKNN", {"max_nbrs": 30}),
    _surprise_knn(30, user_based=False),
]
TRUNCATED_SVD = [Contender("recommenderlab", "SVD"), Contender("lenskit", "SVD", {"embedding_size": 10})]
# Each peer's settings are the best of a few tries on held-out ratings of the same data.
TUNED_FOR_JESTER = [
    Contender("cornac", "MF", {"k": 20, "lambda_reg": 0.2, "learning_rate": 0.002, "max_iter": 30}),
    Contender("lenskit", "ALS", {"embedding_size": 32, "regularization": 0.6}),
    Contender("surprise", "SVD", {"n_factors": 20, "reg_all": 0.2, "lr_all": 0.002, "n_epochs": 30}),
]
TUNED_FOR_MOVIES = [
    Contender("cornac", "MF", {"k": 150, "lambda_reg": 0.08, "learning_rate": 0.01, "max_iter": 60}),
    Contender("lenskit", "ALS", {"embedding_size": 50, "regularization": 0.17, "damping": 5}),
    Contender(
        "surprise", "SVD", {"n_factors": 100, "reg_all": 0.08, "lr_all": 0.01, "n_epochs": 50, "init_std_dev": 0.03}
    ),
]
# For each job: the peers, and how many times faster than the fastest of them each of our models should be.
JESTER_JOBS = [
    (USER_CF, {"user_cf_biased": 10, "user_cf": 10, "ubcf": 10}),
    (ITEM_CF, {"item_cf_centered": 10, "item_cf": 10, "ibcf": 10}),
    (TRUNCATED_SVD, {"svd_biased": 10, "svd": 10, "svd_imputed": 10}),
    (TUNED_FOR_JESTER, {"gaussian": 10}),
]
MOVIE_JOBS = [
    (USER_CF, {"user_cf_biased": 10, "user_cf": 10}),
    (ITEM_CF, {"item_cf_centered": 10, "item_cf": 10}),
    (TRUNCATED_SVD, {"svd_biased": 10, "svd_imputed": 10}),
    (TUNED_FOR_MOVIES, {"gaussian": 10}),
]
LIKE_LENSKIT = ("user_cf_biased", "item_cf_centered", "svd_biased")
"""These are to match LensKit's RMSE, and are timed against it. The others are timed against the fastest peer."""
MOST_SECONDS = 70


def speed(data: str, folder: Path) -> Iterator[Row]:
    split = write_folds(data, folder)
    for peers, targets in MOVIE_JOBS if data == "movielense" else JESTER_JOBS:
        times, errors = {}, {}
        for peer in peers:
            row, times[peer.library] = _contest(peer, split, folder)
            errors[peer.library] = row["RMSE"]
            yield row
        for model, target in targets.items():
            row, seconds = _contest(Contender(OURS, model), split, folder)
            if model in LIKE_LENSKIT:
                ratio = times["lenskit"] / seconds
                met = ratio >= target and float(row["RMSE"]) <= float(errors["lenskit"] or "inf")
                yield row | {"faster": f"{ratio:.1f}x LensKit", "target": f"{target}x at its RMSE: {verdict(met)}"}
            else:
                ratio = min(times.values()) / seconds
                yield row | {"faster": f"{ratio:.1f}x", "target": f"{target}x: {verdict(ratio >= target)}"}
    if data != "jester1":
        yield from (_contest(Contender(OURS, model), split, folder)[0] for model in ("bayes", "best"))


def write_folds(data: str, folder: Path) -> Split:
    """ratings.csv: user, item, rating, and the rating's role in each fold. jester1 has only its first fold."""
    ratings = api.load("file", path=MOVIELENSE) if data == "movielense" else api.load(data)
    split = Given().split(ratings)
    if data == "jester1":
        split = replace(split, roles=split.roles[:1])
    write_split(split, folder / "folds.csv")
    roles = {f"fold_{number}": roles for number, roles in enumerate(split.roles)}
    cells = {"user": ratings.users, "item": ratings.items, "rating": ratings.values}
    pd.DataFrame(cells | roles).to_csv(folder / "ratings.csv", index=False)
    return split


def _contest(contender: Contender, split: Split, folder: Path) -> tuple[Row, float]:
    """The median of five passes, or of as many as begin within five seconds."""
    run = measure(contender.command, folder, most_seconds=MOST_SECONDS)
    row = {"library": contender.library, "model": contender.model}
    passes = [float(seconds) for seconds in re.findall(r"^seconds (\S+)", run.output, re.MULTILINE)]
    if not passes:
        return row | {"seconds": run.stopped, "passes": "0", "RMSE": "", "peak memory": run.memory}, np.inf
    seconds, error = float(np.median(passes)), _rmse(folder, split)
    figures = {"seconds": f"{seconds:.3g}", "passes": str(len(passes)), "RMSE": f"{error:.3f}"}
    return row | figures | {"peak memory": run.memory}, seconds


def _rmse(folder: Path, split: Split) -> float:
    """Every library's answers are scored as `model=predictions`."""
    ratings, (folds, cells) = split.ratings, np.nonzero(split.roles == TEST)
    ids = {"user": ratings.user_ids[ratings.users[cells]], "item": ratings.item_ids[ratings.items[cells]]}
    answers = np.nan_to_num(np.fromfile(folder / "predictions.bin"), nan=np.nan, posinf=np.nan, neginf=np.nan)
    pd.DataFrame({"fold": folds, **ids, "prediction": answers}).to_parquet(folder / "answers.parquet")
    scheme = SplitFile(path=folder / "folds.csv")
    return api.evaluate(ratings, Predictions(path=folder / "answers.parquet"), scheme).metrics["rmse"]
