"""The two one-line baselines for logs, and a whole run against plain pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.models import Trending
from jester_eval.models.ranking.trend import MovingTrend
from jester_eval.splits import Last, Time
from tests.splits.test_events import log
from tests.support import random_log


def test_an_event_loses_half_its_weight_in_each_half_life():
    ratings = log(a="A1 B4", b="A1", c="A1 C3", d="C2")
    best = api.fit(ratings, {"name": "trending", "half_life_days": 1}).recommend()
    assert dict(zip(best["item"], best["score"], strict=True)) == {"B": 1, "C": 1 / 2 + 1 / 4, "A": 3 / 8}


@given(st.integers(0, 10**6), st.floats(0.5, 100))
def test_a_moving_trend_equals_the_sum_over_earlier_events(seed, half_life):
    rng = np.random.default_rng(seed)
    items, times, moments = rng.integers(5, size=60), np.sort(rng.integers(30, size=60)), rng.integers(-1, 20, 9)
    for moment, row in zip(moments, MovingTrend(items, times, 5, half_life).rows(moments), strict=True):
        earlier = times < moment
        weights = 0.5 ** ((times[earlier].max(initial=0) - times[earlier]) / half_life)
        np.testing.assert_allclose(row, np.bincount(items[earlier], weights, 5))


def test_under_last_a_trend_counts_only_what_came_before_the_user_s_own_last_event():
    ratings = log(x="A3 B9", p="B2", q="C5", r="C6", s="C7")
    assert api.evaluate(ratings, "trending", Last(), metric="ndcg_at_1").lists["item"].tolist() == ["B"]


@pytest.mark.parametrize("split", ["time", "last"])
def test_the_half_life_is_short_where_fashions_change_and_long_where_they_do_not(split):
    def run(drift):
        clicks = api.from_frame(random_log(400, 200, 4000, days=200, drift=drift), feedback="implicit")
        return api.evaluate(clicks, "trending", split).metrics

    changing, steady = run(0.25), run(0)
    assert changing["fitted.half_life_days"] < 15 < steady["fitted.half_life_days"]
    assert steady["ndcg_at_10"] > 0.95 * steady["most_popular.ndcg_at_10"]
    assert changing["ndcg_at_10"] == changing["trending.ndcg_at_10"] > 2 * changing["most_popular.ndcg_at_10"]


def test_buy_again_lists_a_user_s_most_frequent_items_and_then_the_popular_ones():
    rows = pd.DataFrame({"user": [*"xxxxxxyyzz"], "item": [*"BCCCBDABAE"]})
    undated = api.from_frame(rows, feedback="implicit")
    assert api.fit(undated, "buy_again", repeats=True).recommend("x")["item"].tolist() == [*"CBDAE"]
    assert api.fit(undated, "buy_again").recommend("x")["item"].tolist() == [*"AE"]


def test_with_nothing_to_validate_on_a_trend_still_favours_what_is_recent():
    assert api.fit(log(a="A1", b="A1", c="A1", d="B30", e="B30"), "trending").recommend()["item"].tolist() == [*"BA"]


def test_buy_again_gives_a_new_user_what_is_trending():
    clicks = api.from_frame(random_log(400, 200, 4000, days=200, drift=0.25), feedback="implicit")
    lists = [
        api.fit(clicks, name, repeats=True).recommend()["item"].tolist()
        for name in ("buy_again", "trending", "most_popular")
    ]
    assert lists[0] == lists[1] != lists[2]


def test_each_run_holds_the_baselines_that_apply():
    frame = random_log()

    def baselines(rows, **more):
        result = api.evaluate(api.from_frame(rows, feedback="implicit"), "ease", **more)
        return {key.partition(".")[0] for key in result.metrics if key.endswith(".ndcg_at_10") and "fold" not in key}

    assert baselines(frame.drop(columns="time"), split="ratings") == {"most_popular"}
    assert baselines(frame) == {"most_popular", "trending"}
    assert baselines(frame, repeats=True) == {"most_popular", "trending", "buy_again"}


def ndcg_of_a_trend_in_pandas(frame, weeks, repeats):
    """The mean nDCG@10 over users and weeks, of a trend with a half-life of 7 days."""
    week, scores = pd.Timedelta(days=7), []
    end, discounts = frame["time"].max(), 1 / np.log2(np.arange(2, 12))
    frame = frame.astype({"item": object})  # Looking up Arrow's strings is slow.
    frame = frame if repeats else frame.sort_values("time").drop_duplicates(["user", "item"])
    for start in (end - week * back for back in range(1, weeks + 1)):
        past = frame[frame["time"] <= start]
        trend = (0.5 ** ((start - past["time"]) / week)).groupby(past["item"]).sum().sort_values(ascending=False)
        seen = past.groupby("user")["item"].agg(set)
        for user, taken in frame[frame["time"].between(start, start + week, "right")].groupby("user")["item"]:
            listed = trend.index if repeats else trend.index[~trend.index.isin(seen.get(user, ()))]
            scores.append(listed[:10].isin(taken) @ discounts[: len(listed)] / discounts[: taken.nunique()].sum())
    return np.mean(scores)


@pytest.mark.parametrize("repeats", [False, True])
def test_rolling_weeks_equal_plain_pandas(repeats):
    frame = random_log(drift=0.3)
    clicks, model = api.from_frame(frame, feedback="implicit"), Trending(half_life_days=7)
    ours = api.evaluate(clicks, model, Time(period="7d", folds=3), repeats=repeats).metrics["ndcg_at_10"]
    assert ours == pytest.approx(ndcg_of_a_trend_in_pandas(frame, 3, repeats), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [False, True])
def test_a_shop_s_last_eight_weeks_equal_plain_pandas(data_dir, repeats):
    path = data_dir.parent / "events/online-retail.csv.gz"
    frame = pd.read_csv(path, parse_dates=["InvoiceDate"], dtype={"StockCode": str}).query("Quantity > 0")
    frame = frame.rename(columns={"CustomerID": "user", "StockCode": "item", "InvoiceDate": "time"}).dropna(
        subset="user"
    )
    # A whole run would also tune its baselines on each fold, which takes most of its time.
    scheme, plan = Time(period="7d", folds=8), Plan(top_n=[10], metric="ndcg_at_10", repeats=repeats)
    split = scheme.split(api.load("file", path=path, feedback="implicit"), 0, repeats)
    ours = cross_validate(Trending(half_life_days=7), scheme, split, plan).metrics["ndcg_at_10"]
    assert ours == pytest.approx(ndcg_of_a_trend_in_pandas(frame, 8, repeats), rel=1e-9)
