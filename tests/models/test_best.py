from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.data import Jester5k2016, Ratings
from jester_eval.models import Best, Gaussian
from jester_eval.models.best import network
from jester_eval.models.best.features import PERSONAL_FEATURES, Describer, Inputs
from jester_eval.models.best.views import cross_fitted_views
from jester_eval.splits import Given, SplitFile


def complete(table):
    users, items = np.indices(table.shape).reshape(2, -1)
    ids = [list(map(str, range(size))) for size in table.shape]
    return Ratings.from_codes(users, items, table.ravel(), *ids, (-8, 8))


def first_fold(ratings, given=8):
    return next(iter(Given(given=given).split(ratings, 0)))


def ask(method, fold):
    return method(fold.given, fold.test.users, fold.test.items)


def error(model, fold):
    return np.sqrt(np.mean((ask(model.predict, fold).clip(*fold.ratings.scale) - fold.test.values) ** 2))


@pytest.fixture(scope="module")
def loud_and_quiet():
    """Even users rate five times as boldly as odd ones, which no single normal distribution can tell."""
    rng = np.random.default_rng(0)
    loudness = np.resize([2.0, 0.4], 800)[:, None]
    return complete(loudness * (np.linspace(-1.5, 1.5, 24) + rng.normal(size=(800, 24))) + rng.normal(size=(800, 1)))


@pytest.fixture(scope="module")
def fitted(loud_and_quiet):
    return Best(views=15_000).fit(first_fold(loud_and_quiet).train)


def test_learns_what_the_gaussian_cannot(loud_and_quiet, fitted):
    fold = first_fold(loud_and_quiet)
    assert error(fitted, fold) < 0.99 * error(Gaussian().fit(fold.train), fold)


def test_spread_is_calibrated_and_follows_the_user(loud_and_quiet, fitted):
    fold = first_fold(loud_and_quiet)
    spread, loud = ask(fitted.spread, fold), fold.test.users % 2 == 0
    assert np.std((ask(fitted.predict, fold) - fold.test.values) / spread) == pytest.approx(1, abs=0.15)
    assert spread[loud].mean() > 3 * spread[~loud].mean()


def test_a_prediction_ignores_other_users(loud_and_quiet, fitted):
    fold = first_fold(loud_and_quiet)
    user = fold.test.users[-1]
    own = fold.test.users == user
    alone = fitted.predict(fold.given.subset(fold.given.users == user), fold.test.users[own], fold.test.items[own])
    np.testing.assert_allclose(alone, ask(fitted.predict, fold)[own], atol=1e-9)


def test_the_seed_decides_the_result_on_any_scale(loud_and_quiet):
    def predictions(ratings, seed):
        fold = first_fold(ratings)
        return ask(Best(views=2000, seed=seed).fit(fold.train).predict, fold)

    plain = predictions(loud_and_quiet, 0)
    stretched = replace(loud_and_quiet, values=loud_and_quiet.values * 10 + 80, scale=(0, 160))
    assert np.array_equal(plain, predictions(loud_and_quiet, 0))
    assert not np.array_equal(plain, predictions(loud_and_quiet, 1))
    np.testing.assert_allclose((predictions(stretched, 0) - 80) / 10, plain, atol=1e-3)


@pytest.mark.parametrize("n_given", [0, 1, 8, 23])
def test_does_no_harm_where_the_gaussian_is_the_truth(n_given):
    rng = np.random.default_rng(0)
    ratings = complete(rng.normal(size=(3000, 24)) + rng.normal(size=(3000, 1)))
    train = first_fold(ratings).train
    train = train.subset(train.users < 200)
    fold = first_fold(ratings.subset(ratings.users >= 200).compact(), n_given)
    assert error(Best(epochs=6).fit(train), fold) < 1.003 * error(Gaussian().fit(train), fold)


def test_views_are_described_without_their_own_user():
    """Each item has one rater, so an item's mean can only correlate with its rating through a leak."""
    rng = np.random.default_rng(0)
    items = np.arange(2000)
    ids = list(map(str, items))
    ratings = Ratings.from_codes(items // 10, items, rng.normal(size=2000), ids[:200], ids, (-5, 5))
    batches = list(chain(*cross_fitted_views(ratings, Describer().fit(ratings), 400, 4, rng)))
    hidden = [np.nonzero(views.importance) for views in batches]
    means = [views.inputs.items[3, items] for views, (_, items) in zip(batches, hidden, strict=True)]
    values = [
        (views.inputs.personal[:, 0] + views.targets)[cells] for views, cells in zip(batches, hidden, strict=True)
    ]
    assert abs(np.corrcoef(np.concatenate(means), np.concatenate(values))[0, 1]) < 0.15


def random_network(rng):
    """Return the weights of a network with 8 hidden units for a cell, and inputs for 3 users and 6 items."""
    shapes = {"user": (4, 7), "cell": (5, 8), "shift": (7, 8), "output": (7, 2 * (8 + 5))}
    inputs = Inputs(rng.normal(size=(3, 4)), rng.normal(size=(5, 6)), rng.normal(size=(3, 2, 6)))
    inputs.items[PERSONAL_FEATURES] = 0
    return {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}, inputs


@given(seed=st.integers(0, 1000))
def test_the_compiled_network_equals_its_formula(seed):
    weights, inputs = random_network(np.random.default_rng(seed))
    outputs = network.ForwardPass(weights, inputs).outputs
    for user, item in np.ndindex(3, 6):
        cell = inputs.items[:, item].copy()
        cell[PERSONAL_FEATURES] = inputs.personal[user, :, item]
        user_units = np.maximum(inputs.users[user] @ weights["user"], 0)
        cell_units = np.maximum(cell @ weights["cell"] + user_units @ weights["shift"], 0)
        expected = 0.2 * (user_units @ weights["output"]).reshape(2, -1) @ np.append(cell_units, cell)
        np.testing.assert_allclose(outputs[user, :, item], expected, atol=1e-12)


@given(seed=st.integers(0, 1000))
def test_gradients_match_finite_differences(seed):
    rng = np.random.default_rng(seed)
    (weights, inputs), targets, importance = random_network(rng), rng.normal(size=(3, 6)), rng.random((3, 6))
    run = network.ForwardPass(weights, inputs)
    squares = (run.outputs[:, 0] - targets) ** 2

    def loss(changed):
        mean, log_variance = network.ForwardPass(weights | changed, inputs).outputs.swapaxes(0, 1)
        surprise = log_variance + squares * np.exp(-log_variance)
        return np.sum(importance * ((mean - targets) ** 2 / 2 + network.VARIANCE_LOSS_WEIGHT * surprise))

    for name, gradient in run.gradients(targets, importance).items():
        step = rng.normal(0, 1e-8, gradient.shape)
        change = loss({name: weights[name] + step}) - loss({name: weights[name] - step})
        assert change / 2 == pytest.approx(np.sum(gradient * step), rel=1e-3, abs=1e-13)


@pytest.mark.slow
def test_meets_its_target_on_the_reference_split(reference_dir):
    split = SplitFile(path=reference_dir / "given15-split.csv.gz").split(Jester5k2016().load(), 0)
    assert np.mean([error(Best().fit(fold.train), fold) for fold in split]) <= 4.243
