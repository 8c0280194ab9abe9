"""Who is named the leader."""

import numpy as np
import pytest
import scipy.stats

from jester_eval import api
from jester_eval.evaluation.statistics import Estimates
from jester_eval.models import ALS, Bias, RidgeSVD
from jester_eval.splits import Ask
from jester_eval.study.leaderboards import leaderboards
from tests.support import random_ratings

RATINGS = random_ratings()


class Shy(RidgeSVD):
    """Good answers, for a tenth of the items."""

    def predict(self, given, users, items):
        return np.where(items % 10 == 0, super().predict(given, users, items), np.nan)


def verdicts(board):
    return dict(zip(board.frame["model"], board.frame["verdict"], strict=True))


def test_no_model_leads_on_its_fallback_s_merit():
    assert verdicts(api.compare(RATINGS, [Shy(), "item_mean"])) == {
        "item_mean": "leader",
        "Shy": "ahead by its fallback",
    }


def test_of_two_that_answer_little_the_more_silent_does_not_lead_for_it():
    class Wrong(Bias):
        every: int = 3

        def predict(self, given, users, items):
            return np.where(items % self.every == 0, -5.0, np.nan)

    assert (
        verdicts(api.compare(RATINGS, [Wrong(every=30), Wrong(every=3)]))["Wrong every=30"] == "ahead by its fallback"
    )


def test_other_splits_are_not_taken_for_seeds():
    with pytest.raises(api.UserError, match="one split"):
        api.Leaderboard([api.evaluate(RATINGS, "bias", split) for split in ("given15", "ratings")])


def test_a_table_that_lacks_the_baseline_keeps_to_its_leader():
    runs = [api.evaluate(RATINGS, "bias"), api.evaluate(RATINGS, "item_mean", "ratings")]
    assert [verdicts(board) for board in leaderboards(runs, baseline="bias")] == [
        {"item_mean": "leader"},
        {"bias": "baseline"},
    ]


def test_one_held_out_item_is_nothing_to_rank():
    with pytest.raises(api.UserError, match="two held-out items"):
        api.evaluate(RATINGS, "bias", "all_but", top_n=[1], good_rating=1, candidates="held_out")


def test_a_model_with_gaps_leads_on_its_own_merit():
    assert api.compare(RATINGS, [Shy(), Bias(), "global_mean"]).leader.label == "Shy"


def test_seeds_of_one_config_are_repeats():
    runs = [api.evaluate(RATINGS, ALS(seed=seed, iterations=1)) for seed in range(3)]
    frame = api.Leaderboard([*runs, api.evaluate(RATINGS, "global_mean")]).frame
    scores = [run.metrics["rmse"] for run in runs]
    assert frame["model"].tolist() == ["ALS iterations=1", "global_mean"] and frame["seeds"].tolist() == [3, 1]
    assert (frame["rmse"][0], frame["seed_sd"][0]) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))


def test_seeds_that_change_the_split_share_a_table_only_if_every_model_ran_on_each():
    runs = [api.evaluate(RATINGS, model, seed=seed) for seed in (0, 1) for model in ("bias", "item_mean")]
    assert [board.seeds for board in leaderboards(runs)] == [[0, 1]]
    assert [board.seeds for board in leaderboards(runs[:3])] == [[0], [1]]


def test_where_only_seeds_vary_the_test_is_the_paired_t_test_over_them():
    values = np.array([[1.0, 1.3, 1.1, 1.6], [1.2, 1.4, 1.5, 1.7]])
    estimates = Estimates.of_mean(np.tile(values.ravel(), (50, 1)), np.ones(50))
    estimates = estimates.over_seeds(np.repeat([0, 1], 4), np.tile(np.arange(4), 2))
    assert estimates.p_values()[0, 1] == pytest.approx(scipy.stats.ttest_rel(*values).pvalue)


def test_a_baseline_is_tested_against_by_every_model():
    board = api.compare(RATINGS, ["svd_ridge", "bias", "global_mean"], baseline="bias")
    assert verdicts(board) == {"svd_ridge": "better", "bias": "baseline", "global_mean": "worse"}


def test_labels_show_defaults_and_grids():
    runs = [api.evaluate(RATINGS, {"name": "svd_ridge", "rank": rank}) for rank in (2, 10)]
    runs += [api.evaluate(RATINGS, "svd", tune={"rank": grid}) for grid in ([2, 3], [4, 5])]
    assert set(verdicts(api.Leaderboard(runs))) == {
        "svd_ridge rank=2", "svd_ridge rank=10", "svd tuned tune.rank=[2,3]", "svd tuned tune.rank=[4,5]",
    }  # fmt: skip


def test_orders_of_questions_are_rivals():
    runs = [
        api.evaluate(RATINGS, "svd_ridge", Ask(order=order, given=n)) for order, n in (("chosen", 9), ("random", 1))
    ]
    assert verdicts(*leaderboards(runs)) == {
        "svd_ridge order=chosen given=9": "leader",
        "svd_ridge order=random given=1": "worse",
    }
