import pytest

from jester_eval import api


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "on_jester", "on_movielense"),
    [("item_cf_centered", 4.354, 0.972), ("user_cf_biased", 4.404, 0.984), ("svd_biased", 4.334, 0.957)],
)
def test_rmse_is_below_that_of_lenskits_model_of_the_same_family(jester5k, movielense, name, on_jester, on_movielense):
    """The bars are those of ItemKNN, UserKNN and BiasedSVD (2025.8.1) on the same folds, from the benchmark."""
    assert api.evaluate(jester5k, name).metrics["rmse"] < on_jester
    assert api.evaluate(movielense, name).metrics["rmse"] < on_movielense
