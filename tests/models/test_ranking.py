import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
import scipy
from hypothesis import given as for_any
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.data import Task
from jester_eval.evaluation.lists import judge_lists
from jester_eval.evaluation.metrics import NDCG
from jester_eval.models import EASE, BestList, ImplicitALS, MostPopular, Popular, as_model
from jester_eval.models.kernels.inverse import ridge_inverse
from jester_eval.models.query import Query
from jester_eval.models.ranking import ease
from jester_eval.splits import Given, RatingFolds
from tests.support import _, from_matrix, lists_of, random_ratings

RANKERS = ["most_popular", "ease", "implicit_als", "best_list"]


def all_scores(model, given):
    users = np.arange(given.n_users)
    return model.query_scorer(Query(given, users))(users)


def mean_ndcg(model, train, given, held_out):
    liked = held_out.subset(held_out.values >= train.liked_from)
    lists = lists_of(model.fit(train), given, np.flatnonzero(liked.user_counts), 10, 0)
    return NDCG.per_user(judge_lists(lists, liked, given, train, train.liked_from)).mean()


def test_most_popular_counts_likes_and_every_interaction_is_one():
    ratings = from_matrix([[5, 1, 4, _], [5, 1, 3, _], [_, 2, _, _]])
    for changes, expected in [
        ({"good_rating": 4}, [2, 0, 1, 0]),
        ({}, [2, 0, 2, 0]),
        ({"implicit": True}, [2, 3, 2, 0]),
    ]:
        assert all_scores(MostPopular().fit(replace(ratings, **changes)), ratings)[0].tolist() == expected


def test_popular_lists_equal_recommenderlabs(movielense):
    """The expected lists are POPULAR's (1.0.7), fitted on all users, for the first and the third."""
    lists = lists_of(Popular().fit(movielense), movielense, np.array([0, 2]), 3, 0)
    assert movielense.item_ids[lists.items].tolist() == [
        ["Titanic (1997)", "Schindler's List (1993)", "L.A. Confidential (1997)"],
        ["Star Wars (1977)", "Godfather, The (1972)", "Fargo (1996)"],
    ]


@for_any(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0.02, 0.5]), st.sampled_from([0.5, 30]))
def test_the_ridge_inverse_is_numpys(n_rows, n_columns, density, penalty):
    matrix = (np.random.default_rng(0).random((n_rows, 10 * n_columns)) < density).astype(float)
    expected = np.linalg.inv(matrix.T @ matrix + penalty * np.eye(10 * n_columns))
    assert_allclose(
        ridge_inverse(scipy.sparse.csr_array(matrix, dtype=np.float32), penalty), expected, atol=1e-3 / penalty
    )


@pytest.mark.parametrize("n_users", [8, 60])
def test_ease_regresses_each_item_on_all_others(n_users):
    ratings = replace(random_ratings(n_users, 20), good_rating=0)
    liked = ratings.matrix(1.0 * (ratings.values >= 0)).toarray()
    scores = all_scores(EASE(penalty=3).fit(ratings), ratings)
    for item in range(20):
        others = np.delete(liked, item, axis=1)
        expected = others @ np.linalg.solve(others.T @ others + 3 * np.eye(19), others.T @ liked[:, item])
        assert_allclose(scores[liked.any(axis=1), item], expected[liked.any(axis=1)], atol=1e-5)


def test_ease_scores_single_cells_as_it_scores_rows(monkeypatch):
    ratings = replace(random_ratings(30, 40, density=0.1), good_rating=1)
    model, (users, items) = EASE(penalty=2).fit(ratings), np.indices((ratings.n_users, 40)).reshape(2, -1)
    monkeypatch.setattr(ease, "_CELL_COST", 0)
    assert_allclose(model.predict(ratings, users, items), all_scores(model, ratings).ravel(), atol=1e-6)


def test_ease_refuses_a_catalogue_that_will_not_fit(monkeypatch):
    nearly_full = psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: nearly_full)
    with pytest.raises(UserError, match=r"30 items needs .* model=best_list"):
        EASE().prepare(random_ratings())


def test_implicit_als_solves_a_new_users_weighted_regression():
    train = replace(random_ratings(), implicit=True)
    model = ImplicitALS(rank=4, regularization=2, alpha=3).fit(
        replace(train, values=np.ones(len(train))).subset(train.values > 0)
    )
    confidences, factors = np.array([1 + 3 * 1, 1 + 3 * 3] + [1] * 28), model.factors.astype(float)
    tastes = np.linalg.solve(factors.T * confidences @ factors + 2 * np.eye(4), confidences[:2] @ factors[:2])
    assert_allclose(all_scores(model, from_matrix([[1, 7] + [_] * 28]))[0], factors @ tastes, atol=1e-4)


def test_implicit_als_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "implicit.cpu.als", None)
    with pytest.raises(UserError, match=r"jester-eval\[implicit\]"):
        ImplicitALS().prepare(random_ratings())


@pytest.mark.parametrize("name", RANKERS)
def test_a_users_scores_ignore_who_else_is_given(name):
    ratings = random_ratings(60, 150, density=0.2)
    model = as_model(name).fit(ratings)
    together = all_scores(model, ratings)
    for user in (0, 17, 59):
        assert_allclose(all_scores(model, ratings.rows(np.array([user])))[0], together[user], rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("name", RANKERS)
def test_a_user_of_whom_nothing_is_known_gets_the_most_liked(name):
    ratings = replace(random_ratings(), good_rating=1)
    lists = lists_of(as_model(name).fit(ratings), ratings.rows(np.array([-1])), np.array([0]), 30, 0)
    likes = (ratings.matrix().toarray() >= 1).sum(axis=0)
    assert likes[lists.items[0]].tolist() == sorted(likes, reverse=True)


@pytest.mark.parametrize("name", RANKERS)
@pytest.mark.parametrize("rows", [[[5, _]], [[1, _], [_, 1]], [[5, _, _], [5, _, _], [_, 1, _]]])
def test_the_smallest_data_sets_get_lists(name, rows):
    ratings = replace(from_matrix(rows), good_rating=4)
    lists = lists_of(as_model(name).fit(ratings), ratings, np.array([0]), 1, 0)
    assert lists.items[0, 0] > 0


def load_pair(folder, train, test, good_rating):
    ratings = api.load("file", path=folder / train, test=folder / test, good_rating=good_rating)
    train = replace(ratings.subset(~ratings.in_test_file), task=Task())  # The pairs were split at random.
    return train, train, ratings.subset(ratings.in_test_file)


def test_most_popular_and_ease_reach_the_known_figures_on_u1(sparse_dir):
    """EASE's figure is that of irspack 0.5.2."""
    parts = load_pair(sparse_dir / "ml-100k", "u1.base", "u1.test", 4)
    assert mean_ndcg(MostPopular(), *parts) == pytest.approx(0.260, abs=0.001)
    assert mean_ndcg(EASE(), *parts) == pytest.approx(0.468, abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "files", "good_rating", "bar"),
    [
        ("ml-100k", ("u1.base", "u1.test"), 4, 0.482),
        ("douban", ("train.csv.gz", "test.csv.gz"), 4, 0.130),
        ("filmtrust", ("train.csv.gz", "test.csv.gz"), 3, 0.535),
    ],
)
def test_best_list_beats_tuned_peers_on_published_pairs(sparse_dir, folder, files, good_rating, bar):
    """Here and below, a bar is that of irspack's best model in the benchmark. On u1 that has at most 0.468."""
    assert mean_ndcg(BestList(), *load_pair(sparse_dir / folder, *files, good_rating)) > bar


@pytest.mark.slow
def test_best_list_beats_tuned_peers_for_known_and_new_users(jester5k, movielense, recommenderlab_dir):
    jester, movies = replace(jester5k, good_rating=5), replace(movielense, good_rating=4)
    clicks = replace(api.load("file", path=recommenderlab_dir / "MSWeb.rda", feedback="implicit"), good_rating=1)
    known, new = RatingFolds(folds=5), Given(given=15)
    for ratings, scheme, bar in [
        (jester, known, 0.663),
        (clicks, known, 0.463),
        (jester, new, 0.477),
        (movies, new, 0.526),
    ]:
        fold = next(iter(scheme.split(ratings)))
        assert mean_ndcg(BestList(), fold.train, fold.given, fold.test) > bar
