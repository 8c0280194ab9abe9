import json

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Gaussian
from tests.support import MODELS, _, as_frame, from_matrix, random_ratings

RATINGS = random_ratings(60, 16).with_texts(("cats purr", "dogs bark", "cats hunt", "fish swim") * 4)
REQUEST = pd.DataFrame({"user": ["new", "u3", "new", "new"], "item": ["j1", "j2", "j2", "j3"], "rating": [7, _, _, 0]})


def test_top_items_for_a_known_user_and_a_new_one():
    recommender = api.fit(from_matrix([[1, 5, 3, 9], [3, 7, 5, 9], [2, _, _, 9]]), "item_mean")
    assert recommender.recommend("u3")[["item", "prediction"]].to_numpy().tolist() == [["j2", 6], ["j3", 4]]
    assert recommender.recommend(ratings={"j2": 0}, n=2)["item"].tolist() == ["j4", "j3"]
    assert recommender.recommend("u3", {"j2": 0})["item"].tolist() == ["j3"]
    assert recommender.recommend("u1").empty


@pytest.mark.parametrize("model", ["user_mean", "surprise_baseline"])
def test_typed_ratings_reach_the_model(model):
    recommender = api.fit(RATINGS, model)
    low, high = (recommender.recommend(ratings=dict.fromkeys(["j1", "j2", "j3"], r))["prediction"] for r in (-9, 9))
    assert (high - low > 2).all()


@pytest.mark.parametrize(
    ("user", "ratings", "message"),
    [("nobody", {}, "no user 'nobody'"), (None, {"j99": 1}, "no item 'j99'"), (None, {"j1": 11}, "off the scale")],
)
def test_bad_requests(user, ratings, message):
    with pytest.raises(UserError, match=message):
        api.fit(RATINGS, "bias").recommend(user, ratings)


@pytest.mark.parametrize("n_given", [2, 20])
def test_intervals_cover_new_users_however_many_ratings_they_give(jester5k, n_given):
    recommender = api.fit(jester5k.of_users(np.arange(0, 5000, 2)).compact(), "gaussian")
    others = as_frame(jester5k.of_users(np.arange(1, 5000, 2))).sample(frac=1, random_state=0)
    hidden = others.groupby("user").cumcount() >= n_given
    answers = recommender.predict(others.assign(rating=others["rating"].mask(hidden)))[hidden]
    assert others["rating"][hidden].between(answers["low_80"], answers["high_80"]).mean() == pytest.approx(
        0.8, abs=0.04
    )


@pytest.mark.parametrize("name", MODELS)
def test_every_model_answers_the_same_after_saving(tmp_path, name):
    recommender = api.fit(RATINGS, name)
    api.save_model(recommender, tmp_path)
    pd.testing.assert_frame_equal(api.load_model(tmp_path).predict(REQUEST), recommender.predict(REQUEST))
    holds_surprise = name.startswith("surprise_") or name == "user_cf"
    assert holds_surprise or json.loads((tmp_path / "model.json").read_text())["fitted"]


def test_loading_uses_the_fitted_arrays_and_other_code_fits_again(tmp_path, monkeypatch):
    recommender = api.fit(RATINGS, "gaussian")
    api.save_model(recommender, tmp_path)
    with monkeypatch.context() as patch:
        patch.delattr(Gaussian, "fit")
        api.load_model(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(saved | {"code": "older", "fitted": {"value": "unreadable"}}))
    pd.testing.assert_frame_equal(api.load_model(tmp_path).predict(REQUEST), recommender.predict(REQUEST))
    (tmp_path / "model.json").write_text(json.dumps(saved | {"format": 99}))
    with pytest.raises(UserError, match="Upgrade"):
        api.load_model(tmp_path)


def test_ids_that_pandas_made_floats_still_name_their_users():
    frame = pd.DataFrame({"user": [1.0, 1.0, 2.0], "item": [1.0, 2.0, 1.0], "rating": [1, 2, 5]})
    assert api.fit(frame, "user_mean").predict(frame[["user", "item"]])["prediction"].tolist() == [1.5, 1.5, 5]


@pytest.mark.parametrize("model", ["surprise_svd", "gaussian", "ease"])
def test_no_answer_depends_on_who_else_is_in_the_request(model):
    recommender = api.fit(RATINGS, model)
    others = pd.DataFrame(
        {"user": ["x", "x", "u1", "blank"], "item": ["j2", "j1", "j2", "j4"], "rating": [-9, 9, 9, _]}
    )
    together = pd.concat([others, REQUEST], ignore_index=True)
    alone = pd.concat([recommender.predict(rows) for _, rows in together.groupby("user")]).sort_index()
    pd.testing.assert_frame_equal(recommender.predict(together), alone)
    listed = recommender.lists_for(together, 3).query("user == 'new'")["item"]
    assert listed.tolist() == recommender.recommend(ratings={"j1": 7, "j3": 0}, n=3)["item"].tolist()


@pytest.mark.parametrize("model", ["user_mean", "user_cf", "als", "popular", "best_list"])
def test_bulk_lists_equal_each_single_list(model):
    recommender = api.fit(random_ratings(40, 30, 0.5), model)
    for user, rows in recommender.lists(n=4).groupby("user"):
        assert rows["item"].tolist() == recommender.recommend(user, n=4)["item"].tolist()


def test_each_item_shows_its_number_of_ratings_and_a_minimum_hides_rare_ones():
    ratings = from_matrix([[1, 5, 9], [3, 7, _], [2, _, _]])
    assert api.fit(ratings, "item_mean").recommend("u3")[["item", "ratings"]].to_numpy().tolist() == [
        ["j3", 1],
        ["j2", 2],
    ]
    assert api.fit(ratings, "item_mean", min_ratings=2).recommend("u3")["item"].tolist() == ["j2"]


def test_one_id_is_one_user_and_odd_arguments_get_a_message():
    recommender = api.fit(RATINGS, "bias")
    assert set(recommender.lists("u12", 1)["user"]) == {"u12"}
    assert recommender.recommend(ratings=pd.Series({"j1": 3})).equals(recommender.recommend(ratings={"j1": 3}))
    for call in (
        lambda: recommender.recommend(ratings=["j1"]),
        lambda: recommender.recommend(ratings={"j1": "five"}),
        lambda: recommender.lists(n=2.5),
        lambda: recommender.predict(REQUEST.drop(columns="user")),
        lambda: api.fit(RATINGS, "ease", good_rating=11),
    ):
        with pytest.raises(UserError):
            call()


def test_a_ranking_model_does_not_fill_the_matrix_with_its_scores():
    with pytest.raises(api.UserError, match="ease predicts no ratings"):
        next(api.fit(random_ratings(), "ease").completed_rows())


@pytest.mark.parametrize("name", ["als", "gaussian", "svd", "svd_biased", "svd_imputed", "svd_ridge", "popular"])
def test_a_list_shows_what_predict_gives_for_its_items(name):
    fitted = api.fit(random_ratings(40, 20, 0.4), name)
    listed = fitted.recommend("u3")
    predicted = fitted.predict(listed[["item"]].assign(user="u3"))
    pd.testing.assert_frame_equal(listed[predicted.columns], predicted)
