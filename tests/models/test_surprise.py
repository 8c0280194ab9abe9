"""Against stock Surprise."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
import surprise
from numpy.testing import assert_allclose
from scipy.stats import kstest, norm
from surprise.model_selection import KFold, cross_validate

from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.models import UserCF, as_model
from jester_eval.models.surprise_knn import BatchKNNWithMeans
from jester_eval.splits import Given
from tests.support import _, as_frame, from_matrix, predict_fold, predict_new_user, random_ratings

RATINGS = random_ratings(150, 30, 0.9)
FOLD = next(iter(Given(given=10).split(RATINGS)))


def dataset(ratings):
    return surprise.Dataset.load_from_df(as_frame(ratings), surprise.Reader(rating_scale=ratings.scale))


def stock_predictions(algorithm, fold):
    algorithm.fit(dataset(fold.train_and_given).build_full_trainset())
    return [algorithm.predict(row.user, row.item, clip=False).est for row in as_frame(fold.test).itertuples()]


@pytest.mark.parametrize("name", ["cosine", "pearson", "msd"])
@pytest.mark.parametrize(
    ("user_based", "k", "min_k", "min_support"), [(True, 5, 1, 1), (True, 40, 30, 15), (False, 5, 1, 1)]
)
def test_equals_stock_in_surprise_s_own_cross_validation(name, user_based, k, min_k, min_support):
    options = {"name": name, "user_based": user_based, "min_support": min_support}
    ours, stock = (cls(k, min_k, dict(options), verbose=False) for cls in (BatchKNNWithMeans, surprise.KNNWithMeans))
    assert isinstance(ours, surprise.KNNWithMeans)
    errors = [cross_validate(a, dataset(RATINGS), cv=KFold(3, random_state=0))["test_rmse"] for a in (ours, stock)]
    assert_allclose(*errors, atol=1e-9)
    cells = [*as_frame(RATINGS).head(200).itertuples(index=False), ("stranger", "j1", 0)]
    for mine, theirs in zip(
        [*ours.test(cells), ours.predict("u1", "j2")], [*stock.test(cells), stock.predict("u1", "j2")], strict=True
    ):
        assert mine.est == pytest.approx(theirs.est, abs=1e-6) and mine.details == theirs.details
    nearest = ours.get_neighbors(0, 3)  # Where similarities tie, either neighbour is right.
    assert len(set(nearest) - {0}) == 3
    assert_allclose(stock.sim[0, nearest], stock.sim[0, stock.get_neighbors(0, 3)])


@pytest.mark.parametrize("name", ["cosine", "pearson", "msd"])
def test_user_cf_equals_stock_with_one_test_user_at_a_time(name):
    ours = predict_fold(UserCF(similarity=name), FOLD)
    for user in np.unique(FOLD.test.users)[:3]:
        others = (RATINGS.users != user) & (FOLD.roles != 0)
        alone = replace(FOLD, roles=np.where(others, 3, FOLD.roles))
        stock = surprise.KNNWithMeans(25, sim_options={"name": name}, verbose=False)
        assert_allclose(ours[FOLD.test.users == user], stock_predictions(stock, alone), atol=1e-6)


def test_users_who_share_only_zeros_are_not_neighbours_and_do_not_crash():
    train = [[0, _, 9], [_, 4, 2]]
    assert_allclose(predict_new_user(UserCF(), train, [0, 2, _]), [1 + (2 - 3)])
    with pytest.raises(UserError, match="user_cf"):
        as_model({"name": "surprise_knn_means", "similarity": "cosine"}).fit(from_matrix([*train, [0, 2, _]]))


def test_a_misspelt_similarity_option_is_refused():
    with pytest.raises(UserError, match="min_support"):
        BatchKNNWithMeans(sim_options={"min_suport": 2})


@pytest.mark.parametrize(
    ("name", "stock"),
    [
        ("surprise_knn_basic", surprise.KNNBasic(verbose=False)),
        ("surprise_knn_zscore", surprise.KNNWithZScore(verbose=False)),
        ("surprise_knn_baseline", surprise.KNNBaseline(verbose=False)),
        ("surprise_baseline", surprise.BaselineOnly(verbose=False)),
        ("surprise_slope_one", surprise.SlopeOne()),
        ("surprise_coclustering", surprise.CoClustering(random_state=0)),
        ("surprise_svd", surprise.SVD(random_state=0)),
        ("surprise_svdpp", surprise.SVDpp(random_state=0)),
        ("surprise_nmf", surprise.NMF(random_state=0)),
        (
            {"name": "surprise_svd", "lr_bu": 0.1, "init_mean": 0.1},
            surprise.SVD(lr_bu=0.1, init_mean=0.1, random_state=0),
        ),
        ({"name": "surprise_baseline", "method": "sgd"}, surprise.BaselineOnly({"method": "sgd"}, verbose=False)),
        ({"name": "surprise_knn_baseline", "reg_u": 1}, surprise.KNNBaseline(bsl_options={"reg_u": 1}, verbose=False)),
    ],
)
def test_the_adapter_equals_stock_on_whole_positive_ratings(name, stock):
    ratings = from_matrix(np.random.default_rng(0).integers(1, 6, (30, 12)), (1, 5))
    fold = next(iter(Given(given=6).split(ratings)))
    fold = replace(fold, roles=np.where(ratings.users == 0, 0, fold.roles))  # Both then number the items alike.
    assert_allclose(predict_fold(as_model(name), fold), stock_predictions(stock, fold), atol=1e-6)


@pytest.mark.parametrize("name", [name for name in catalog.names("model") if name.startswith("surprise_")])
def test_the_scale_does_not_change_what_a_model_learns(name):
    stars = np.random.default_rng(1).integers(1, 6, (24, 10))

    def share_of_scale(low, high):
        fold = next(iter(Given(given=6).split(from_matrix(low + (stars - 1) / 4 * (high - low), (low, high)))))
        return (predict_fold(as_model(name), fold) - low) / (high - low)

    on_stars = share_of_scale(1, 5)
    assert np.isfinite(on_stars).all()
    for scale in [(0, 100), (0, 1000), (0, 1), (-10, 10)]:
        assert_allclose(share_of_scale(*scale), on_stars, atol=1e-6)


@pytest.mark.parametrize("name", ["SVD", "SVDpp", "NMF", "CoClustering"])
def test_every_parameter_is_taken_with_its_default(name):
    stock = {key: each.default for key, each in inspect.signature(getattr(surprise, name)).parameters.items()}
    ours = as_model(f"surprise_{name.lower()}").values()
    for key in stock.keys() - {"random_state", "verbose", "cache_ratings"}:
        assert ours[key] == stock[key]


@pytest.mark.parametrize(
    "spec",
    [
        {"name": "surprise_svd", "lr_all": 2},
        {"name": "surprise_svdpp", "lr_all": 2, "n_epochs": 1},
        {"name": "surprise_baseline", "method": "sgd", "learning_rate": 3},
    ],
)
def test_a_fit_that_diverges_fails_with_its_cause(spec):
    with pytest.raises(UserError, match=r"diverged.*Lower model\.l"):
        as_model(spec).fit(RATINGS)


def test_a_random_guess_is_normal_and_depends_on_its_cell_alone():
    model = as_model("surprise_normal").fit(RATINGS)
    guesses = model.predict(RATINGS, RATINGS.users, RATINGS.items)
    assert kstest(guesses, norm(RATINGS.values.mean(), RATINGS.values.std()).cdf).pvalue > 0.01
    alone = RATINGS.rows(np.array([7]))
    assert_allclose(model.predict(alone, alone.users, alone.items), guesses[RATINGS.users == 7])
    other_seed = model.replace(seed=1).fit(RATINGS).predict(RATINGS, RATINGS.users, RATINGS.items)
    assert abs(np.corrcoef(guesses, other_seed)[0, 1]) < 0.05


def test_slope_one_keeps_the_decimals_that_stock_drops():
    ratings = from_matrix([[0.9, 0.2], [_, 0.5]])
    model = as_model("surprise_slope_one").fit(ratings)
    assert_allclose(model.predict(ratings, np.array([1]), np.array([0])), [0.5 + 0.7])


def test_nmf_predicts_negative_ratings():
    predictions = predict_fold(as_model("surprise_nmf"), FOLD)
    assert (predictions[FOLD.test.values < -5] < 0).mean() > 0.8


@pytest.mark.parametrize("name", ["knn_means", "knn_zscore", "knn_baseline", "knn_basic", "slope_one"])
def test_hidden_fallbacks_are_gaps(name):
    ratings = from_matrix([[1, 2, _, _], [_, _, 3, 4], [2, _, _, _]])
    answers = as_model(f"surprise_{name}").fit(ratings).predict(ratings, np.array([2, 2]), np.array([1, 3]))
    assert np.isnan(answers).tolist() == [False, True]


def test_a_stock_knn_too_large_for_memory_is_refused_up_front():
    crowd = replace(RATINGS, user_ids=np.empty(2_000_000, dtype=object))
    with pytest.raises(UserError, match=r"2,000,000 users needs about 96,000\.0 GB.*model=user_cf"):
        as_model("surprise_knn_basic").prepare(crowd)
