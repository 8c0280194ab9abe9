"""Two models that are equally good by construction are called different about 5% of the time, under every split."""

from dataclasses import replace

import numpy as np
import pytest

from jester_eval.evaluation.metrics import metric_named
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.evaluation.statistics import Estimates, resampled_table
from jester_eval.models import ContentSVD, GlobalMean
from jester_eval.splits import AllBut, Given, Holdout, ItemFolds, Last, RatingFolds, Time
from tests.support import dated, random_ratings

RATINGS = replace(dated(random_ratings(100, 60, 0.6)), good_rating=1)
MODELS, PAIRS = 60, np.triu_indices(60, k=1)


class Quirky(GlobalMean):
    """The mean, plus an offset of its own for each user."""

    seed: int = 0

    def predict(self, given, users, items):
        return self.mean + np.random.default_rng(self.seed).normal(size=200)[users]


def false_alarm_rate(runs, metric, unit):
    goal = metric_named(metric)
    estimates = Estimates.of(goal, [run.tables[resampled_table(goal, unit)] for run in runs])
    margins = estimates.across_folds(unit, len(runs[0].tables["folds"])).difference_margins()
    return np.mean((np.abs(estimates.values[:, None] - estimates.values) > margins)[PAIRS])


def quirky_runs(scheme):
    split = scheme.split(RATINGS)
    return [cross_validate(Quirky(seed=seed), scheme, split, Plan()) for seed in range(MODELS)]


@pytest.fixture(scope="module")
def shuffled_text_runs():
    words = np.array(["".join(letters) for letters in np.random.default_rng(0).choice(list("bcdfg"), (30, 5))])
    texts = np.array([" ".join(text) for text in np.random.default_rng(1).choice(words, (RATINGS.n_items, 3))])
    shuffles = [RATINGS.with_texts(np.random.default_rng(seed).permutation(texts).tolist()) for seed in range(MODELS)]
    return [cross_validate(ContentSVD(), ItemFolds(), ItemFolds().split(each), Plan(top_n=[5])) for each in shuffles]


@pytest.mark.parametrize("scheme", [Given(), AllBut(held_out=3), Holdout(), RatingFolds(), Time(), Last(held_out=3)])
def test_splits_that_sample_users(scheme):
    assert 0.015 < false_alarm_rate(quirky_runs(scheme), "rmse", "users") < 0.09


@pytest.mark.parametrize("metric", ["rmse", "ndcg_at_5"])
def test_shuffles_of_the_texts_under_the_split_that_samples_items(shuffled_text_runs, metric):
    assert 0.005 < false_alarm_rate(shuffled_text_runs, metric, "items") < 0.09


def test_resampling_users_there_would_cry_wolf(shuffled_text_runs):
    assert false_alarm_rate(shuffled_text_runs, "rmse", "users") > 0.2
