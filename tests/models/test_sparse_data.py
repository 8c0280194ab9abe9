from dataclasses import replace

import numpy as np
import pytest

from jester_eval import api
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import as_model
from jester_eval.splits import Ask, Gauge, Holdout
from tests.support import MODELS

QUICK = {"surprise_svdpp": {"n_epochs": 1, "n_factors": 2}, "surprise_nmf": {"n_epochs": 5}}
QUICK |= {"bayes": {"sweeps": 30}, "best": {"rank": 4, "chains": 1}}


SPLIT = Holdout(repeats=1, test_share=0.05)
FEW_ANSWERS = {"ibcf": 0.01, "eigentaste": 0.2}  # They need a rating of one of 30 neighbours, or of the gauge set.
PREDICT_NOISE = {"surprise_normal", "ibcf"}  # Here ibcf goes by neighbours that share a rater or two.


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"global_mean"}))
@pytest.mark.slow
def test_every_model_answers_sensibly_on_movielense(movielense, name):
    model = as_model({"name": name} | QUICK.get(name, {}))
    (fold,) = SPLIT.split(replace(movielense, good_rating=4))
    predictor, test = Predictor.for_fold(model, fold), fold.test
    if not model.predicts_ratings:
        lists = predictor.list_held_out(fold, Plan(top_n=[10]))
        is_liked = (test.matrix().toarray() >= 4)[lists.users]
        assert np.take_along_axis(is_liked, lists.items, axis=1).mean() > 5 * is_liked.mean()
        return
    answers = predictor.answers(fold.given, test.users, test.items)  # The runner would clip these to 1 to 5.
    answered = np.isfinite(answers)
    assert answered.mean() > FEW_ANSWERS.get(name, 0.5)
    assert np.mean(np.abs(answers[answered] - 3) < 3) > 0.98
    assert name in PREDICT_NOISE or np.corrcoef(answers[answered], test.values[answered])[0, 1] > 0.1


@pytest.mark.parametrize("split", ["given15", "all_but", "gauge", "holdout", "bootstrap", "ratings", Ask(given=30)])
def test_under_every_split_neighbours_beat_the_mean_on_movielense(movielense, split):
    if split == "gauge":
        split = Gauge(items=movielense.item_ids[np.argsort(-movielense.item_counts)[:10]].tolist())
    frame = api.compare(movielense, ["item_cf_centered", "user_cf", "global_mean"], split).frame
    assert frame["model"].iloc[-1].startswith("global_mean") and frame["coverage"].min() > 0.5
