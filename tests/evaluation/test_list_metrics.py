import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jester_eval.evaluation.lists import Lists
from jester_eval.evaluation.lists.metrics import judge_lists, shortened
from jester_eval.evaluation.metrics import USUAL_LIST_METRICS, CatalogueCoverage
from tests.support import _, from_matrix


def measure(held_out, listed, n_candidates, sizes, train=None, allowed=None, liked_from=1):
    """`listed` counts items from 1, with 0 for an empty place."""
    ratings, items = from_matrix(held_out), np.array(listed) - 1
    lists = Lists(np.arange(len(items)), items, np.zeros(items.shape), np.full(len(items), n_candidates), allowed)
    judged = judge_lists(lists, ratings, ratings, train or ratings, liked_from)
    return {each.at(n).name: each.at(n).per_user(shortened(judged, n)) for n in sizes for each in USUAL_LIST_METRICS}


STARS = [
    [_, _, 5, 4, 2, _, _, 3],
    [1, _, _, 2, _, 3, _, _],
    [_, 5, _, _, 4, 1, 4, 2],
    [_, _, _, _, _, _, _, 4],
    [4, 5, 4, 5, _, 4, 3, _],
    [_, _, 4, _, _, _, _, _],
]
LISTED = [[5, 3, 6, 4], [4, 1, 5, 6], [7, 6, 2, 4], [5, 6, 8, 0], [7, 2, 8, 1], [3, 0, 0, 0]]


@pytest.mark.parametrize(
    ("n", "expected"),
    [
        (1, [0.4, 0.26666667, 0.26666667, 0.4, 0.4, 0.4, 0.56]),
        (3, [0.4, 0.67333333, 0.44777778, 0.57737056, 0.66666667, 1, 0.68521596]),
        (4, [0.4, 0.81333333, 0.51777778, 0.65385379, 0.66666667, 1, 0.70912160]),
    ],
)
def test_equals_trec_eval_on_the_same_lists(n, expected):
    """The expected values are P, recall, map_cut, ndcg_cut, recip_rank and success, by pytrec-eval-terrier 0.5.11.

    The last is its ndcg_cut with the stars as relevance. The second user likes nothing, and two lists are short.
    """
    metrics = measure(STARS, LISTED, 8, [n], liked_from=4)
    kinds = ("precision", "recall", "map", "ndcg", "mrr", "hit_rate", "graded_ndcg")
    assert [np.nanmean(metrics[f"{kind}_at_{n}"]) for kind in kinds] == pytest.approx(expected)


def test_capped_metrics_divide_by_the_most_hits_that_the_list_can_have():
    metrics = measure(STARS, LISTED, 8, [3], liked_from=4)
    np.testing.assert_allclose(metrics["capped_recall_at_3"], [1 / 2, _, 2 / 3, 1, 1 / 3, 1])
    np.testing.assert_allclose(metrics["capped_map_at_3"], [1 / 2 / 2, _, (1 + 2 / 3) / 3, 1 / 3, 1 / 2 / 3, 1])


def test_a_rating_below_0_gains_nothing():
    metrics = measure([[-5, 2, 6], [-1, -2, _]], [[1, 2], [1, 2]], 3, [2], liked_from=-3)
    assert metrics["graded_ndcg_at_2"].tolist() == pytest.approx([(2 / np.log2(3)) / (6 + 2 / np.log2(3)), 0])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 8))
def test_the_best_possible_lists_score_1_and_no_list_scores_more(seed, n):
    rng = np.random.default_rng(seed)
    stars = np.where(rng.random((6, 8)) < 0.6, rng.integers(1, 6, (6, 8)), np.nan)
    stars[:, rng.integers(8)] = 5
    best = measure(stars, np.argsort(-np.nan_to_num(stars), axis=1) + 1, 8, [n], liked_from=4)
    shuffled = measure(stars, rng.permuted(np.tile(np.arange(1, 9), (6, 1)), axis=1), 8, [n], liked_from=4)
    for kind in ("ndcg", "graded_ndcg", "capped_recall", "capped_map", "mrr", "hit_rate"):
        np.testing.assert_allclose(best[f"{kind}_at_{n}"], 1)
    for kind in ("ndcg", "graded_ndcg", "precision", "recall", "map"):
        assert (shuffled[f"{kind}_at_{n}"] <= best[f"{kind}_at_{n}"] + 1e-12).all()


def test_equals_recommenderlab_on_the_same_lists():
    """The expected values are calcPredictionAccuracy's (1.0.7), with given = 2 and goodRating = 1."""
    held_out = [
        [_, _, 5, 1, -2, _, _, 3],
        [-1, _, _, 0, _, -4, _, _],
        [_, 9, _, _, 2, 0.5, 1, -3],
        [_, _, _, _, _, _, _, 4],
    ]
    metrics = measure(held_out, [[3, 5, 6], [4, 1, 5], [7, 2, 4], [5, 6, 8]], 6, [1, 3])
    for n, expected in {1: [0.5, 0.2222222222, 0.2222222222, 0.0916666667], 3: [1 / 3, 2 / 3, 2 / 3, 0.475]}.items():
        means = [np.nanmean(metrics[f"{key}_at_{n}"]) for key in ("recommenderlab_precision", "recall", "tpr", "fpr")]
        assert means == pytest.approx(expected)
    ideal = 1 + 1 / np.log2(3) + 1 / 2
    np.testing.assert_allclose(metrics["ndcg_at_3"], [1 / ideal, _, (ideal - 1 / 2) / ideal, 1 / 2])
    np.testing.assert_allclose(metrics["mrr_at_3"], [1, _, 1, 1 / 3])
    np.testing.assert_allclose(metrics["mrr_at_1"], [1, _, 1, 0])
    count_who_likes_nothing = {name for name, values in metrics.items() if name.endswith("3") and values[1] >= 0}
    assert count_who_likes_nothing == {"recommenderlab_precision_at_3", "fpr_at_3"}


@pytest.mark.parametrize(
    ("n", "expected", "coverage"),
    [(1, [0.25, 0.08333333, 0.25, 0.08333333, 0.25], 0.5), (3, [0.75, 0.38333333, 0.36731968, 0.25277778, 5 / 12], 1)],
)
def test_equals_irspack_on_the_same_lists(n, expected, coverage):
    """The expected values are those of its Evaluator (0.5.2)."""
    held_out = [
        [_, _, 5, 1, -2, _, _, 3],
        [_, 9, _, _, 2, 0.5, 1, -3],
        [_, _, _, _, _, _, _, 4],
        [1, 1, 1, 1, _, 1, _, _],
    ]
    listed = [[3, 5, 8], [1, 2, 7], [5, 6, 1], [7, 8, 4]]
    metrics = measure(held_out, listed, 8, [n])
    means = [metrics[f"{name}_at_{n}"].mean() for name in ("hit_rate", "recall", "ndcg", "map", "precision")]
    assert means == pytest.approx(expected)
    assert CatalogueCoverage(list_size=n).of_lists(np.array(listed) - 1, 8) == coverage


def test_empty_places_count_for_nothing():
    train = from_matrix([[1, 1, _], [1, _, _], [1, _, _], [1, _, _]])
    metrics = measure([[_, _, 5], [_, 5, _]], [[1, 2, 3], [1, 0, 0]], 3, [9], train)
    assert metrics["precision_at_9"].tolist() == [1 / 9, 0]
    assert metrics["recommenderlab_precision_at_9"].tolist() == [1 / 3, 0]
    assert metrics["popularity_at_9"].tolist() == [(1 + 1 / 4 + 0) / 3, 1]
    assert metrics["novelty_at_9"].tolist() == [(0 + 2 + 2) / 3, 0]
    assert CatalogueCoverage(list_size=2).of_lists(np.array([[0, -1], [0, -1]]), 4) == 1 / 4


def test_a_liked_item_that_is_not_allowed_is_a_miss_and_no_candidate():
    metrics = measure([[5, _, 5, 5]], [[1, 2]], 2, [2], allowed=np.array([True, True, False, False]))
    assert (metrics["recall_at_2"][0], metrics["fpr_at_2"][0]) == (1 / 3, 1)
