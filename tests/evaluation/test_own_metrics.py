"""A user's own metric gets intervals, tests and tuning, and its runs outlive its class."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.evaluation.metrics import ListMetric, RatingMetric
from jester_eval.models import ItemMean
from jester_eval.runs.result import StoredResult
from tests.support import SMALL, random_ratings

RATINGS = random_ratings(60, 24)


class Within(RatingMetric):
    tolerance: float = 2
    higher_is_better = True
    bounds = (0, 1)

    def measure(self, ratings):
        return np.abs(ratings.errors) <= self.tolerance


class UserMAE(RatingMetric):
    def measure(self, ratings):
        return np.abs(ratings.errors)

    def weights(self, ratings):
        return 1 / ratings.held_out.user_counts[ratings.users]


class TwiceTheHits(ListMetric):
    def measure(self, lists):
        return 2 * lists.hits.sum(axis=1)


def errors_of(result):
    return result.predictions.eval("error = abs(prediction - rating)")


def test_a_metric_of_ratings_is_averaged_and_tested_by_its_weights():
    board = api.compare(RATINGS, ["global_mean", "bias"], metric=UserMAE, extra_metrics=[Within(tolerance=1)])
    by_user = [errors_of(result).groupby("user")["error"].mean() for result in board.results]
    assert board.frame["user_mae"].tolist() == pytest.approx([each.mean() for each in by_user])
    expected = scipy.stats.ttest_rel(by_user[1], by_user[0]).confidence_interval()
    assert board.frame.loc[1, ["difference_ci_low", "difference_ci_high"]].tolist() == pytest.approx([*expected])
    assert board.leader.metrics["within"] == pytest.approx((errors_of(board.leader)["error"] <= 1).mean())


def test_a_metric_of_lists_counts_the_same_users_at_each_size_and_for_the_baseline():
    metrics = api.evaluate(RATINGS, "bias", metric=TwiceTheHits(list_size=2), top_n=[3], good_rating=4).metrics
    for key, size in [("{}_at_2", 2), ("{}_at_3", 3), ("{}_at_3_ci_high", 3), ("most_popular.{}_at_3", 3)]:
        assert metrics[key.format("twice_the_hits")] == pytest.approx(2 * size * metrics[key.format("precision")])


@pytest.mark.parametrize(("wants_errors", "damping"), [(False, 1), (True, 10_000)])
def test_tuning_follows_the_metric_s_direction(wants_errors, damping):
    class Error(UserMAE):
        higher_is_better = wants_errors

    result = api.evaluate(RATINGS, "bias", metric=Error(), tune={"user_damping": [1, 10_000]})
    assert result.record.chosen == [{"user_damping": damping}] * 4


def test_runs_with_other_settings_of_a_metric_are_not_ranked_together(tmp_path):
    api.evaluate(RATINGS, "bias", metric=Within(tolerance=1), out=tmp_path)
    newer = api.evaluate(RATINGS, "global_mean", metric=Within(tolerance=9))
    board = api.Leaderboard([newer, StoredResult(tmp_path.joinpath)])
    assert board.frame["model"].tolist() == ["global_mean"] and [each.label for each in board.unranked] == ["bias"]


def formula(function, **attributes):
    return type("Faulty", (ListMetric,), {"measure": lambda self, lists: function(lists)} | attributes)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (formula(lambda lists: lists.hits), "one number for each list"),
        (formula(lambda lists: 1 / (0.0 * lists.n_hits)), "infinite"),
        (formula(lambda lists: lists.n_liked + 1, bounds=(0, 1)), "outside its bounds"),
        (formula(lambda lists: lists.n_hits * np.nan), "left out every"),
        (formula(lambda lists: lists.n_hits, name="recall"), "name recall is taken"),
        (formula(lambda lists: lists.n_hits, name="My metric"), "lower-case"),
        (type("Empty", (ListMetric,), {}), "no formula"),
        (lambda lists: lists.n_hits, "subclass of ListMetric"),
        ("capped_recall", "capped_recall_at_10"),
    ],
)
def test_a_faulty_metric_is_refused(metric, message):
    with pytest.raises(UserError, match=message):
        api.evaluate(RATINGS, "item_mean", metric=metric, good_rating=1)


def test_a_baseline_for_which_a_metric_has_no_value_is_left_out():
    def hits_unless_popular(lists):
        popular = np.bincount(lists.train.items[lists.train.values >= 1]).argmax()
        return np.where((lists.items[:, 0] == popular).any(), np.nan, 1.0 * lists.n_hits)

    class Worst(ItemMean):
        def predict(self, given, users, items):
            return -super().predict(given, users, items)

    board = api.compare(RATINGS, [Worst()], metric=formula(hits_unless_popular), good_rating=1)
    assert board.standings["model"].tolist() == ["Worst"]


def test_a_formula_cannot_change_what_other_metrics_read():
    with pytest.raises(ValueError, match="read-only"):
        api.evaluate(RATINGS, "item_mean", metric=formula(lambda lists: lists.hits.fill(True)), good_rating=1)


def write_metric(factor):
    Path("mine/metric").mkdir(parents=True, exist_ok=True)
    Path("mine/metric/misses.yaml").write_text("_target_: own_misses.Misses\n")
    Path("mine/own_misses.py").write_text(
        "from jester_eval.evaluation.metrics import ListMetric\n\n"
        "class Misses(ListMetric):\n"
        "    higher_is_better = False\n"
        f"    def measure(self, lists): return {factor} * (lists.size - lists.n_hits)\n"
    )
    sys.modules.pop("own_misses", None)


def test_a_metric_from_the_config_dir_is_not_reused_once_edited_and_ranks_without_its_class(cli):
    write_metric(1)
    Path("mine/experiment").mkdir()
    Path("mine/experiment/own.yaml").write_text("# @package _global_\nmetric: ndcg_at_3\n")
    line = f"--config-dir mine experiment=own {SMALL} good_rating=1 metric=misses_at_3"
    assert "misses@3" in cli(f"-m {line} model=popular,bias").out
    assert "already finished" in cli(f"{line} model=bias").err
    write_metric(100)
    assert "already finished" not in cli(f"-m {line} model=bias,item_mean").err

    Path("mine/own_misses.py").unlink()
    sys.modules.pop("own_misses")
    assert "this misses@3: popular" in cli("compare metric=misses_at_3 out=table.csv").out
    cli("compare metric=precision_at_3 out=precision.csv")
    table, precision = (pd.read_csv(name, index_col="model") for name in ("table.csv", "precision.csv"))
    assert table["misses_at_3"].is_monotonic_increasing and {"bias", "item_mean"} <= set(table.index)
    assert table["misses_at_3"].tolist() == pytest.approx(
        (300 * (1 - precision["precision_at_3"][table.index])).tolist()
    )
    assert table["p_value"].iloc[1:].notna().all()
    assert "item_popularity head" in cli("compare metric=misses_at_3 by=item_popularity").out
