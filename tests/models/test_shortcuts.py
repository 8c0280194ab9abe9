"""Every quicker route must give what `fit` and `predict` give."""

import numpy as np
import pytest
from hypothesis import given as for_any
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from jester_eval.models import Bias, as_model
from jester_eval.models.factors import als
from jester_eval.models.kernels import neighbours
from jester_eval.models.kernels.cell_averages import _shortlist
from jester_eval.models.kernels.ridge import ridge_rows
from tests.support import _, from_matrix, lists_of, predict_new_user, random_ratings

NEIGHBOUR_MODELS = ["item_cf", "item_cf_centered", "ibcf", "user_cf", "user_cf_biased", "ubcf", "ubcf_2016"]
SVD_MODELS = ["svd", "svd_imputed", "svd_ridge", "svd_biased"]
OTHER_SETTINGS = {
    "item_cf": [{"neighbours": None}, {"damping": 2}, {"negative": True}, {"negative": True, "neighbours": 2}],
    "user_cf": [{"similarity": "msd"}, {"min_neighbours": 3}, {"similarity": "msd", "neighbours": 2}],
    "user_cf_biased": [{"damping": 0}, {"sample": 50}],
    "svd": [{"rank": None, "share": 0.5}, {"rank": None, "share": 0.9}],
    "svd_biased": [{"penalty": 1}],
}


def fold(density, whole_stars=False):
    """Train, given, and the cells to predict. Item 0 has no training rating, and user 0 gives none."""
    ratings = random_ratings(200, 40, density)
    if whole_stars:
        ratings = from_matrix(np.where(ratings.matrix().toarray() != 0, (ratings.matrix().toarray() / 4).round(), _))
    is_new, shown = ratings.users < 30, np.random.default_rng(1).random(len(ratings)) < 0.7
    users, items = np.indices((30, 40), dtype=np.int32).reshape(2, -1)
    train, given = ratings.subset(~is_new & (ratings.items > 0)), ratings.subset(is_new & shown & (ratings.users > 0))
    return train, given, users, items


@pytest.mark.parametrize("density", [0.1, 0.9])
@pytest.mark.parametrize("name", NEIGHBOUR_MODELS + SVD_MODELS)
def test_variants_equal_separate_fits(name, density, monkeypatch):
    train, *cells = fold(density, whole_stars=True)
    size = "rank" if name in SVD_MODELS else "neighbours"
    others = OTHER_SETTINGS.get(name, [])
    points = [{size: 5}, *others[::2], {size: 1}, {size: 500}, {size: 5}, *others[1::2], {size: 12}]
    variants = [as_model({"name": name} | point) for point in points]
    separate = [variant.replace().fit(train).predict(*cells) for variant in variants]
    fits, fit = [], type(variants[0]).fit
    monkeypatch.setattr(type(variants[0]), "fit", lambda model, train: fits.append(1) or fit(model, train))
    assert_allclose(list(variants[0].predict_variants(variants, train, *cells)), separate, atol=1e-7)
    assert len(fits) == (2 if name in ("item_cf", "user_cf", "user_cf_biased", "svd") else 1)


@pytest.mark.parametrize("name", [*NEIGHBOUR_MODELS, {"name": "user_cf", "similarity": "pearson", "min_support": 2}])
def test_visiting_only_overlapping_pairs_changes_nothing(name, monkeypatch):
    train, *cells = fold(0.12, whole_stars=True)
    model, answers = as_model(name).replace(neighbours=3), []
    monkeypatch.setattr(neighbours, "_BLOCK_WEIGHTS", 300)
    for most_overlap in (0, 2):
        monkeypatch.setattr(neighbours, "_MOST_OVERLAP", most_overlap)
        answers.append(model.fit(train).predict(*cells))
    assert np.isfinite(answers[0]).mean() > 0.1
    assert_allclose(*answers, atol=1e-12)


@pytest.mark.parametrize("density", [0.1, 0.9])
@pytest.mark.parametrize("name", ["global_mean", "item_mean", "user_mean", "bias", "item_cf", "item_cf_centered"])
def test_list_scores_are_the_predictions(name, density):
    train, given, users, items = fold(density)
    model = as_model(name).fit(train)
    assert_allclose(model.list_scorer(given)(np.arange(30)).ravel(), model.predict(given, users, items), atol=1e-9)


def test_a_subclass_that_changes_predict_is_listed_by_it():
    class Contrary(Bias):
        def predict(self, given, users, items):
            return -super().predict(given, users, items)

    ratings = from_matrix([[1, _, _, _], [0, 9, 5, 1]])
    assert lists_of(Contrary().fit(ratings), ratings, np.array([0]), 3, 0).items.tolist() == [[3, 2, 1]]


@for_any(st.integers(1, 30), st.sampled_from([0.01, 0.1, 0.9]), st.integers(0, 1000))
def test_compiled_ridge_regressions_equal_lapacks(rank, density, seed):
    ratings = random_ratings(12, 300, density, seed)
    ratings, features = ratings.subset(ratings.users != 3), np.random.default_rng(seed).normal(size=(300, rank))
    expected = ridge_rows(ratings.matrix(), features, 0.1 * ratings.user_counts)
    assert_allclose(
        ridge_rows(ratings.matrix(), features, 0.1 * ratings.user_counts, compiled=True), expected, atol=1e-9
    )


@for_any(st.integers(1, 700), st.integers(1, 40), st.integers(0, 1000))
def test_a_shortlist_of_neighbours_is_the_start_of_numpys_stable_order(n_candidates, k, seed):
    weights = np.random.default_rng(seed).uniform(-0.2, 1, n_candidates).round(2)
    shortlist, in_order = _shortlist(weights, 0.0, k), np.argsort(-weights, kind="stable")
    assert shortlist.tolist() == in_order[: len(shortlist)].tolist()
    assert len(shortlist) >= min(k, np.count_nonzero(weights > 0))


@pytest.mark.parametrize("name", ["user_cf_biased", "svd_biased"])
def test_the_biased_models_follow_their_equations(name):
    table = random_ratings(20, 8, density=1).matrix().toarray()
    means = table.mean() + (table - table.mean()).sum(axis=0) / (20 + 3)
    errors = table - means - (table - means).sum(axis=1, keepdims=True) / (8 + 2.5)
    row = np.array([3, -2, 6, 1, 0])
    offset = (row - means[:5]).sum() / (5 + 2.5)
    own = row - means[:5] - offset
    if name == "user_cf_biased":
        cosines = errors[:, :5] @ own / np.linalg.norm(errors, axis=1) / np.linalg.norm(own)
        nearest = np.argsort(-cosines)[:3]
        model, tastes = {"neighbours": 3}, cosines[nearest] @ errors[nearest, 5:] / (cosines[nearest].sum() + 1)
    else:
        singular_values, vectors = np.linalg.svd(errors)[1:]
        features = vectors[:2].T * singular_values[:2] * np.sqrt(8) / np.linalg.norm(errors)
        weights = np.linalg.solve(features[:5].T @ features[:5] + 3 * np.eye(2), features[:5].T @ own)
        model, tastes = {"rank": 2}, features[5:] @ weights
    found = predict_new_user(as_model({"name": name} | model), table.tolist(), [*row, _, _, _])
    assert_allclose(found, means[5:] + offset + tastes)


def test_als_folds_in_many_users_as_it_does_few(monkeypatch):
    train, *cells = fold(0.6)
    model = as_model("als").fit(train)
    few = model.predict(*cells)
    monkeypatch.setattr(als, "_COMPILED_PAYS_FROM", 0)
    assert_allclose(model.predict(*cells), few, atol=1e-10)
