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
    (USER_CF, {"user_cf": 10, "ubcf": 30}),
    (ITEM_CF, {"item_cf": 10, "ibcf": 10}),
    (TRUNCATED_SVD, {"svd": 10, "svd_imputed": 10}),
    (TUNED_FOR_JESTER, {"gaussian": 2}),
]
MOVIE_JOBS = [
    (USER_CF, {"user_cf": 3}),
    (ITEM_CF, {"item_cf": 3}),
    (TRUNCATED_SVD, {"svd": 3, "svd rank=10": 3, "svd_imputed": 3}),
]


def speed(data: str, folder: Path) -> Iterator[Row]:
    split = write_folds(data, folder)
    for peers, targets in MOVIE_JOBS if data == "movielense" else JESTER_JOBS:
        times = []
        for peer in peers:
            row, seconds = _contest(peer, split, folder)
            times.append(seconds)
            yield row
        for model, target in targets.items():
            name, _, rank = model.partition(" rank=")
            row, seconds = _contest(Contender(OURS, name, {"rank": int(rank)} if rank else {}), split, folder)
            ratio = min(times) / seconds
            yield row | {"model": model, "faster": f"{ratio:.1f}x", "target": f"{target}x: {verdict(ratio >= target)}"}


def accuracy(folder: Path) -> Iterator[Row]:
    for data, peers in (("jester5k", []), ("movielense", TUNED_FOR_MOVIES)):
        split = write_folds(data, folder)
        for contender in [*peers, Contender(OURS, "gaussian"), Contender(OURS, "best")]:
            yield {"data": data} | _contest(contender, split, folder)[0]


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
    """The median of five passes, or of as many as end within the time limit."""
    run = measure(contender.command, folder, most_seconds=90)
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
