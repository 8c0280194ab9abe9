"""Two models that are equally good by construction are called different about 5% of the time, under every split."""

from dataclasses import replace

import numpy as np
import pytest

from jester_eval.evaluation.metrics import metric_named
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.evaluation.statistics import Estimates, resampled_table
from jester_eval.models import GlobalMean
from jester_eval.splits import AllBut, Given, Holdout, ItemFolds, Last, RatingFolds, Time
from tests.support import dated, random_ratings

RATINGS = replace(dated(random_ratings(100, 60, 0.6)), good_rating=1)
MODELS, PAIRS = 60, np.triu_indices(60, k=1)


class Quirky(GlobalMean):
    """The mean, plus an offset of its own for each user or item: what shuffled features amount to."""

    about: str = "users"
    seed: int = 0

    def predict(self, given, users, items):
        return self.mean + np.random.default_rng(self.seed).normal(size=200)[users if self.about == "users" else items]


def false_alarm_rate(scheme, about, metric="rmse", resampled=None):
    split, goal = scheme.split(RATINGS), metric_named(metric)
    plan, table = Plan(metric=metric), resampled or resampled_table(goal, split.unit)
    runs = [cross_validate(Quirky(about=about, seed=seed), scheme, split, plan) for seed in range(MODELS)]
    estimates = Estimates.of(goal, [run.tables[table] for run in runs])
    return np.mean((np.abs(estimates.values[:, None] - estimates.values) > estimates.difference_margins())[PAIRS])


@pytest.mark.parametrize("scheme", [Given(), AllBut(held_out=3), Holdout(), RatingFolds(), Time(), Last(held_out=3)])
def test_splits_that_sample_users(scheme):
    assert 0.015 < false_alarm_rate(scheme, "users") < 0.09


@pytest.mark.parametrize("metric", ["rmse", "ndcg_at_5"])
def test_the_split_that_samples_items(metric):
    assert 0.005 < false_alarm_rate(ItemFolds(), "items", metric) < 0.09


def test_resampling_users_there_would_cry_wolf():
    assert false_alarm_rate(ItemFolds(), "items", resampled="users") > 0.2
