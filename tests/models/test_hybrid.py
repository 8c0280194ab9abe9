"""Blending models that rank."""

from dataclasses import replace

import numpy as np
import pytest

from jester_eval import api
from jester_eval.evaluation.lists.making import top_lists
from jester_eval.models import Hybrid, Model, Ranker
from jester_eval.models.query import Query
from jester_eval.verification import conformance
from tests.support import dated, random_ratings

RATINGS = dated(random_ratings(20, 4, density=1))
USERS = np.arange(2)


class Fixed(Ranker):
    scores: tuple[float | None, ...] = ()

    def list_scorer(self, given):
        return lambda users: np.tile(np.array(self.scores, dtype=float), (len(users), 1))


class FollowsTheClock(Ranker):
    def query_scorer(self, query):
        return lambda users: np.eye(4)[query.moments[users].astype(int)]


class RatesByTheClock(Model):
    needs_times = True

    def fit(self, train):
        return self

    def predict_at_times(self, given, users, items, times):
        return 1.0 * (items == times)


def blended(*members, weights=None):
    query = Query(RATINGS, USERS, np.arange(20.0))
    return Hybrid(members=list(members), weights=weights).fit(RATINGS).query_scorer(query)(USERS)


def test_scores_are_standardised_before_they_are_weighted():
    # Standardised, these are (-1, -1, 1, 1) and (1, -1, 1, -1).
    large, small = Fixed(scores=(100, 100, 900, 900)), Fixed(scores=(0.02, 0.01, 0.02, 0.01))
    assert blended(large, small, weights=[1, 3])[0] == pytest.approx([0.5, -1, 1, -0.5])


def test_an_unanswered_item_counts_as_that_members_worst_and_equal_scores_count_nothing():
    scores = blended(Fixed(scores=(1, 3, None, None)), Fixed(scores=(0.7, 0.7, 0.7, None)))[0]
    assert scores == pytest.approx([-0.5, 0.5, -0.5, np.nan], nan_ok=True)


@pytest.mark.parametrize("member", [FollowsTheClock(), RatesByTheClock()])
def test_the_moment_of_asking_reaches_the_members(member):
    assert blended(member, Fixed(scores=(1, 1, 1, 1))).argmax(axis=1).tolist() == [0, 1]


def test_a_hybrid_of_one_model_makes_that_models_lists():
    ratings = random_ratings(density=0.5)
    query = Query(ratings, np.arange(ratings.n_users))
    hybrid = Hybrid(members=["rp3beta", "ease"], weights=[1, 0]).fit(ratings)
    assert np.array_equal(top_lists(hybrid, query, 3, 0).items, top_lists(hybrid.fitted[0], query, 3, 0).items)


def test_a_hybrid_with_a_ranking_member_is_judged_by_its_lists_and_conforms():
    hybrid = Hybrid(members=["ease", "item_knn", "user_cf"])
    metrics = api.evaluate(replace(random_ratings(), good_rating=1), hybrid).metrics
    assert "rmse" not in metrics and metrics["ndcg_at_10"] > metrics["most_popular.ndcg_at_10"]
    for check in conformance.CHECKS:
        check(hybrid)
