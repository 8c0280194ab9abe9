import numpy as np
import pytest

from jester_eval import api
from jester_eval.splits import Ask, Gauge, Holdout
from tests.support import MODELS

QUICK = {"surprise_svdpp": {"n_epochs": 1, "n_factors": 2}, "surprise_nmf": {"n_epochs": 5}}
QUICK |= {"bayes": {"sweeps": 30}, "best": {"rank": 4, "chains": 1}}


SPLIT = Holdout(repeats=1, test_share=0.05)
FEW_ANSWERS = {"ibcf": 0.01, "eigentaste": 0.2}  # They need a rating of one of 30 neighbours, or of the gauge set.
PREDICT_NOISE = {"surprise_normal", "ibcf"}  # Here ibcf goes by neighbours that share a rater or two.


@pytest.fixture(scope="module")
def blind(movielense):
    """What knowing nothing scores: the ratings' standard deviation, and lists in a random order."""
    return api.evaluate(movielense, "global_mean", SPLIT, top_n=[10], good_rating=4).metrics


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"global_mean"}))
def test_every_model_answers_sensibly_on_movielense(movielense, blind, name):
    result = api.evaluate(movielense, {"name": name} | QUICK.get(name, {}), SPLIT, good_rating=4)
    if "rmse" not in result.metrics:
        assert result.metrics["ndcg_at_10"] > 5 * blind["ndcg_at_10"]
        return
    answered = result.predictions.query("not fallback")
    assert len(answered) > FEW_ANSWERS.get(name, 0.5) * blind["test_ratings"]
    assert answered["prediction"].between(1, 5).all()
    assert name in PREDICT_NOISE or answered["prediction"].corr(answered["rating"]) > 0.1


@pytest.mark.parametrize("split", ["given15", "all_but", "gauge", "holdout", "bootstrap", "ratings", Ask(given=30)])
def test_under_every_split_neighbours_beat_the_mean_on_movielense(movielense, split):
    if split == "gauge":
        split = Gauge(items=movielense.item_ids[np.argsort(-movielense.item_counts)[:10]].tolist())
    frame = api.compare(movielense, ["item_cf_centered", "user_cf", "global_mean"], split).frame
    assert frame["model"].iloc[-1].startswith("global_mean") and frame["coverage"].min() > 0.5
