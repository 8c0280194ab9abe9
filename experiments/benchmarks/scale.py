"""Whole tracked commands on large generated ratings."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from commands import command, row
from measure import Row

from jester_eval import api

DATA = "data=file data.path=ratings.parquet"
NO_TARGET = np.inf


def rows(folder: Path) -> Iterator[Row]:
    for name, generate, targets in (
        ("sparse", lambda: sparse(20_000, 10_000, 3.4), {"gaussian": 4, "als": 3}),
        ("sparse", lambda: sparse(100_000), {"gaussian": 25, "bias": NO_TARGET, "item_cf": NO_TARGET}),
        ("Jester-like", lambda: jester_like(552_000), {"bias": 12, "gaussian": NO_TARGET}),
    ):
        title = f"{name}, {_write(generate()[0], folder) / 1e6:.1f}M ratings"
        yield row(f"{title}: the first load, and the split", command(f"inspect {DATA}", folder))
        for model, target in targets.items():
            yield row(f"{title}: `{model}`", command(f"{DATA} model={model}", folder), target)
    title = f"100,000 users, 58,000 items, {_write(sparse(100_000, 58_000)[0], folder) / 1e6:.1f}M ratings"
    command(f"{DATA} model=gaussian split=holdout split.repeats=1 split.test_share=0.02", folder)
    yield row(f"{title}: `recommend run=best`", command("recommend run=best user=1", folder))
    yield row("the same for a second user", command("recommend run=best user=2", folder), 2)


def _write(ratings: pd.DataFrame, folder: Path) -> int:
    ratings.to_parquet(folder / "ratings.parquet")
    return len(ratings)


def jester_like(n_users: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Users of jester5k, drawn with replacement, with noise on each rating."""
    rng, jester = np.random.default_rng(0), api.load("jester5k")
    cells = jester.matrix()[rng.integers(jester.n_users, size=n_users)].tocoo()
    values = (cells.data + rng.normal(size=cells.nnz)).clip(-10, 10).round(2)
    texts = pd.DataFrame({"item": range(jester.n_items), "text": jester.texts})
    return pd.DataFrame({"user": cells.row, "item": cells.col, "rating": values}), texts


def sparse(n_users: int, n_items: int = 20_000, activity: float = 4.14) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By default about 100 stars a user, with a long tail of items and of activity, and tastes of rank 8."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(n_items) + 50)
    users = np.repeat(np.arange(n_users), (16 + rng.lognormal(activity, 0.9, n_users)).astype(int))
    items = rng.choice(n_items, len(users), p=popularity / popularity.sum())
    users, items = np.divmod(np.unique(users * n_items + items), n_items)
    tastes, traits = rng.normal(0, 0.45, (n_users, 9)), rng.normal(0, 0.45, (n_items, 9))
    liking = 3.5 + tastes[users, 0] + traits[items, 0] + np.vecdot(tastes[users, 1:], traits[items, 1:])
    stars = (liking + rng.normal(0, 0.7, len(users))).round().clip(1, 5)
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (5000, 6))])
    texts = pd.DataFrame({"item": range(n_items), "text": map(" ".join, rng.choice(words, (n_items, 20)))})
    return pd.DataFrame({"user": users, "item": items, "rating": stars}), texts
