import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from jester_eval.common.errors import UserError
from jester_eval.data import File, Jester5k2016, Ratings
from jester_eval.models import Best, Bias, Gaussian
from jester_eval.splits import Given, SplitFile


def ratings_of(table, scale=(-20, 20)):
    users, items = np.nonzero(~np.isnan(table))
    ids = [[f"{kind}{number}" for number in range(size)] for kind, size in zip("ui", table.shape, strict=True)]
    return Ratings.from_codes(users, items, table[users, items], *ids, scale)


def normal_ratings(n_users, n_items, density, seed=0):
    """Ratings with three factors, and their true means and covariance."""
    rng = np.random.default_rng(seed)
    means, loadings = rng.normal(size=n_items), rng.normal(size=(n_items, 3)) + np.array([1.5, 0, 0])
    covariance = loadings @ loadings.T + np.diag(rng.uniform(1, 3, n_items))
    table = rng.multivariate_normal(means, covariance, n_users)
    table[rng.random(table.shape) > density] = np.nan
    return ratings_of(table), means, covariance


def asked(fold):
    return fold.given, fold.test.users, fold.test.items


def rmse(model, split):
    errors = [model.fit(f.train).predict(*asked(f)).clip(*f.ratings.scale) - f.test.values for f in split]
    return np.mean([np.sqrt(np.mean(error**2)) for error in errors])


@pytest.mark.parametrize(("n_items", "density", "full"), [(12, 0.6, 1), (60, 0.2, 0)])
def test_recovers_the_conditional_distribution_that_made_the_data(n_items, density, full):
    ratings, means, covariance = normal_ratings(8000, n_items, density)
    model = Gaussian().fit(ratings)
    assert model.facts() == {"full_covariance": full}
    seen, values = [0, 3, 5, 8], np.array([2.0, -1.0, 0.0, 3.0])
    table = np.full((1, n_items), np.nan)
    table[0, seen] = values
    grid = np.linspace(-25, 25, 2001)
    for item in (1, 4, 9):
        joint = multivariate_normal(means[[*seen, item]], covariance[np.ix_([*seen, item], [*seen, item])])
        density = joint.pdf(np.column_stack([np.tile(values, (len(grid), 1)), grid]))
        mean = np.average(grid, weights=density)
        deviation = np.sqrt(np.average((grid - mean) ** 2, weights=density))
        cell = (ratings_of(table), np.array([0]), np.array([item]))
        assert model.predict(*cell)[0] == pytest.approx(mean, abs=0.15 * deviation)
        assert model.spread(*cell)[0] == pytest.approx(deviation, rel=0.07)


@pytest.mark.parametrize("covariance", ["auto", "low_rank"])
def test_follows_a_change_of_scale(covariance):
    ratings = normal_ratings(600, 12, 0.7)[0]
    stretched = replace(ratings, values=ratings.values * 50 + 1000, scale=(0, 2000))
    answers = []
    for data in (ratings, stretched):
        fold = next(iter(Given(given=3).split(data, 0)))
        model = Gaussian(covariance=covariance).fit(fold.train)
        answers.append((model.predict(*asked(fold)), model.spread(*asked(fold))))
    np.testing.assert_allclose((answers[1][0] - 1000) / 50, answers[0][0], atol=1e-3)
    np.testing.assert_allclose(answers[1][1] / 50, answers[0][1], atol=1e-3)


def test_a_sample_of_users_depends_on_the_seed_and_gives_nearly_the_same_answers():
    fold = next(iter(Given(given=3).split(normal_ratings(4000, 12, 0.7)[0], 0)))
    models = Gaussian(), Gaussian(max_users=2000), Gaussian(max_users=2000), Gaussian(max_users=2000, seed=1)
    whole, sampled, again, other = (model.fit(fold.train).predict(*asked(fold)) for model in models)
    assert np.array_equal(sampled, again)
    assert not np.array_equal(sampled, other)
    assert np.std(sampled - whole) < 0.1 * np.std(whole)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unfitted", [Gaussian(), Best(views=100, rank=2)])
@given(
    shape=st.tuples(st.sampled_from([1, 2, 5, 120, 300]), st.sampled_from([1, 2, 3, 10])),
    levels=st.integers(1, 5),
    density=st.sampled_from([0.3, 1.0]),
    constant_users=st.booleans(),
)
def test_answers_every_cell_of_degenerate_data(unfitted, shape, levels, density, constant_users):
    rng = np.random.default_rng(0)
    table = rng.integers(1, 1 + levels, (shape[0], 1) if constant_users else shape) * np.ones(shape)
    table[1:][rng.random(table[1:].shape) > density] = np.nan
    ratings = ratings_of(table, (1, 5))
    train = ratings.subset(ratings.items < max(1, ratings.n_items - 1)) if density < 1 else ratings
    model = pickle.loads(pickle.dumps(unfitted.replace().fit(train)))
    users, items = np.divmod(np.arange(ratings.n_users * ratings.n_items), ratings.n_items)
    cells = (ratings.subset(ratings.users > 0), users, items)
    assert np.isfinite(model.predict(*cells)).all()
    assert np.all((model.spread(*cells) > 0) & (model.spread(*cells) < 20))
    if levels == 1:
        np.testing.assert_allclose(model.predict(*cells), 1, atol=1e-3)


def test_an_unrated_item_gets_a_typical_mean_however_popularity_and_liking_are_linked():
    rng = np.random.default_rng(0)
    liking = np.linspace(-3, 3, 30)
    table = liking + rng.normal(size=(1000, 30))
    table[rng.random(table.shape) > 0.7 + liking / 10] = np.nan
    table[:, 15] = np.nan
    ratings = ratings_of(table)
    nothing = ratings.subset(np.zeros(len(ratings), dtype=bool))
    assert -3.5 < Gaussian().fit(ratings).predict(nothing, np.array([0]), np.array([15]))[0] < 3.5


def test_refuses_a_rank_that_cannot_fit_in_memory():
    n_items = 20_000_000
    ratings = replace(ratings_of(np.eye(2)), item_ids=np.broadcast_to(np.array("i", dtype=object), n_items))
    with pytest.raises(UserError, match=r"lower model\.rank"):
        Gaussian(rank=64).fit(ratings)


@pytest.mark.parametrize(("n_users", "share"), [(12, 1.0), (600, 0.06)])
def test_is_no_worse_than_bias_on_tiny_or_thin_data(data_dir, n_users, share):
    jester = Jester5k2016().load()
    kept = (jester.users < n_users) & (np.random.default_rng(0).random(len(jester)) < share)
    split = Given(given=2).split(jester.subset(kept).compact(), 0)
    assert rmse(Gaussian(), split) < 1.005 * rmse(Bias(), split)


def test_meets_its_target_on_the_reference_split(reference_dir):
    split = SplitFile(path=reference_dir / "given15-split.csv.gz").split(Jester5k2016().load(), 0)
    assert rmse(Gaussian(), split) < 4.268


def test_beats_tuned_matrix_factorisation_on_movielens(recommenderlab_dir):
    split = Given().split(File(path=recommenderlab_dir / "MovieLense.rda").load(), 0)
    cornac_mf = 0.9442
    assert rmse(Gaussian(), split) < cornac_mf


@pytest.mark.parametrize("covariance", ["auto", "low_rank"])
def test_an_unrated_item_gets_the_users_damped_mean(covariance):
    ratings = normal_ratings(600, 12, 0.8)[0]
    train = ratings.subset(ratings.items > 0)
    model, table = Gaussian(covariance=covariance).fit(train), np.full((1, 12), np.nan)
    table[0, [2, 5, 7]] = 9, 4, 5
    cell = (ratings_of(table), np.array([0]), np.array([0]))
    assert model.facts() == {"full_covariance": covariance == "auto"}
    assert model.predict(*cell)[0] == pytest.approx((18 + 5 * train.values.mean()) / 8)
