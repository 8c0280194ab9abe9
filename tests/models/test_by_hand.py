"""Each definition, against arithmetic done by hand or written out plainly on dense matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from jester_eval.common.errors import UserError
from jester_eval.models import (
    ALS,
    SVD,
    UBCF,
    Bias,
    ContentSVD,
    Eigentaste,
    GlobalMean,
    Hybrid,
    ImputedSVD,
    ItemCF,
    ItemMean,
    Popular,
    UserCF,
    UserMean,
)
from jester_eval.models.content.stop_words import STOP_WORDS
from jester_eval.models.content.terms import tf_idf
from jester_eval.models.kernels import neighbours, spectrum
from jester_eval.splits import Given, ItemFolds, RatingFolds
from tests.support import _, any_ratings, from_matrix, predict_fold, predict_new_user, random_ratings

TRAIN = [[0, 2, 4, _], [2, 6, _, _]]


def dense(ratings):
    matrix = np.full((ratings.n_users, ratings.n_items), np.nan)
    matrix[ratings.users, ratings.items] = ratings.values
    return matrix


def first_fold(ratings, n=5):
    return next(iter(Given(given=n).split(ratings)))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (GlobalMean(), [2.8, 2.8, 2.8]),
        (ItemMean(), [4, 4, _]),
        (UserMean(), [8, 8, 8]),
        (Popular(), [8 + (0 + 2) / 2, 8 + 2, _]),
        (Bias(item_damping=0), [4 + 7 / 3.5, 4 + 7 / 3.5, 2.8 + 7 / 3.5]),
        (Bias(item_damping=2, user_damping=0), [3.4 + 6.1, 3.2 + 6.1, 2.8 + 6.1]),
        (Hybrid(members=["item_mean", "user_mean"], weights=[3, 1]), [5, 5, 8]),
    ],
)
def test_means(model, expected):
    assert_allclose(predict_new_user(model, TRAIN, [8, _, _, _]), expected)


def test_item_cf_leaves_out_negative_similarities_unless_asked():
    # Centred columns: j1 = (1, -1, 0), j2 = (1, 0, -1), j3 = (-1, 1, 0), j4 = (2, -2, 0).
    train, row = [[2, 1, -1, 5], [0, 0, 1, 1], [1, -1, 0, 3]], [_, 6, 9, 3]
    assert_allclose(predict_new_user(ItemCF(), train, row), [(0.5 * 6 + 3) / 1.5])
    assert_allclose(predict_new_user(ItemCF(neighbours=1), train, row), [3])
    assert_allclose(predict_new_user(ItemCF(negative=True), train, row), [(0.5 * 6 - 9 + 3) / 0.5])
    assert_allclose(predict_new_user(ItemCF(centered=True, damping=0.5), train, row), [1 + (0.5 * 6 + 0) / 2])
    assert np.isnan(predict_new_user(ItemCF(), train, [_, _, 9, _])).all()


@given(st.integers(0, 1000), st.sampled_from([0.1, 0.3, 0.9]), st.sampled_from([1, 3, 25]))
def test_user_cf_is_exact_on_sparse_and_dense_data(seed, density, k):
    """Enough users for the shortlist, the tiles and the fall-back scan all to be used. MSD does not tie."""
    fold = first_fold(random_ratings(800, 40, density, seed), 2)
    train, cells = dense(fold.train.compact()), slice(0, 40)
    means, known, expected = np.nanmean(train, axis=1), dense(fold.given), []
    for user, item in zip(fold.test.users[cells], fold.test.items[cells], strict=True):
        squares = (train - known[user]) ** 2
        shared = np.isfinite(squares).sum(axis=1)
        weights = np.where(
            (shared > 0) & np.isfinite(train[:, item]), 1 / (1 + np.nansum(squares, 1) / shared.clip(1)), 0
        )
        top = [v for v in np.argsort(-weights)[:k] if weights[v]]
        deviation = np.average(train[top, item] - means[top], weights=weights[top]) if top else np.nan
        expected.append(np.nanmean(known[user]) + deviation)
    assert_allclose(predict_fold(UserCF(neighbours=k, similarity="msd"), fold)[cells], expected, atol=1e-9)


def test_a_user_is_not_their_own_neighbour():
    fold = next(iter(RatingFolds().split(random_ratings())))
    assert np.isfinite(predict_fold(UBCF(neighbours=1), fold)).mean() > 0.5


def test_sample_bounds_the_neighbours_and_a_long_search_offers_it(monkeypatch, capsys):
    fold = first_fold(random_ratings())
    assert UserCF(sample=10).fit(fold.train).algorithm.candidates.count == 10
    clock = iter(range(0, 10**6, 60))
    monkeypatch.setattr(neighbours, "perf_counter", lambda: next(clock))
    predict_fold(UserCF(), fold)
    assert "min for each fold. model.sample=" in capsys.readouterr().err


@given(any_ratings, st.integers(1, 5), st.booleans())
def test_svd_equals_a_dense_projection(ratings, rank, impute):
    fold = first_fold(ratings)
    train, known = dense(fold.train.compact()), dense(fold.given.compact())
    train, means = train - np.nanmean(train, axis=1, keepdims=True), np.nanmean(known, axis=1, keepdims=True)
    fill = np.nanmean(train, axis=0) if impute else 0
    v = np.linalg.svd(np.where(np.isnan(train), fill, train))[2][:rank].T
    expected = means + np.where(np.isnan(known), fill, known - means) @ v @ v.T
    test = fold.test.compact()
    model = (ImputedSVD if impute else SVD)(rank=rank)
    assert_allclose(predict_fold(model, fold), expected[test.users, test.items], atol=1e-8)


@pytest.mark.parametrize("shape", [(900, 450), (450, 900), (30, 60)])
@pytest.mark.parametrize("density", [0.02, 0.3])
def test_every_route_to_the_spectrum_agrees_with_lapack(shape, density):
    matrix = random_ratings(*shape, density).matrix()
    _, values, v = np.linalg.svd(matrix.toarray())
    found = spectrum.truncated_svd(matrix, 3)
    assert_allclose(found.singular_values[:3], values[:3])
    assert_allclose(np.abs(v[:3] @ found.vectors), np.eye(3), atol=1e-5)


def test_length_rule():
    values = np.array([12.0, 4, 3])
    assert [spectrum.length_rule(values, 13, share) for share in (0.9, 12 / 13, 0.95, 0.98, 1)] == [1, 1, 2, 3, 3]


def test_tf_idf():
    weights, terms = tf_idf(("The cat's cat, an OX!", "cat Über", "dog dog", "dog cat"))
    assert terms.tolist() == ["cat", "cats", "dog", "über"]
    cat = np.log2(4 / 3) / 2
    assert_allclose(weights.toarray(), [[cat, 1, 0, 0], [cat, 0, 0, 1], [0, 0, 1, 0], [cat, 0, 0.5, 0]])


def test_content_tells_unrated_items_apart_and_says_when_it_lacks_texts():
    likes = np.random.default_rng(0).choice([-5, 5], 40)[:, None] * np.tile([1, -1], 10)
    ratings = from_matrix(likes)
    with pytest.raises(UserError, match=r"data\.texts="):
        ContentSVD().prepare(ratings)
    fold = next(iter(ItemFolds().split(ratings.with_texts(("cats purr", "dogs bark") * 10))))
    assert (np.sign(predict_fold(ContentSVD(rank=2, penalty=1), fold)) == np.sign(fold.test.values)).all()


def test_eigentaste_gives_the_means_of_the_user_s_own_cluster():
    train = [[8, 7, 9], [8, 7, 5], [-8, -7, -2], [-8, -7, -4]]
    model = Eigentaste(gauge=["j1", "j2"])
    assert_allclose([predict_new_user(model, train, row)[0] for row in ([7, 7, _], [-9, -6, _])], [7, -3])


def test_als_folds_in_a_new_user_of_a_low_rank_matrix():
    fold = first_fold(random_ratings(400), 15)
    als, bias = (
        np.std(predict_fold(model, fold) - fold.test.values) for model in (ALS(rank=3, regularization=0.03), Bias())
    )
    assert als < 1.4 < 2 < bias  # The noise alone is 1.


def test_the_stop_words_are_scikit_learn_s():
    assert {word for word in ENGLISH_STOP_WORDS if len(word) >= 3} == STOP_WORDS
