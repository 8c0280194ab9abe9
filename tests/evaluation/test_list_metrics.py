import numpy as np
import pytest

from jester_eval.evaluation.lists import Lists, per_user
from jester_eval.evaluation.metrics import CatalogueCoverage
from tests.support import _, from_matrix


def measure(held_out, listed, n_candidates, sizes, train=None, allowed=None):
    """`listed` counts items from 1, with 0 for an empty place. Ratings of 1 or more are liked."""
    ratings, items = from_matrix(held_out), np.array(listed) - 1
    lists = Lists(np.arange(len(items)), items, np.zeros(items.shape), np.full(len(items), n_candidates), allowed)
    return per_user(lists, ratings.subset(ratings.values >= 1), train or ratings, sizes)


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
