"""A model with nothing to say is never ranked as if it had something."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import GlobalMean, Hybrid, Ranker
from tests.support import as_frame, dated, random_ratings

RATINGS = replace(random_ratings(), good_rating=1)
CLICKS = api.from_frame(as_frame(RATINGS).query("rating > 0")[["user", "item"]], feedback="implicit")


class Flat(Ranker):
    def list_scorer(self, given):
        return lambda users: np.repeat(users[:, None] + 0.1, given.n_items, axis=1)


class TiedAtTheTop(Ranker):
    def list_scorer(self, given):
        return lambda users: np.tile(1.0 * (np.arange(given.n_items) > 2), (len(users), 1))


class OwnMean(GlobalMean):
    pass


@pytest.mark.parametrize(
    ("model", "instead"),
    [
        ("user_cf", "item_knn"),
        ("surprise_knn_basic", "item_knn"),
        ("svd", "implicit_als"),
        ("popular", "most_popular"),
        ("gaussian", "best_list"),
        (Hybrid(members=["ease", "item_cf"]), "item_knn"),
    ],
)
def test_a_model_of_ratings_is_refused_on_clicks_before_any_fit(monkeypatch, model, instead):
    monkeypatch.setattr("jester_eval.study.job.Job.compute", None)
    with pytest.raises(UserError, match=f"Use {instead},"):
        api.compare(CLICKS, ["most_popular", model], "ratings")


@pytest.mark.parametrize("model", [Flat(), OwnMean(), "global_mean", "user_mean"])
@pytest.mark.parametrize("plan", [{"metric": "ndcg_at_5"}, {"metric": "hit_rate_at_1", "candidates": "held_out"}])
def test_constant_scores_fail_under_a_list_metric(model, plan):
    with pytest.raises(UserError, match="the same score"):
        api.evaluate(RATINGS, model, "ratings", **plan)


def test_a_tie_at_the_top_of_every_list_is_not_taken_for_constant_scores():
    assert set(api.evaluate(RATINGS, TiedAtTheTop(), "ratings", metric="ndcg_at_1").lists["score"]) == {1}


def test_the_means_keep_their_errors_and_get_no_lists():
    board = api.compare(RATINGS, ["global_mean", "user_mean", "item_mean"], top_n=[5])
    assert len(board.frame) == 3
    assert [run.label for run in board.results if "ndcg_at_5" in run.metrics] == ["item_mean"]
    list_table = str(board).partition("Lists of 5")[2]
    assert "item_mean" in list_table and "global_mean" not in list_table and "user_mean" not in list_table


ON_CLICKS = {"most_popular", "item_knn", "rp3beta", "ease", "best_list"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("experiment=lists data.feedback=implicit split=ratings", ON_CLICKS),
        ("experiment=compare data.feedback=implicit split=time", ON_CLICKS | {"trending"}),
        ("experiment=tuned data.feedback=implicit repeats=true", ON_CLICKS | {"slim", "trending", "buy_again"}),
        ("experiment=lists good_rating=5", {"most_popular", "popular", "gaussian", "ease", "best_list", "trending"}),
        ("experiment=lists data.feedback=implicit model=ease,slim", {"ease", "slim"}),
    ],
)
def test_a_study_runs_the_models_that_suit_the_data(cli, monkeypatch, arguments, expected):
    log = dated(RATINGS)
    events = as_frame(log).assign(rating=log.values.round().clip(1, 9), date=pd.to_datetime(log.times, unit="s"))
    repeats = events[::3].assign(date=events["date"][::3] + pd.Timedelta(days=30))
    (pd.concat([events, repeats]) if "repeats" in arguments else events).to_csv("log.csv", index=False)

    def stop(invocation, sweep, task):
        raise UserError(f"Would run {sorted(spec.model.name for spec in sweep.specs)}")

    monkeypatch.setattr("jester_eval.cli.sweep.driver._launch", stop)
    assert str(sorted(expected)) in cli(f"{arguments} data=file data.path=log.csv tracking=off", status=1).err


def test_a_model_that_cannot_list_new_items_is_refused_where_only_those_are_tested():
    with pytest.raises(UserError, match=r"could never have a hit\. Use split=ratings"):
        api.compare(CLICKS, ["most_popular", "ease"], "items")
    assert len(api.compare(CLICKS, ["most_popular", TiedAtTheTop()], "items").results) == 2
