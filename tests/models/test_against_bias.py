"""The accurate models must not be clearly worse than `bias`, however the ratings are split."""

from functools import cache

import numpy as np
import pytest

from jester_eval import api
from jester_eval.data import Ratings
from jester_eval.models import Bayes, Best, Bias, Gaussian

MOST_EXCESS = 1.005


@cache
def long_tailed():
    """Stars, where the popular items are the better ones, and each user favours one of two kinds."""
    rng = np.random.default_rng(0)
    popularity, activity = 8 / (np.arange(400) + 8), rng.lognormal(0, 0.7, (500, 1))
    tastes = rng.choice([-1, 1], (500, 1)) * rng.choice([-1, 1], 400)
    users, items = np.nonzero(rng.random(tastes.shape) < activity * popularity * (1 + tastes / 2))
    quality = 0.35 * np.log(popularity) + rng.normal(4, 0.3, 400)
    stars = quality[items] + rng.normal(0, 0.4, 500)[users] + rng.normal(0.3 * tastes[users, items], 0.8)
    ids = [list(map(str, range(size))) for size in tastes.shape]
    return Ratings.from_codes(users, items, stars.round().clip(1, 5), *ids, (1, 5))


@cache
def dense():
    jester = api.load("jester5k")
    return jester.subset((jester.users < 800) & (jester.items < 28)).compact()


def roles(ratings, split):
    """Whether each rating trains, and whether it is held out. The rest are given."""
    rng = np.random.default_rng(1)
    user_draws, item_draws = rng.random(ratings.n_users)[ratings.users], rng.random(ratings.n_items)[ratings.items]
    draws = rng.random(len(ratings))
    if split.startswith("given"):
        return user_draws > 0.25, (user_draws <= 0.25) & (draws >= {"given none": 0, "given some": 0.3}[split])
    arrival = np.maximum(user_draws, item_draws)
    times = {"ratings": draws, "items": item_draws, "time": arrival + (1 - arrival) * draws**3}[split]
    held_out = times > np.quantile(times, 0.7)
    return ~held_out, held_out


@pytest.mark.parametrize("split", ["given none", "given some", "ratings", "items", "time"])
@pytest.mark.parametrize("data", [dense, long_tailed])
@pytest.mark.parametrize(
    "model", [Gaussian(), Bayes(rank=6, sweeps=30), Best(views=3000, rank=4, chains=1)], ids=lambda model: model.label
)
def test_is_not_clearly_worse_than_bias(model, data, split):
    ratings = data()
    trains, held_out = roles(ratings, split)
    train, given, test = (ratings.subset(cells) for cells in (trains, ~held_out, held_out))

    def error(model):
        predictions = model.replace().fit(train).predict(given, test.users, test.items)
        return np.sqrt(np.mean((predictions.clip(*ratings.scale) - test.values) ** 2))

    assert error(model) < MOST_EXCESS * error(Bias())
