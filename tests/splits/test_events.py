"""Repeats, calendar periods, the next-item protocol and the default split."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Bias, Model, Ranker
from jester_eval.splits import Given, Holdout, Last, SplitFile, Time, write_split
from tests.support import ROOT, random_log, random_ratings

DAY_ONE = pd.Timestamp("2024-01-01")


def log(**histories):
    """Each history is a text of item and day, such as "A1 B2"."""
    rows = [(user, step[0], int(step[1:])) for user, steps in histories.items() for step in steps.split()]
    frame = pd.DataFrame(rows, columns=["user", "item", "day"])
    frame["time"] = DAY_ONE + pd.to_timedelta(frame.pop("day") - 1, "D")
    return api.from_frame(frame, feedback="implicit")


def steps(part):
    """A part's events, in the spelling that `log` takes."""
    history, start = part.history, DAY_ONE.timestamp()
    spelt = [
        f"{part.item_ids[i]}{round((t - start) / 86400) + 1}" for i, t in zip(history.items, history.times, strict=True)
    ]
    return {
        user: " ".join(spelt[a:b])
        for user, a, b in zip(part.user_ids, history.starts, history.starts[1:], strict=False)
        if a < b
    }


SHOP = log(x="A1 A2 B3 C4 A5 B6", y="B1 B4 C5", z="C2")


def test_the_matrix_counts_the_events_and_the_history_orders_them():
    assert (len(SHOP), len(SHOP.events)) == (6, 10)
    assert SHOP.matrix().toarray().tolist() == [[3, 2, 1], [0, 2, 1], [0, 0, 1]]
    assert steps(SHOP) == {"x": "A1 A2 B3 C4 A5 B6", "y": "B1 B4 C5", "z": "C2"}


@pytest.mark.parametrize(
    ("scheme", "repeats", "train", "test"),
    [
        (Time(start="2024-01-04"), False, {"x": "A1 A2 B3", "y": "B1", "z": "C2"}, {"x": "C4", "y": "C5"}),
        (Time(start="2024-01-04"), True, {"x": "A1 A2 B3", "y": "B1", "z": "C2"}, {"x": "C4 A5 B6", "y": "B4 C5"}),
        (Time(period="2d"), True, {"x": "A1 A2 B3 C4", "y": "B1 B4", "z": "C2"}, {"x": "A5 B6", "y": "C5"}),
        (Last(), False, {"x": "A1 A2 B3", "y": "B1 B4", "z": "C2"}, {"x": "C4", "y": "C5"}),
        (Last(), True, {"x": "A1 A2 B3 C4 A5", "y": "B1 B4", "z": "C2"}, {"x": "B6", "y": "C5"}),
        (Last(given=1), True, {"x": "A1 A2 B3 C4", "y": "B1", "z": "C2"}, {"x": "B6", "y": "C5"}),
        (Last(given=1), False, {"x": "A1 A2", "y": "B1 B4 C5", "z": "C2"}, {"x": "C4"}),
    ],
)
def test_splits_by_hand(scheme, repeats, train, test):
    (fold,) = scheme.split(SHOP, repeats=repeats)
    assert (steps(fold.train), steps(fold.test)) == (train, test)


def test_the_event_before_the_last_is_shown_but_not_trained_on():
    (fold,) = Last(given=1).split(SHOP, repeats=True)
    assert steps(fold.given) == {"x": "A1 A2 B3 C4 A5", "y": "B1 B4"}


def test_rolling_periods_from_a_start():
    for start, period in (
        ("2024-01-02", "2d"),
        (date(2024, 1, 2), timedelta(days=2)),
        ("2024-01-02T02:00+02:00", "48h"),
    ):
        folds = Time(start=start, period=period, folds=2).split(SHOP, repeats=True)
        assert [steps(fold.test) for fold in folds] == [{"x": "A2 B3", "z": "C2"}, {"x": "C4 A5", "y": "B4 C5"}]


def test_months_are_those_of_the_calendar_and_an_empty_period_is_left_out():
    scheme = Time(start="2024-02-01", period="1mo", folds=3)
    split = scheme.split(log(x="A1 B32 C60 D92"))  # 1 January, 1 February, 29 February and 1 April.
    assert [steps(fold.test) for fold in split] == [{"x": "B32 C60"}, {"x": "D92"}]
    assert split.fold_numbers == (0, 2) and "1 of the 3 periods" in scheme.warning(split)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": "01/02/2024"}, "year first"),
        ({"period": "7"}, "a number and a unit"),
        ({"period": "1m"}, "a number and a unit"),
        ({"start": "2023-01-01"}, "later split.start"),
        ({"start": "2025-01-01"}, "earlier split.start"),
        ({"period": "7d", "folds": 8}, "shorter split.period"),
        ({"start": "2024-01-05", "period": "7d", "folds": 2}, "fewer split.folds"),
        ({"start": "2024-01-06"}, "repeats=true"),
        ({"period": "1d", "test_share": 0.5}, "leave split.test_share out"),
    ],
)
def test_periods_that_cannot_work_name_the_remedy(settings, message):
    with pytest.raises(UserError, match=message):
        Time(**settings).split(SHOP)


def test_a_share_of_each_test_user_s_ratings_is_revealed():
    ratings = random_ratings(density=0.5)
    fold = next(iter(Holdout(given=0.8).split(ratings)))
    tested = fold.test.user_counts > 0
    assert tested.sum() == 30 and not fold.train.user_counts[tested].any()
    assert fold.test.user_counts[tested].tolist() == (ratings.user_counts[tested] // 5).tolist()


SCHEMES = [Time(), Time(period="5d", folds=2), Last(), Last(given=1, held_out=2), Holdout(given=0.8), Given(given=2)]


@given(st.integers(0, 10**6), st.sampled_from(SCHEMES), st.booleans())
def test_a_split_file_holds_every_role_of_every_event(tmp_path_factory, seed, scheme, repeats):
    path, frame = tmp_path_factory.mktemp("split") / "folds.csv", random_log(seed=seed)
    split = scheme.split(api.from_frame(frame, feedback="implicit"), seed, repeats)
    write_split(split, path)
    shuffled = api.from_frame(frame.sample(frac=1, random_state=0), feedback="implicit")
    read = SplitFile(path=path).split(shuffled, repeats=repeats)
    assert read.fingerprint == split.fingerprint and np.array_equal(read.roles, split.roles)
    assert read.task.cut == split.task.cut and (read.task == split.task or not split.task.cut)


def test_a_file_that_holds_out_repeats_needs_that_setting(tmp_path):
    write_split(Last().split(SHOP, repeats=True), tmp_path / "folds.csv")
    with pytest.raises(UserError, match="repeats=true"):
        SplitFile(path=tmp_path / "folds.csv").split(SHOP)


def test_a_file_of_pairs_that_was_cut_by_time_trains_on_no_later_repeat(tmp_path):
    (tmp_path / "folds.csv").write_text("fold,user,item,role\n0,x,C,test\n0,y,C,test\n")
    (fold,) = SplitFile(path=tmp_path / "folds.csv").split(SHOP)
    assert steps(fold.train) == {"x": "A1 A2 B3", "y": "B1", "z": "C2"}


def test_a_pair_of_files_can_score_repeats():
    train, test = (pd.DataFrame({"user": ["x", "y"], "item": items}) for items in (["A", "B"], ["A", "A"]))
    pair = api.from_frame(train, test=test, feedback="implicit", overlap="keep_both")
    scored = [
        api.evaluate(pair, "buy_again", "fixed", metric="hit_rate_at_1", repeats=r).metrics for r in (True, False)
    ]
    assert [(each["test_ratings"], each["hit_rate_at_1"]) for each in scored] == [(2, 0.5), (1, 1)]


@pytest.mark.parametrize("later", ["B", "C", "D"])
def test_what_a_user_takes_in_a_later_period_stays_a_candidate(later):
    ratings = log(p="A1 B1 C1 D1", q="A1 B1 C1", r="A1 B1 D3", s="A1 C1", t="C1", x=f"A1 B2 {later}3", y="A1 C3")
    result = api.evaluate(ratings, "most_popular", Time(start="2024-01-02", period="1d", folds=2), metric="ndcg_at_1")
    assert result.lists.query("fold == 0")["item"].tolist() == ["C"]


def test_minimums_count_only_what_came_before_the_cut():
    frame = pd.DataFrame(
        {"user": [*"abcabcd"], "item": [*"AABBCCA"], "time": DAY_ONE + pd.to_timedelta([0, 0, 0, 5, 5, 5, 5], "D")}
    )
    (fold,) = Time(start="2024-01-03").split(api.from_frame(frame, feedback="implicit", min_item_ratings=2))
    assert (steps(fold.train), steps(fold.test)) == ({"a": "A1", "b": "A1"}, {"d": "A6"})


def test_data_with_an_order_but_no_clock():
    frame = pd.DataFrame({"user": [*"xyxyx"], "item": [*"CBBAA"]})
    ratings = api.from_frame(frame, feedback="implicit", time_column=0)
    (fold,) = Last().split(ratings)
    assert ratings.item_ids[fold.test.items].tolist() == ["A", "A"] and fold.moments is None
    with pytest.raises(UserError, match=r"only has an order.*split=last"):
        Time().split(ratings)


def test_the_default_split_goes_by_time_only_for_lists_on_dated_data():
    dated = random_log(n_events=1500).assign(rating=lambda frame: 1 + frame.index % 5).drop_duplicates(["user", "item"])

    def default(frame, model, **more):
        return api.evaluate(frame, model, good_rating=4, **more).config["split"]["name"]

    assert default(dated, "ease") == default(dated, "bias", metric="ndcg_at_10") == "time"
    assert default(dated, "bias", top_n=[10]) == default(dated.drop(columns="time"), "ease") == "given15"
    assert default(dated, "ease", split={"given": 5}) == "given15"


class Clock(Model):
    """Notes when each list is asked for, and how many different times it could see."""

    needs_times = True
    seen = {}  # noqa: RUF012

    def fit(self, train):
        self.train_times = set(train.events.times)
        return self

    def predict_at_times(self, given, users, items, times):
        Clock.seen.update(
            moments=dict(zip(given.user_ids[users], times, strict=True)),
            times=self.train_times | set(given.history.times),
        )
        return items.astype(float)


class RankingClock(Clock):
    predicts_ratings = False


def test_lists_are_asked_for_at_the_cut_or_at_the_user_s_own_last_event():
    day = [(DAY_ONE + pd.Timedelta(days=n)).timestamp() for n in range(-1, 7)]
    api.evaluate(SHOP, RankingClock(), Time(start="2024-01-04"))
    assert Clock.seen["moments"] == {"x": day[4], "y": day[4]}
    api.evaluate(SHOP, RankingClock(), Last(), repeats=True)
    assert Clock.seen["moments"] == {"x": day[5], "y": day[4]}


@pytest.mark.parametrize("model", [Clock(), RankingClock()])
@pytest.mark.parametrize("split", ["ratings", {"name": "given15", "given": 3}])
def test_no_list_sees_times_under_a_split_that_ignores_them(model, split):
    frame = random_log().assign(rating=lambda frame: 1 + frame.index % 5).drop_duplicates(["user", "item"])
    api.evaluate(frame, model, split, metric="ndcg_at_3", good_rating=4)
    assert len(Clock.seen["times"] | set(Clock.seen["moments"].values())) == 1


def test_a_fit_sees_the_same_counts_when_it_is_judged_and_when_it_is_shipped():
    counts = []

    class Counter(Ranker):
        def fit(self, train):
            counts.append(train.values.max())
            return super().fit(train)

        def predict(self, given, users, items):
            return items.astype(float)

    api.evaluate(SHOP, Counter(), Time(start="2024-01-04"))
    api.fit(log(x="A1 A2 B3", y="B1", z="C2"), Counter())
    assert counts == [2, 2]


def test_a_held_out_rating_does_not_widen_the_scale():
    frame = pd.DataFrame(
        {
            "user": [*"aabbb"],
            "item": [*"ABABC"],
            "rating": [1, 5, 2, 4, 7],
            "time": pd.date_range("2024-01-01", periods=5),
        }
    )
    scales = []

    class Witness(Bias):
        def fit(self, train):
            scales.append(train.scale)
            return super().fit(train)

    api.evaluate(frame, Witness(), "time")
    assert set(scales) == {(1, 5)}


def test_inspect_gives_the_repeats_and_the_true_span(cli):
    path = ROOT / "tests/data/inputs/repeat_buyers.csv"
    frame = pd.read_csv(path)
    printed = cli(f"inspect data=file data.path={path} data.feedback=implicit").out
    assert f"({frame.duplicated(list(frame.columns[:2])).mean():.1%})" in printed
    assert "to 2024-03-04" in printed and "split time" in printed
