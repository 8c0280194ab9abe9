"""Each group's leaderboard, checked against pandas and SciPy on the runs' own predictions and lists."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.evaluation.item_groups import item_groups
from jester_eval.evaluation.metrics import ListMetric
from jester_eval.models import GlobalMean
from jester_eval.report.findings import finding
from jester_eval.runs.result import StoredResult
from tests.support import SMALL, as_frame, random_ratings

WEEKS = {"name": "time", "start": "2024-01-22", "period": "7d", "folds": 3}


def make_log():
    """Six weeks of ratings. Users join at different times, and the last items appear only in the fifth week."""
    log, rng = as_frame(random_ratings(90, 30, 0.5)), np.random.default_rng(0)
    numbers = {kind: log[kind].str[1:].astype(int) for kind in ("user", "item")}
    first_day = np.maximum(numbers["user"] % 9 * 4, np.where(numbers["item"] > 27, 28, 0))
    return log.assign(date=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(first_day, 42), unit="D"))


LOG = make_log()
USERS = pd.DataFrame({"user": [f"u{n}" for n in range(1, 81)], "plan": ["free", "=paid"] * 40, "age": range(20, 100)})
RATINGS = api.from_frame(LOG, users=USERS, scale=(-10, 10))


class OwnRecall(ListMetric):
    def measure(self, lists):
        return lists.n_hits / lists.n_liked


@pytest.fixture(scope="module")
def errors():
    return api.compare(RATINGS, ["global_mean", "bias"], WEEKS)


@pytest.fixture(scope="module")
def lists():
    return api.compare(RATINGS, ["item_mean"], WEEKS, metric="recall_at_5", extra_metrics=[OwnRecall], good_rating=0)


def held_out():
    """Each held-out rating, with what was known before its week."""
    weeks = []
    for fold, start in enumerate(pd.date_range("2024-01-22", periods=3, freq="7D")):
        before = LOG[LOG["date"] < start]
        week = LOG[LOG["date"].between(start, start + pd.Timedelta(days=6))]
        known = {kind: week[kind].map(before[kind].value_counts()).fillna(0) for kind in ("user", "item")}
        weeks.append(week.assign(fold=fold, history=known["user"], item_ratings=known["item"]))
    return pd.concat(weeks).merge(USERS, how="left")


def members(rows, by, label):
    column = by.removeprefix("user.")
    if by == "item_popularity":
        chosen = pd.Series(False, rows.index)
        for fold, start in enumerate(pd.date_range("2024-01-22", periods=3, freq="7D")):
            known = LOG["item"][LOG["date"] < start].value_counts()
            above = known.map(lambda count, known=known: known[known > count].sum()) / known.sum()
            names = pd.cut(above, [0, 1 / 3, 2 / 3, 1], right=False, labels=["head", "middle", "tail"]).astype(str)
            chosen |= (rows["fold"] == fold) & (rows["item"].map(names).fillna("new") == label.split()[0])
        return rows[chosen]
    if label == "(unknown)":
        return rows[rows[column].isna()]
    if by == "user.plan":
        return rows[rows["plan"] == label]
    ends = label.partition(" (")[0].split()
    return rows[rows[column].between(int(ends[0]), int(ends[-1]))]


GROUPINGS = {"history": 5, "item_popularity": 4, "fold": 3, "user.plan": 3, "user.age": 5}


@pytest.mark.parametrize("by", GROUPINGS)
def test_each_group_has_the_errors_of_its_own_ratings(errors, by):
    groups = errors.by(by)
    assert len(groups.labels) == GROUPINGS[by]
    for result in errors.results:
        rows, counted = held_out().merge(result.predictions[["fold", "user", "item", "prediction"]]), 0
        for row in groups.frame[groups.frame["model"] == result.label].itertuples():
            own = members(rows, by, row.group)
            assert row.rmse == pytest.approx(((own["rating"] - own["prediction"]) ** 2).mean() ** 0.5)
            assert row.users == own["user"].nunique()
            counted += len(own)
        assert counted == len(rows)


def recalls(rows, listed):
    liked = rows[rows["rating"] >= 0].merge(listed[["fold", "user", "item", "rank"]], how="left")
    return (liked["rank"] <= 5).groupby([liked["fold"], liked["user"]]).mean()


@pytest.mark.parametrize("by", GROUPINGS)
def test_each_group_has_the_recall_of_its_own_items_for_models_baselines_and_own_metrics(lists, by):
    frame = lists.by(by).frame
    trending = api.evaluate(RATINGS, "trending", WEEKS, metric="recall_at_5", good_rating=0)
    for model, listed in {"item_mean": lists.leader.lists, "trending (baseline)": trending.lists}.items():
        expected = [recalls(members(held_out(), by, label), listed).mean() for label in frame["group"].unique()]
        assert frame["recall_at_5"][frame["model"] == model].tolist() == pytest.approx(expected)
    own = api.Leaderboard(lists.results, metric=lists.leader.record.plan.extra_metrics[0].at(5)).by(by).frame
    assert own["own_recall_at_5"].tolist() == pytest.approx(frame["recall_at_5"].tolist())


def test_the_tests_are_paired_and_corrected_for_the_number_of_groups():
    board = api.compare(
        RATINGS, ["global_mean", "item_mean"], "last", metric="mae", baseline="global_mean", by="user.plan"
    )
    rows = [
        each.predictions.merge(USERS, how="left").eval("error = abs(rating - prediction)") for each in board.results
    ]
    model, baseline = rows if board.leader.label == "item_mean" else rows[::-1]
    tests = [
        scipy.stats.ttest_rel(*(members(each, "user.plan", label)["error"] for each in (model, baseline)))
        for label in board.groups.labels
    ]
    frame = board.groups.frame.query("model == 'item_mean'")
    assert frame["difference_ci_high"].tolist() == pytest.approx(
        [t.confidence_interval(1 - 0.05 / 3).high for t in tests]
    )
    assert frame["p_value"].min() == pytest.approx(3 * min(test.pvalue for test in tests))
    assert "user.plan =paid: 40 users" in str(board)


def test_a_tiny_group_is_not_tested():
    ratings = api.from_frame(LOG, users=USERS.assign(plan=["staff"] * 4 + ["free"] * 76), scale=(-10, 10))
    groups = api.compare(ratings, ["global_mean", "bias"], "last", by="user.plan").groups
    assert groups.of("staff")["verdict"].tolist() == ["leader", "not tested"] and "fewer than 5 users" in str(groups)


def test_a_model_does_not_lead_a_group_by_its_fallback():
    class OnlyNewcomers(GlobalMean):
        def predict(self, given, users, items):
            return np.where(given.user_counts[users] == 0, -10, np.nan)

    groups = api.compare(RATINGS, ["global_mean", OnlyNewcomers()], WEEKS, by="history").groups
    assert groups.of(groups.labels[-1])["verdict"].tolist() == ["leader", "ahead by its fallback"]


def test_under_a_split_over_items_one_group_of_everyone_is_the_leaderboard():
    ratings = api.from_frame(LOG, users=pd.DataFrame({"user": LOG["user"].unique(), "age": 30.5}), scale=(-10, 10))
    board = api.compare(ratings, ["global_mean", "user_mean"], "items", by="user.age")
    for column in ("rmse", "rmse_ci_high", "difference_ci_low"):
        assert board.groups.frame[column].tolist() == pytest.approx(board.frame[column].tolist())


def as_of_format_2(result, folder):
    """The same run, read back without the tables that format 3 added."""
    result.save(folder)
    stored = StoredResult(folder.joinpath)
    stored.record = replace(stored.record, tables=[name for name in stored.record.tables if "_" not in name])
    return stored


@pytest.mark.parametrize(
    ("split", "metric"), [(WEEKS, "rmse"), ("items", "mae"), ("all_but", "ndcg_at_5"), ("time", "novelty_at_5")]
)
def test_an_earlier_run_s_history_is_worked_out_and_paired_with_a_new_run_s(split, metric, tmp_path):
    board = api.compare(
        RATINGS, ["bias", "user_mean" if split == "items" else "item_mean"], split, metric=metric, good_rating=0
    )
    mixed = api.Leaderboard([board.results[0], as_of_format_2(board.results[1], tmp_path)])
    pd.testing.assert_frame_equal(mixed.by("history").frame, board.by("history").frame)
    if metric == "rmse":
        assert mixed.by("item_popularity").left_out == [board.results[1].label]


def test_seeds_are_averaged_within_each_group():
    runs = [api.evaluate(RATINGS, "bias", "all_but", seed=seed) for seed in (0, 1)]
    by_seed = [api.Leaderboard([run]).by("user.plan").frame["rmse"] for run in runs]
    assert api.Leaderboard(runs).by("user.plan").frame["rmse"].tolist() == pytest.approx((sum(by_seed) / 2).tolist())


def test_head_middle_and_tail_hold_a_third_each_and_ties_stay_together():
    assert item_groups(np.array([6, 0, 3, 3, 2, 2, 1, 1])).tolist() == [3, 0, 2, 2, 1, 1, 1, 1]
    assert item_groups(np.array([2, 2, 2])).tolist() == [3, 3, 3]


def test_rolling_folds_are_plotted_and_the_leader_s_periods_are_counted():
    class BadInWeekTwo(GlobalMean):
        def fit(self, train):
            self.mean = 10 if pd.Timestamp(train.latest_time, unit="s").day == 28 else train.values.mean()
            return self

    class AlwaysPoor(GlobalMean):
        def fit(self, train):
            self.mean = 8
            return self

    board = api.compare(RATINGS, [BadInWeekTwo(), AlwaysPoor()], WEEKS)
    assert "BadInWeekTwo led in 2 of the 3 periods." in finding(board)
    axes = api.figures(board)["rmse_over_time"].figure.axes[0]
    assert axes.lines[0].get_ydata().tolist() == pytest.approx(
        [board.leader.metrics[f"fold_{n}.rmse"] for n in range(3)]
    )
    assert "2024-01-29" in axes.get_xticklabels()[1].get_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "histroy"}, "Did you mean 'history'"),
        ({"by": "user.plans"}, "Did you mean 'user.plan'"),
        ({"by": "item_popularity", "metric": "novelty_at_3"}, "metric=recall_at_3"),
        ({"by": "history", "metric": "catalogue_coverage_at_3"}, "no mean over users"),
    ],
)
def test_a_grouping_that_cannot_work_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        api.compare(RATINGS, ["item_mean"], "last", good_rating=0, **settings)


def test_compare_prints_and_exports_the_groups_and_the_report_shows_them(cli):
    USERS.to_csv("users.csv", index=False)
    cli(f"{SMALL} model=bias")
    assert "data.users=FILE" in cli("compare by=user.plan", status=1).err
    cli(f"{SMALL} data.users=users.csv model=global_mean")
    assert "By user.plan, bias leads in all 3 groups" in cli("compare by=user.plan out=groups.csv").out
    frame = pd.read_csv("groups.csv")
    assert frame["group"].unique().tolist() == ["'=paid", "free", "(unknown)"] and set(frame["users"]) == {40}
    cli("compare by=user.plan out=groups.md")
    cli("report by=user.plan")
    assert "free: 40 users" in Path("groups.md").read_text() and "free: 40 users" in Path("report.html").read_text()
