"""Features that were computed from the ratings are left out, whatever their names, and real ones stay."""

import numpy as np
import pandas as pd
import pytest

from jester_eval import api


def rated(n_users, n_items, density, seed=0):
    """Return ratings from 1 to 5, and the items' prices, which explain most of what makes an item good."""
    rng = np.random.default_rng(seed)
    price = rng.normal(size=n_items)
    quality = 3 + 0.7 * price + rng.normal(0, 0.3, n_items)
    stars = np.round(quality + rng.normal(0, 0.4, (n_users, 1)) + rng.normal(0, 0.8, (n_users, n_items))).clip(1, 5)
    users, items = np.nonzero(rng.random(stars.shape) < density * rng.uniform(0.3, 1.7, n_items))
    frame = pd.DataFrame({"user": users, "item": items, "rating": stars[users, items]})
    return frame, pd.Series(np.round(20 + 5 * price, 2)).rename_axis("item")


def kept(frame, kind, table, **options):
    ratings = api.from_frame(frame, **{f"{kind}s": table}, **options)
    features = ratings.user_features if kind == "user" else ratings.item_features
    return [*features.numbers, *features.categories]


@pytest.mark.parametrize("kind", ["user", "item"])
@pytest.mark.parametrize("statistic", ["mean", "sum", "count"])
def test_a_statistic_is_left_out_in_any_disguise(kind, statistic):
    frame = rated(150, 120, 0.15)[0]
    values = frame.groupby(kind)["rating"].agg(statistic)
    standard = (values - values.mean()) / values.std()
    disguises = {
        "exact": values,
        "rounded": values.round(),
        "percent": 20 * values.round(),
        "rescaled": (7 - 3 * standard).round(1),
        "logged": np.log(values).round(2),
        "ranked": values.rank(ascending=False, method="first"),
        "cubed": values**3,
        "bands": pd.qcut(values, 3, labels=["low", "fair", "high"]).astype(str),
        "partly known": values[::2],
    }
    table = pd.DataFrame(disguises).assign(year=1990 + values.index * 7 % 30)
    assert kept(frame, kind, table) == ["year"]


def test_a_disguised_mean_is_left_out_of_a_catalogue_too_small_for_its_order_to_tell():
    frame = rated(20, 12, 0.5)[0]
    means = frame.groupby("item")["rating"].mean()
    disguises = {
        "halves": (2 * means).round() / 2,
        "ranked": means.rank(ascending=False, method="first"),
        "rescaled": (7 - 3 * means).round(1),
    }
    assert kept(frame, "item", pd.DataFrame(disguises), scale=(1, 5)) == []


@pytest.mark.parametrize(("n_users", "n_items", "density"), [(12, 8, 0.8), (40, 15, 0.6), (150, 60, 0.4)])
def test_a_real_feature_stays_however_well_it_predicts(n_users, n_items, density):
    for seed in range(5):
        frame, price = rated(n_users, n_items, density, seed)
        means = frame.groupby("item")["rating"].mean()
        table = pd.DataFrame({"price": price, "dear": (price > 20).astype(int), "review_score": means.round(2)})
        assert kept(frame, "item", table, scale=(1, 5)) == ["price", "dear"]


def test_a_name_alone_decides_nothing_and_the_user_has_the_last_word():
    frame = rated(100, 40, 0.3)[0]
    means = frame.groupby("item")["rating"].mean()
    table = pd.DataFrame({"age_rating": 6 * (means.index % 4), "weight": means})
    assert kept(frame, "item", table) == ["age_rating"]
    assert kept(frame, "item", table, trusted_features=["weight"]) == ["age_rating", "weight"]
    assert "weight (made from each item's mean rating" in api.from_frame(frame, items=table).notes[-1]


def test_a_sites_own_average_is_left_out_of_a_sample_of_its_ratings():
    frame = rated(600, 40, 0.3)[0]
    table = frame.groupby("item")["rating"].mean().to_frame("stars")
    assert kept(frame[frame["user"] < 50], "item", table) == []


def test_sales_and_means_of_the_test_file_are_left_out():
    frame, price = rated(150, 60, 0.3)
    log = frame.loc[frame.index.repeat(frame["rating"].astype(int)), ["user", "item"]].assign(quantity=2)
    table = pd.DataFrame({"price": price, "sold": 2 * log["item"].value_counts()}).rename_axis("item")
    assert kept(log, "item", table, feedback="implicit") == ["price"]
    test = frame[::4]
    table = pd.DataFrame({"price": price, "hint": test.groupby("item")["rating"].mean()})
    assert kept(frame.drop(test.index), "item", table, test=test) == ["price"]


def test_means_with_noise_are_left_out_of_movielens(load, sparse_dir, write):
    path = sparse_dir / "ml-100k" / "u1.test"
    means = pd.read_csv(path, sep="\t", names=["user", "item", "rating", "time"]).groupby("item")["rating"].mean()
    noisy = means + np.random.default_rng(0).normal(0, 0.2, len(means))
    table = pd.DataFrame({"length": means.index % 7, "review_score": means.round(1), "buzz": noisy})
    assert list(load(path, items=write(table.to_csv())).item_features.numbers) == ["length"]


def test_shares_of_likes_and_blurred_means_are_left_out_of_sparse_ratings():
    frame, price = rated(300, 200, 0.03)
    means = frame.groupby("item")["rating"].mean()
    likes = {level: (frame["rating"] >= level).groupby(frame["item"]) for level in (3, 5)}
    columns = {
        "price": price,
        "approval": 100 * likes[3].mean().round(2),
        "verdict": means.map("{:.1f}/5".format),
        "fans": likes[5].sum(),
        "buzz": means + np.random.default_rng(0).normal(0, 0.3, len(means)),
    }
    assert kept(frame, "item", pd.DataFrame(columns)) == ["price"]


@pytest.mark.parametrize(("n_users", "n_items", "density"), [(100, 60, 0.2), (300, 300, 0.02), (300, 60, 0.4)])
def test_a_price_stays_even_if_nothing_else_decides_the_ratings(n_users, n_items, density):
    rng = np.random.default_rng(0)
    price = pd.Series(rng.normal(20, 5, n_items).round(2), name="price").rename_axis("item")
    users, items = np.nonzero(rng.random((n_users, n_items)) < density)
    stars = np.round(price.to_numpy()[items] / 5 - 0.7 + rng.normal(0, 0.4, len(items))).clip(1, 5)
    assert kept(pd.DataFrame({"user": users, "item": items, "rating": stars}), "item", price.to_frame()) == ["price"]
