from dataclasses import replace

import numpy as np
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.data.features import Features
from jester_eval.models import Bayes, Best, Content, ContentSVD, Gaussian
from jester_eval.models.kernels import blocks
from jester_eval.models.scorers import Factors
from tests.support import from_matrix, random_ratings

QUICK = Bayes(rank=4, sweeps=30)
N_USERS, N_ITEMS, NOISE = 300, 60, 0.5


@pytest.fixture(scope="module")
def world():
    """A user's group and an item's kind decide the rating, and a user is in another mood on each of three days."""
    rng = np.random.default_rng(0)
    groups, kinds = rng.choice([-1, 1], N_USERS), rng.choice([-1, 1], N_ITEMS)
    days, moods = rng.integers(3, size=(N_USERS, N_ITEMS)), rng.normal(0, 0.6, (N_USERS, 3))
    table = np.outer(groups, kinds) + np.take_along_axis(moods, days, 1) + rng.normal(0, NOISE, days.shape)
    ratings = from_matrix(np.where(rng.random(table.shape) < 0.5, table, np.nan))
    return replace(
        ratings,
        times=86_400.0 * days[ratings.users, ratings.items] + rng.integers(86_400, size=len(ratings)),
        user_features=Features(categories={"group": tuple((str(group),) for group in groups)}),
        item_features=Features(texts={"text": tuple("sweet cake" if kind > 0 else "sour lime" for kind in kinds)}),
    )


def parts(ratings, held_out):
    return ratings.subset(~held_out), ratings.subset(held_out)


def rmse(predictions, test):
    return np.sqrt(np.mean((predictions - test.values) ** 2))


def test_user_features_tell_the_taste_of_someone_who_has_rated_nothing(world):
    train, test = parts(world, world.users >= 240)
    models = [QUICK.replace().fit(data) for data in (train, replace(train, user_features=Features()))]
    informed, blind = (rmse(model.predict(train, test.users, test.items), test) for model in models)
    assert informed < 0.9 < 1.2 < blind  # Mood and noise come to 0.78, and with the taste to 1.27.
    assert [model.side_information() for model in models] == [["user features", "item texts"], ["item texts"]]


@pytest.mark.parametrize("model", [QUICK, Best(rank=4, views=500), Content()], ids=lambda model: model.label)
def test_texts_tell_who_will_like_an_item_that_nobody_has_rated(world, model):
    train, test = parts(world, world.items >= 45)
    assert rmse(model.replace().fit(train).predict(train, test.users, test.items), test) < 0.85


def test_a_ratings_own_time_is_read_only_on_request(world):
    train, test = parts(world, np.arange(len(world)) % 5 == 0)
    cells = train, test.users, test.items
    plain, timed = QUICK.replace().fit(train), QUICK.replace(use_time=True).fit(train)
    undated = QUICK.replace().fit(replace(train, times=None))
    assert (plain.needs_times, timed.needs_times) == (False, True)
    assert np.array_equal(plain.predict_at_times(*cells, test.times), undated.predict(*cells))
    assert rmse(timed.predict_at_times(*cells, test.times), test) < 1.2 * NOISE
    assert 1.3 * NOISE < rmse(timed.predict(*cells), test) < 1.03 * rmse(plain.predict(*cells), test)
    assert np.isfinite(timed.predict(replace(train, times=None), test.users, test.items)).all()
    assert "each held-out rating's own time" in set(timed.side_information()) - set(plain.side_information())
    with pytest.raises(UserError, match=r"use_time=true needs the times of the events"):
        timed.prepare(replace(train, times=None))


def test_spread_is_calibrated_and_follows_the_user():
    rng = np.random.default_rng(0)
    table = (
        rng.normal(size=(200, 1)) + rng.normal(size=60) + rng.normal(size=(200, 60)) * np.resize([0.5, 1], (60, 200)).T
    )
    train, test = parts(ratings := from_matrix(table), rng.random(len(ratings)) < 0.2)
    model, cells = QUICK.replace().fit(train), (train, test.users, test.items)
    spread = model.spread(*cells)
    assert np.std((model.predict(*cells) - test.values) / spread) == pytest.approx(1, abs=0.08)
    assert spread[test.users % 2 == 1].mean() > 1.4 * spread[test.users % 2 == 0].mean()


@pytest.mark.parametrize(
    "model",
    [Gaussian(), QUICK.replace(use_time=True), Best(rank=4, views=500), Content(), ContentSVD()],
    ids=lambda model: model.label,
)
def test_lists_and_single_requests_agree_with_predictions(world, model):
    model = model.replace().fit(world.subset((world.users < 240) & (world.items < 55)))
    given = world.subset((world.users % 7 > 0) & (world.items % 2 == 0)).rows(np.append(np.arange(N_USERS), [5, -1]))
    users, items = np.divmod(np.arange(given.n_users * N_ITEMS), N_ITEMS)
    table = model.predict(given, users, items).reshape(-1, N_ITEMS)
    np.testing.assert_allclose(model.list_scorer(given)(np.arange(given.n_users)), table, atol=1e-9)
    for user in (0, 1, 250, N_USERS, N_USERS + 1):
        alone = model.predict(given.of_users([user]), np.full(N_ITEMS, user), np.arange(N_ITEMS))
        np.testing.assert_allclose(alone, table[user], atol=1e-9)


def test_best_is_a_factor_model_on_a_large_catalogue():
    ratings = random_ratings(110, 310, 0.1)
    assert isinstance(Best(rank=2).fit(ratings).list_scorer(ratings), Factors)


@pytest.mark.parametrize("model", [Bayes(rank=4, sweeps=8), Best(rank=2, views=2000)], ids=lambda model: model.label)
def test_the_number_of_threads_changes_nothing(model, monkeypatch):
    ratings, answers = random_ratings(900, 12, 0.5), []
    for count in (1, 3):
        monkeypatch.setattr(blocks, "n_threads", lambda count=count: count)
        answers.append(model.replace().fit(ratings).predict(ratings, ratings.users, ratings.items))
    assert np.array_equal(*answers)


@pytest.mark.parametrize("model", [QUICK, Best(rank=2, views=500)], ids=lambda model: model.label)
def test_a_saved_model_is_not_fitted_again(world, model, tmp_path, monkeypatch):
    fitted = api.fit(world.subset(world.items > 0), model)
    api.save_model(fitted, tmp_path / "saved")
    monkeypatch.setattr(type(model), "fit", None)
    asked = {"ratings": {"j2": 1.5, "j3": -1}}
    assert api.load_model(tmp_path / "saved").recommend(**asked).equals(fitted.recommend(**asked))
