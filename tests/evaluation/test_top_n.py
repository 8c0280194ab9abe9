import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.splits import Gauge, Given
from tests.support import ROOT, _, as_frame, from_matrix, random_ratings


def test_candidates_are_all_items_but_the_given_ones():
    ratings = from_matrix([[10, 5, 1, -3, -5]] * 8)
    metrics = api.evaluate(ratings, "item_mean", Gauge(items=["j1"]), top_n=[1, 3, 9], good_rating=1).metrics
    assert [metrics[f"precision_at_{n}"] for n in (1, 3, 9)] == pytest.approx([1, 2 / 3, 2 / 9])
    assert [metrics[f"recommenderlab_precision_at_{n}"] for n in (1, 3, 9)] == pytest.approx([1, 2 / 3, 2 / 4])
    assert [metrics[f"fpr_at_{n}"] for n in (1, 3, 9)] == [0, 0.5, 1]
    with pytest.raises(UserError, match="good_rating"):
        api.evaluate(ratings, "item_mean", top_n=[1])


def test_ties_do_not_favour_low_ids():
    ratings = from_matrix([[0, 9, 9, 9, 9, -1]] * 400)
    lists = api.evaluate(ratings, "item_mean", Gauge(items=["j1"]), top_n=[1], good_rating=1).lists
    assert (lists["item"] == "j2").mean() == pytest.approx(1 / 4, abs=0.07)


def test_unused_ratings_are_no_misses_so_a_model_that_ignores_given_scores_the_same():
    few, many = (
        api.evaluate(random_ratings(), "item_mean", Given(given=n, max_given=12), top_n=[5], good_rating=1).metrics
        for n in (1, 12)
    )
    assert few["precision_at_5"] == many["precision_at_5"] and few["fpr_at_5"] == many["fpr_at_5"]


POPULAR_BUT_UNRATED = from_matrix([[0, 9, 5, -5]] * 4 + [[0, _, 5, -5]] * 4)


@pytest.mark.parametrize(
    ("settings", "precision"), [({}, 0.5), ({"candidates": "held_out"}, 1), ({"min_ratings": 5}, 1)]
)
def test_an_unrated_item_is_a_miss_unless_it_is_no_candidate(settings, precision):
    result = api.evaluate(POPULAR_BUT_UNRATED, "item_mean", Gauge(items=["j1"]), top_n=[1], good_rating=1, **settings)
    assert result.metrics["precision_at_1"] == result.lists["hit"].mean() == precision


def test_a_list_metric_has_intervals_ranks_the_board_and_shows_the_baseline():
    board = api.compare(random_ratings(), ["item_mean", "svd_ridge"], metric="nDCG@5", good_rating=1)
    leader, other = board.frame.to_dict("records")
    assert (
        leader["model"] == "svd_ridge"
        and leader["ndcg_at_5_ci_low"] < leader["ndcg_at_5"] < leader["ndcg_at_5_ci_high"]
    )
    assert other["difference_ci_high"] < 0 and other["verdict"] == "worse"
    popular = api.evaluate(random_ratings(), "most_popular", metric="ndcg_at_5", good_rating=1).metrics["ndcg_at_5"]
    assert f"most_popular (baseline) {popular:.3f}" in " ".join(str(board).split())


def test_a_model_that_gives_scores_has_no_rmse_and_makes_the_metric_ndcg():
    board = api.compare(random_ratings(), ["bias", "ease"], good_rating=1)
    assert board.metric.name == "ndcg_at_10" and "rmse" not in {r.label: r for r in board.results}["ease"].metrics
    with pytest.raises(UserError, match="gives scores, so there is no RMSE"):
        api.evaluate(random_ratings(), "ease", metric="rmse", good_rating=1)


def test_clicks_are_judged_by_lists_alone():
    clicks = api.from_frame(as_frame(random_ratings()).query("rating > 1")[["user", "item"]], feedback="implicit")
    board = api.compare(clicks, ["most_popular", "ease"], Given(given=3))
    assert board.leader.label == "ease" and "RMSE" not in str(board)
    assert not any("rmse" in key for result in board.results for key in result.metrics)


def test_the_list_metrics_of_a_row_average_over_the_users_who_liked_something():
    ratings = api.load("file", path=ROOT / "tests/data/inputs/half_like_nothing.csv")
    result = api.evaluate(ratings, "most_popular", "last", good_rating=4, metric="hit_rate_at_1")
    assert result.metrics["precision_at_1"] == result.metrics["hit_rate_at_1"] == pytest.approx(1 / 12)
    assert result.metrics["recommenderlab_precision_at_1"] == pytest.approx(1 / 24)
    counts = result.table("users").to_pandas().filter(like="_count").sum()
    assert set(counts.drop(["recommenderlab_precision_at_1_count", "fpr_at_1_count"])) == {result.list_users} == {12}


def test_an_interval_stays_within_the_metric_s_bounds():
    ratings = from_matrix([[0, 9, -1]] * 11 + [[0, -1, 9]])
    metrics = api.evaluate(ratings, "item_mean", Gauge(items=["j1"]), top_n=[1], good_rating=1).metrics
    assert metrics["hit_rate_at_1"] == pytest.approx(11 / 12) and metrics["hit_rate_at_1_ci_high"] == 1
    assert metrics["hit_rate_at_1_ci_low"] == pytest.approx(11 / 12 - 2.200985 / 12)  # Student's t, for 11 degrees.


@pytest.mark.parametrize(("repeats", "recall", "precision", "fpr"), [(True, 2 / 3, 2 / 3, 1), (False, 1 / 2, 1 / 3, 1)])
def test_a_repeat_can_be_a_hit_and_an_item_that_is_yet_to_come_is_a_miss(repeats, recall, precision, fpr):
    before = [("ann", "tea"), ("bob", "tea"), ("bob", "jam"), ("bob", "oil")]
    after = [("ann", "tea"), ("ann", "jam"), ("ann", "new")]
    log = pd.DataFrame(before + after, columns=["user", "item"]).assign(date=["2024-01-01"] * 4 + ["2024-02-01"] * 3)
    split = {"name": "time", "start": "2024-01-15"}
    metrics = api.evaluate(
        api.from_frame(log, feedback="implicit"), "most_popular", split, repeats=repeats, top_n=[3]
    ).metrics
    assert [metrics[f"{kind}_at_3"] for kind in ("recall", "precision", "fpr")] == pytest.approx(
        [recall, precision, fpr]
    )
