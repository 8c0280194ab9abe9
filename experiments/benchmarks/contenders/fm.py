"""myFM or `bayes` on MovieLens 100K's u1, from the ratings alone: fm.py FOLDER regression|probit|bayes

Each line printed is a setting, its RMSE and its seconds. Only fitting and predicting are timed.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

Trials = Iterator[tuple[str, Callable[[], np.ndarray], np.ndarray]]
RANK, SWEEPS = 10, 200


def bayes(folder: Path) -> Trials:
    from jester_eval import api
    from jester_eval.models import Bayes

    ratings = api.load("file", path=folder / "u1.base", test=folder / "u1.test")
    train, test = ratings.subset(~ratings.in_test_file), ratings.subset(ratings.in_test_file)

    def work(sweeps: int) -> np.ndarray:
        return Bayes(sweeps=sweeps).fit(train).predict(train, test.users, test.items)

    work(5)  # Loads the compiled loops.
    for sweeps in (10, 15, 20, 25, 30, 50, 100, 200):
        yield f"{sweeps} sweeps", partial(work, sweeps), test.values


def my_fm(folder: Path, probit: bool) -> Trials:
    """As in Rendle and others (2019): a user is also the set of their items, and an item the set of its users."""
    import myfm

    train, test = (pd.read_csv(folder / name, sep="\t", header=None).to_numpy() for name in ("u1.base", "u1.test"))
    shape = tuple(np.maximum(train.max(axis=0), test.max(axis=0))[:2] + 1)
    rated = scipy.sparse.csr_matrix((np.ones(len(train)), (train[:, 0], train[:, 1])), shape)
    sides = [
        scipy.sparse.hstack([scipy.sparse.eye(sets.shape[0]), sets.multiply(np.maximum(sets.sum(1).A, 1) ** -0.5)])
        for sets in (rated, rated.T.tocsr())
    ]
    known, asked = (
        [myfm.RelationBlock(rows[:, column], side.tocsr()) for column, side in enumerate(sides)]
        for rows in (train, test)
    )
    options = {"X_rel": known, "n_iter": SWEEPS, "n_kept_samples": SWEEPS - 5, "group_shapes": [*shape, *shape[::-1]]}

    def work() -> np.ndarray:
        model = (myfm.MyFMOrderedProbit if probit else myfm.MyFMRegressor)(rank=RANK, random_seed=0)
        model.fit(None, train[:, 2] - 1, **options)
        return 1 + (model.predict_proba(None, asked) @ np.arange(5) if probit else model.predict(None, asked))

    yield f"{'ordered probit' if probit else 'regression'}, {SWEEPS} sweeps", work, test[:, 2]


def main(folder: str, name: str) -> None:
    for setting, work, truth in bayes(Path(folder)) if name == "bayes" else my_fm(Path(folder), name == "probit"):
        began = time.perf_counter()
        predictions = work()
        seconds, rmse = time.perf_counter() - began, np.sqrt(np.mean((predictions.clip(1, 5) - truth) ** 2))
        print("\nresult", json.dumps({"setting": setting, "rmse": rmse, "seconds": seconds}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
