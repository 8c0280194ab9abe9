import numpy as np
import pytest

from jester_eval import api
from jester_eval.common import catalog
from jester_eval.splits import Gauge, Holdout

QUICK = {"surprise_svdpp": {"n_epochs": 1, "n_factors": 2}, "surprise_nmf": {"n_epochs": 5}}


def assert_complete(result):
    predictions = result.predictions
    assert predictions["prediction"].between(1, 5).all()
    assert result.metrics["coverage"] == pytest.approx(1 - predictions["fallback"].mean())
    assert len(predictions) == result.metrics["test_ratings"] > 0


@pytest.mark.parametrize("name", catalog.names("model"))
def test_every_model_runs_on_movielense(movielense, name):
    assert_complete(api.evaluate(movielense, {"name": name} | QUICK.get(name, {}), Holdout(repeats=1, test_share=0.05)))


@pytest.mark.parametrize("split", sorted(set(catalog.names("split")) - {"file"}))
def test_every_split_runs_on_movielense(movielense, split):
    if split == "gauge":
        split = Gauge(items=movielense.item_ids[np.argsort(-movielense.item_counts)[:3]].tolist())
    for model in ("item_cf", "user_cf", {"name": "svd", "rank": 5}):
        assert_complete(api.evaluate(movielense, model, split))
