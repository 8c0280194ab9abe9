import gc
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.models import ALS, Bias, GlobalMean, Hybrid, Predictions, as_model
from jester_eval.splits import Fold, Given, Scheme, SplitFile
from jester_eval.splits.split import TEST
from tests.support import as_frame, dated, from_matrix, random_log, random_ratings, write_own_model

RATINGS = dated(random_ratings())


class Constant(GlobalMean):
    value: float = 0

    def predict(self, given, users, items):
        return np.full(len(users), self.value)


class Patchy(GlobalMean):
    def predict(self, given, users, items):
        return np.choose(items % 3, [np.nan, np.inf, 50])


def test_metrics_by_hand(tmp_path):
    """The errors are 3 and -4, and from the fallback, which knows only ratings of 2, 0 and 1."""
    ratings = from_matrix([[2, 2, 2, 2], [-3, 4, 2, 1]])
    (tmp_path / "folds.csv").write_text("fold,user,item,role\n" + "".join(f"0,u2,j{n},test\n" for n in (1, 2, 3, 4)))
    (tmp_path / "p.csv").write_text("user,item,prediction\nu2,j1,0\nu2,j2,0\nu2,j3,NA\n")
    metrics = api.evaluate(
        ratings, Predictions(path=tmp_path / "p.csv"), SplitFile(path=tmp_path / "folds.csv")
    ).metrics
    expected = {"mse": 6.5, "rmse": 6.5**0.5, "mae": 2, "nmae": 0.1, "coverage": 0.5, "rmse_covered": 12.5**0.5}
    assert {key: metrics[key] for key in expected} == pytest.approx(expected)


def test_gaps_are_filled_by_the_baseline_and_counted_and_all_is_clipped():
    patchy, bias = (api.evaluate(RATINGS, model).predictions for model in (Patchy(), Bias()))
    gaps = patchy["item"].str[1:].astype(int) % 3 != 0
    assert list(patchy.columns) == ["fold", "user", "item", "rating", "prediction", "fallback"]
    assert patchy["fallback"].equals(gaps)
    assert patchy["prediction"].equals(bias["prediction"].where(gaps, 10.0))


def test_metrics_are_pooled_and_the_spread_is_between_folds():
    result = api.evaluate(as_frame(RATINGS), "item_mean")
    squares = result.predictions.eval("(prediction - rating) ** 2")
    by_fold = squares.groupby(result.predictions["fold"]).mean() ** 0.5
    assert result.metrics["rmse"] == pytest.approx(squares.mean() ** 0.5)
    assert result.metrics["rmse_sd"] == pytest.approx(by_fold.std())
    assert [result.metrics[f"fold_{n}.rmse"] for n in range(4)] == pytest.approx(by_fold.tolist())


@pytest.mark.parametrize("name", ["given15", "ratings", "items", "all_but", "bootstrap", "time", "last", "ask"])
def test_changing_every_held_out_rating_moves_nothing_even_with_tuning_and_intervals(name):
    scheme, plan = catalog.create(Scheme, name), Plan(tune={"rank": [1, 3]}, intervals=True)
    split = scheme.split(RATINGS)
    changed = replace(RATINGS, values=np.where(split.roles[0] == TEST, 1 - RATINGS.values / 2, RATINGS.values))
    before, after = (
        cross_validate(as_model("gaussian"), scheme, replace(split, ratings=r), plan).tables["predictions"].to_pandas()
        for r in (RATINGS, changed)
    )
    first = before["fold"] == 0
    assert before[first].drop(columns="rating").equals(after[first].drop(columns="rating"))
    assert (before["rating"] != after["rating"])[first].all()


def test_tuning_chooses_the_best_value_and_records_it():
    result = api.evaluate(from_matrix([[3, 3, 3]] * 20), Constant(), Given(given=1), tune={"value": [-5, 2.5, 9]})
    assert result.record.chosen == [{"value": 2.5}] * 4
    assert result.metrics["rmse"] == pytest.approx(0.5)


def test_each_model_takes_its_own_grid():
    board = api.compare(
        RATINGS, ["svd", "bias", "user_cf"], tune={"svd": {"rank": [2]}, "user_cf": {"neighbours": [9]}}
    )
    chosen = {result.label: result.record.chosen[0] for result in board.results}
    assert chosen == {"svd tuned": {"rank": 2}, "bias": {}, "user_cf tuned": {"neighbours": 9}}


def test_a_model_cannot_spoil_the_fold_or_answer_in_the_wrong_shape():
    class Meddling(GlobalMean):
        def fit(self, train):
            train.values[:] = 0

    class Short(GlobalMean):
        def predict(self, given, users, items):
            return 1.0

    with pytest.raises(ValueError, match="read-only"):
        api.evaluate(RATINGS, Meddling())
    with pytest.raises(UserError, match="one number for each cell"):
        api.evaluate(RATINGS, Short())


@pytest.mark.parametrize("model", ["global_mean", "item_cf", "svd", "gaussian"])
def test_intervals_cover_at_their_level_on_jester(jester5k, model):
    metrics = api.evaluate(jester5k, model, intervals=True).metrics
    assert metrics["interval_80_coverage"] == pytest.approx(0.80, abs=0.015)
    assert metrics["interval_95_coverage"] == pytest.approx(0.95, abs=0.015)
    assert 0 < metrics["interval_80_width"] < metrics["interval_95_width"] < 20


def test_the_api_takes_numpy_grids_and_seeds_a_hybrid_s_members():
    assert api.evaluate(RATINGS, "svd", tune={"rank": np.arange(2, 4)}).config["tune"] == {"rank": [2, 3]}
    assert as_model({"name": "hybrid", "members": ["als"]}, seed=3).members[0].seed == 3


def test_a_model_s_own_default_seed_gives_way_to_the_run_s(project):
    write_own_model(project, "seeded", "    seed: int = 42\n")
    sys.path.append(str(project))
    assert as_model({"_target_": "seeded.Own"}, seed=0).seed == 0


def test_a_model_object_takes_the_run_s_seed_unless_it_has_its_own():
    by_object, by_name = (api.evaluate(RATINGS, model, seed=3).metrics["rmse"] for model in (ALS(), "als"))
    assert by_object == by_name != api.evaluate(RATINGS, ALS(seed=0), seed=3).metrics["rmse"]
    assert [member.seed for member in as_model(Hybrid(members=["als", ALS(seed=7)]), 3).members] == [3, 7]


def test_loaded_data_keep_their_name_and_good_rating(jester5k):
    board = api.compare(jester5k, ["item_mean"], top_n=[3])
    assert board.data_name == "jester5k" and board.leader.config["good_rating"] == 1


def test_a_model_that_keeps_all_that_prepare_shows_it_gains_nothing():
    class Hoarder(Bias):
        seen = {}  # noqa: RUF012

        def prepare(self, ratings):
            self.seen.update(zip(zip(ratings.users, ratings.items, strict=True), ratings.values, strict=True))

        def predict(self, given, users, items):
            return np.array([self.seen.get(cell, 0) for cell in zip(users, items, strict=True)])

    for split in ("given15", "ratings"):
        assert api.evaluate(RATINGS, Hoarder(), split).metrics["rmse"] > RATINGS.values.std()


def test_a_model_that_cannot_fold_in_has_the_same_fallback():
    class Transductive(Patchy):
        folds_in = False

    pd.testing.assert_frame_equal(*(api.evaluate(RATINGS, model).predictions for model in (Patchy(), Transductive())))


@pytest.mark.parametrize(
    ("model", "split", "cause"),
    [
        ("item_mean", "items", "items with no training rating"),
        ("user_mean", Given(given=0), "users of whom no rating is known"),
        (type("Diverged", (Bias,), {"predict": lambda *cells: cells[2] * 0 + np.inf}), "given15", "diverges"),
    ],
)
def test_a_model_that_answers_nothing_fails_with_its_cause(model, split, cause):
    with pytest.raises(UserError, match=f"answered none.*{cause}"):
        api.evaluate(RATINGS, model() if isinstance(model, type) else model, split)


def test_a_fact_that_mlflow_cannot_store_is_refused_before_the_fit():
    class Chatty(Bias):
        fit = None

        def facts(self):
            return {"recall@10": 1}

    with pytest.raises(UserError, match="cannot store 'recall@10'"):
        api.evaluate(RATINGS, Chatty())


@pytest.mark.parametrize("split", ["ratings", "time", "last"])
@pytest.mark.parametrize("name", ["als", "item_knn", "best_list"])
def test_a_run_frees_its_folds_without_waiting_for_the_garbage_collector(name, split):
    ratings = api.from_frame(random_log(150, 60, 2500).assign(rating=np.arange(2500) % 5 + 1), duplicates="last")
    evaluate = partial(api.evaluate, ratings, name, split, good_rating=3, top_n=[5], intervals=name == "als")
    evaluate()  # A first run may compile loops, and Numba then leaves cycles of its own.
    gc.freeze()  # Leaves out all that was made so far.
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        evaluate()
        gc.collect()
        assert not [type(each) for each in gc.garbage if isinstance(each, Ratings | Fold)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
