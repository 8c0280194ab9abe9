import numpy as np
import pytest

from jester_eval import api
from jester_eval.evaluation.plan import Plan
from jester_eval.models import SVD, GlobalMean, as_model
from jester_eval.splits import Given
from tests.support import MODELS, from_matrix, random_ratings


class Constant(GlobalMean):
    value: float = 0

    def predict(self, given, users, items):
        return np.full(len(users), self.value)


def points(model, **plan):
    return Plan(**plan).search(as_model(model)).points()


@pytest.mark.parametrize(("metric", "value"), [(None, 2), ("mae", 0)])
def test_the_metric_decides_what_tuning_chooses(metric, value):
    """Of 0, 0, 0 and 8 the mean is 2, and the median 0."""
    result = api.evaluate(
        from_matrix([[0, 0, 0, 8]] * 20), Constant(), Given(given=0), tune={"value": [0, 2]}, metric=metric
    )
    assert result.record.chosen == [{"value": value}] * 4


def test_a_list_metric_tunes_upward():
    result = api.evaluate(random_ratings(), "ease", metric="ndcg_at_5", good_rating=1, tune={"penalty": [1e-6, 50]})
    assert result.record.chosen == [{"penalty": 50}] * 4


def test_ranges_and_the_budget():
    assert points("svd", tune={"rank": "range(2,8,2)"}) == [{"rank": 2}, {"rank": 4}, {"rank": 6}]
    drawn = points("als", tune={"rank": "interval(2,40)", "regularization": "log(0.001,1000)"}, trials=200)
    assert len(drawn) == 200 and drawn[0] == {
        "rank": as_model("als").rank,
        "regularization": as_model("als").regularization,
    }
    assert all(type(point["rank"]) is int and 2 <= point["rank"] <= 40 for point in drawn)
    assert np.mean([point["regularization"] < 1 for point in drawn]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_with_parameters_has_a_default_space_that_it_accepts(name):
    model = as_model(name)
    has_none = {
        "buy_again",
        "trending",
        "global_mean",
        "item_mean",
        "user_mean",
        "popular",
        "most_popular",
        "surprise_normal",
        "surprise_slope_one",
    }
    has_none |= {"best_list"}  # It makes its own choices in each fit.
    variants = [model.replace(**point) for point in points(name, trials=4)]
    assert len(variants) == 1 if name in has_none else 2 <= len(variants) <= 4


def test_a_default_space_leaves_alone_what_the_user_set():
    assert "rank" not in points({"name": "als", "rank": 3}, trials=3)[0]


@pytest.mark.parametrize(("values", "at_edge"), [([0, 1, 2], True), ([2, 3, 4], False), ("interval(5,9)", True)])
def test_a_choice_at_the_edge_is_said(values, at_edge):
    board = api.compare(from_matrix([[3, 3]] * 20), [Constant()], Given(given=1), tune={"value": values})
    assert ("chose value at the edge" in str(board)) == at_edge


def test_a_subclass_is_tuned_by_its_own_predictions_and_not_its_parent_s_shortcut():
    class Contrary(SVD):
        def predict(self, given, users, items):
            return super().predict(given, users, items) + 9 * (self.rank > 1)

    assert api.evaluate(random_ratings(), Contrary(), tune={"rank": [3, 1]}).record.chosen == [{"rank": 1}] * 4
