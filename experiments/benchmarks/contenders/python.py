"""One Python library's model on the folds in ratings.csv: python.py LIBRARY MODEL SETTINGS_AS_JSON

A library is a function from a fold to a callable that fits and predicts. Only that callable is timed, so
building the library's own data structures is free. Each pass over the folds prints its seconds.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

TRAIN, GIVEN, TEST = range(3)
Work = Callable[[], Any]


def jester_eval(fold: pd.DataFrame, name: str, settings: dict[str, Any]) -> Work:
    from jester_eval.data import Ratings
    from jester_eval.models import as_model
    from jester_eval.splits import Fold

    ids = ([str(n) for n in range(fold[column].max() + 1)] for column in ("user", "item"))
    scale = (fold["rating"].min(), fold["rating"].max())
    ratings = Ratings.from_codes(*(fold[column].to_numpy() for column in ("user", "item", "rating")), *ids, scale)
    parts = Fold(ratings, fold["role"].to_numpy())
    train, given, users, items = parts.train, parts.given, parts.test.users, parts.test.items
    model = as_model({"name": name, **settings})
    model.prepare(ratings)
    return lambda: model.fit(train).predict(given, users, items)


def lenskit(fold: pd.DataFrame, name: str, settings: dict[str, Any]) -> Work:
    """The scorer is called directly with each user's history, which skips the pipeline's overhead."""
    from lenskit.als import BiasedMFScorer
    from lenskit.data import ItemList, RecQuery, from_interactions_df
    from lenskit.knn import ItemKNNScorer, UserKNNScorer
    from lenskit.sklearn.svd import BiasedSVDScorer

    scorers = {"UserKNN": UserKNNScorer, "ItemKNN": ItemKNNScorer, "ALS": BiasedMFScorer, "SVD": BiasedSVDScorer}
    known = fold[fold["role"] <= (GIVEN if name in ("ALS", "SVD") else TRAIN)]
    data = from_interactions_df(known.rename(columns={"user": "user_id", "item": "item_id"}).drop(columns="role"))
    answerable = fold["item"].isin(known["item"])  # Its item k-NN crashes on the others.
    histories = {
        user: ItemList(item_ids=rows["item"].to_numpy(), rating=rows["rating"].to_numpy())
        for user, rows in fold[answerable & (fold["role"] == GIVEN)].groupby("user")
    }
    queries = [
        (RecQuery(user_id=user, history_items=histories[user]), ItemList(item_ids=rows["item"].to_numpy()))
        for user, rows in fold[answerable & (fold["role"] == TEST)].groupby("user")
    ]
    asked = answerable[fold["role"] == TEST].to_numpy()

    def work() -> Any:
        scorer = scorers[name](**settings)
        scorer.train(data)
        predictions = np.full(len(asked), np.nan)
        predictions[asked] = np.concatenate([scorer(query, items).scores() for query, items in queries])
        return predictions

    return work


def cornac(fold: pd.DataFrame, name: str, settings: dict[str, Any]) -> Work:
    """`score(user)` predicts all of a user's items in one call."""
    import cornac

    known = fold.loc[fold["role"] <= GIVEN, ["user", "item", "rating"]]
    data = cornac.data.Dataset.from_uir(list(known.itertuples(index=False, name=None)))
    queries = [
        (data.uid_map[user], np.array([data.iid_map.get(item, -1) for item in rows["item"]]))
        for user, rows in fold[fold["role"] == TEST].groupby("user")
    ]

    def work() -> Any:
        model = getattr(cornac.models, name)(verbose=False, num_threads=2, **settings).fit(data)
        return np.concatenate([np.where(items < 0, np.nan, model.score(user)[items]) for user, items in queries])

    return work


def surprise(fold: pd.DataFrame, name: str, settings: dict[str, Any]) -> Work:
    import surprise

    reader = surprise.Reader(rating_scale=(fold["rating"].min(), fold["rating"].max()))
    cells = fold[["user", "item", "rating"]]
    train = surprise.Dataset.load_from_df(cells[fold["role"] <= GIVEN], reader).build_full_trainset()
    test = list(cells[fold["role"] == TEST].itertuples(index=False, name=None))
    return lambda: [answer.est for answer in getattr(surprise, name)(**settings).fit(train).test(test)]


def main(library: str, name: str, settings: str) -> None:
    warnings.simplefilter("ignore")
    prepare = {function.__name__: function for function in (jester_eval, lenskit, cornac, surprise)}[library]
    table = pd.read_csv("ratings.csv")
    spent = 0.0
    for _ in range(5):
        seconds, predictions = 0.0, []
        for roles in table.columns[3:]:
            work = prepare(table.iloc[:, :3].assign(role=table[roles]), name, json.loads(settings))
            began = time.perf_counter()
            predictions.append(work())
            seconds += time.perf_counter() - began
        np.concatenate(predictions).astype(np.float64).tofile("predictions.bin")
        print("seconds", seconds, flush=True)
        if (spent := spent + seconds) > 5:
            break


if __name__ == "__main__":
    main(*sys.argv[1:])
