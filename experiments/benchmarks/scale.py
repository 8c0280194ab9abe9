"""Whole tracked commands on generated ratings, at a quarter of the full size and at the full size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from commands import command, row
from measure import Row

from jester_eval import api

MODELS = ("item_cf", "svd", "content_svd", "gaussian", "user_cf model.sample=20000")


def rows(folder: Path) -> Iterator[Row]:
    for name, generate, users in (("Jester-like", jester_like, 552_000), ("sparse", sparse, 100_000)):
        for share in (4, 1):
            ratings, texts = generate(users // share)
            ratings.to_parquet(folder / "ratings.parquet")
            texts.to_csv(folder / "texts.csv", index=False)
            title = f"{name}, {len(ratings) / 1e6:.1f}M ratings"
            del ratings
            data = "data=file data.path=ratings.parquet data.texts=texts.csv"
            yield row(f"{title}: load and split", command(f"inspect {data}", folder))
            for model in ("bias", *(MODELS if share == 1 else ())):
                yield row(f"{title}: `{model}`", command(f"{data} model={model}", folder), most_bytes=8e9)
        yield row(f"{title}: refusing a stock k-NN", command(f"{data} model=surprise_knn_means", folder, status=1))


def jester_like(n_users: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Users of jester5k, drawn with replacement, with noise on each rating."""
    rng, jester = np.random.default_rng(0), api.load("jester5k")
    cells = jester.matrix()[rng.integers(jester.n_users, size=n_users)].tocoo()
    values = (cells.data + rng.normal(size=cells.nnz)).clip(-10, 10).round(2)
    texts = pd.DataFrame({"item": range(jester.n_items), "text": jester.texts})
    return pd.DataFrame({"user": cells.row, "item": cells.col, "rating": values}), texts


def sparse(n_users: int, n_items: int = 20_000) -> tuple[pd.DataFrame, pd.DataFrame]:
    """About 100 stars a user, with a long tail of items and of activity, and tastes of rank 8."""
    rng = np.random.default_rng(0)
    popularity = 1 / (np.arange(n_items) + 50)
    users = np.repeat(np.arange(n_users), (16 + rng.lognormal(4.14, 0.9, n_users)).astype(int))
    items = rng.choice(n_items, len(users), p=popularity / popularity.sum())
    users, items = np.divmod(np.unique(users * n_items + items), n_items)
    tastes, traits = rng.normal(0, 0.45, (n_users, 9)), rng.normal(0, 0.45, (n_items, 9))
    liking = 3.5 + tastes[users, 0] + traits[items, 0] + np.vecdot(tastes[users, 1:], traits[items, 1:])
    stars = (liking + rng.normal(0, 0.7, len(users))).round().clip(1, 5)
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (5000, 6))])
    texts = pd.DataFrame({"item": range(n_items), "text": map(" ".join, rng.choice(words, (n_items, 20)))})
    return pd.DataFrame({"user": users, "item": items, "rating": stars}), texts
