import numpy as np
import pytest
from jester_eval.evaluation.top_n import list_metrics

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.splits import Gauge
from tests.support import _, from_matrix


def test_equals_recommenderlab_on_the_same_lists():
    """The expected values are calcPredictionAccuracy's (1.0.7), with given = 2 and goodRating = 1."""
    held_out = np.array(
        [[_, _, 5, 1, -2, _, _, 3], [-1, _, _, 0, _, -4, _, _], [_, 9, _, _, 2, 0.5, 1, -3], [_, _, _, _, _, _, _, 4]]
    )
    lists = np.array([[3, 5, 6], [4, 1, 5], [7, 2, 4], [5, 6, 8]]) - 1
    metrics = {k: np.nanmean(v) for k, v in list_metrics(lists, held_out >= 1, np.full(4, 6), [1, 3]).items()}
    for n, expected in {1: [0.5, 0.2222222222, 0.2222222222, 0.0916666667], 3: [1 / 3, 2 / 3, 2 / 3, 0.475]}.items():
        assert [metrics[f"{key}_at_{n}"] for key in ("precision", "recall", "tpr", "fpr")] == pytest.approx(expected)
    ideal = 1 + 1 / np.log2(3) + 1 / 2
    assert metrics["ndcg_at_3"] == pytest.approx((1 / ideal + (ideal - 1 / 2) / ideal + 1 / 2) / 3)


def test_candidates_are_all_items_but_the_given_ones():
    ratings = from_matrix([[10, 5, 1, -3, -5]] * 8)
    metrics = api.evaluate(ratings, "item_mean", Gauge(items=["j1"]), top_n=[1, 3, 9], good_rating=1).metrics
    assert [metrics[f"precision_at_{n}"] for n in (1, 3, 9)] == pytest.approx([1, 2 / 3, 2 / 4])
    assert [metrics[f"fpr_at_{n}"] for n in (1, 3, 9)] == [0, 0.5, 1]
    with pytest.raises(UserError, match="good_rating"):
        api.evaluate(ratings, "item_mean", top_n=[1])


def test_ties_do_not_favour_low_ids():
    ratings = from_matrix([[0, 9, -1, -1, -1]] * 400)
    metrics = api.evaluate(ratings, "global_mean", Gauge(items=["j1"]), top_n=[1], good_rating=1).metrics
    assert metrics["precision_at_1"] == pytest.approx(1 / 4, abs=0.07)
