"""item_knn, rp3beta and slim, against their formulas and scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from jester_eval.models import SLIM, ItemKNN, RP3beta, as_model
from jester_eval.models.kernels import blocks, elastic_net
from tests.support import from_matrix

RANDOM = np.random.default_rng(0)
LIKES = (RANDOM.random((150, 3)) @ RANDOM.random((3, 40)) ** 2 > RANDOM.random((150, 40)) * 1.5).astype(float)
OTHERS = 1 - np.eye(40)


def as_clicks(likes):
    return replace(from_matrix(np.where(likes > 0, 1, np.nan)), implicit=True)


def all_scores(model, given):
    users, items = np.indices((given.n_users, given.n_items)).reshape(2, -1)
    return model.predict(given, users, items).reshape(given.n_users, -1)


def cosines(shrinkage):
    lengths = np.sqrt(LIKES.sum(axis=0))
    return LIKES.T @ LIKES / (np.outer(lengths, lengths) + shrinkage) * OTHERS


def walks(alpha, beta):
    counts = LIKES.sum(axis=0)
    return (LIKES.T / counts[:, None]) ** alpha @ (LIKES / LIKES.sum(axis=1)[:, None]) ** alpha / counts**beta * OTHERS


@pytest.mark.parametrize(
    ("model", "whole"), [(ItemKNN(shrinkage=4), cosines(4)), (RP3beta(alpha=0.7, beta=0.3), walks(0.7, 0.3))]
)
def test_an_item_is_scored_from_its_nearest_items_by_the_formula(model, whole):
    clicks, is_reached = as_clicks(LIKES), LIKES @ whole > 0
    assert all_scores(model.fit(clicks), clicks)[is_reached] == pytest.approx((LIKES @ whole)[is_reached], rel=1e-4)
    pruned = model.replace(neighbours=6).fit(clicks).table.toarray()
    assert (np.count_nonzero(pruned, axis=0) == 6).all()
    assert np.sort(pruned, axis=0)[-6:] == pytest.approx(np.sort(whole, axis=0)[-6:], rel=1e-4)


@pytest.mark.parametrize("neighbours", [2, 8, 100])
def test_slim_equals_scikit_learns_elastic_net_on_the_nearest_items(neighbours):
    table = SLIM(l1=2, l2=6, neighbours=neighbours).fit(as_clicks(LIKES)).table.toarray()
    peer = ElasticNet(8 / len(LIKES), l1_ratio=2 / 8, positive=True, fit_intercept=False, tol=1e-9)
    compared = 0
    for item, similarities in enumerate(cosines(20)):
        nearest = np.flatnonzero((similarities > 0) & (similarities >= np.sort(similarities)[-neighbours:][0]))
        if len(nearest) <= neighbours:  # With a tie at the edge, either choice is right.
            expected = np.zeros(40)
            expected[nearest] = peer.fit(LIKES[:, nearest], LIKES[:, item]).coef_
            assert table[:, item] == pytest.approx(expected, abs=1e-4)
            compared += 1
    assert compared > 30


def test_slim_does_not_depend_on_its_batches_or_threads(monkeypatch):
    whole = SLIM(neighbours=3).fit(as_clicks(LIKES)).table.toarray()
    monkeypatch.setattr(elastic_net, "_BATCH_CELLS", 25)
    monkeypatch.setattr(blocks, "n_threads", lambda: 3)
    assert np.array_equal(SLIM(neighbours=3).fit(as_clicks(LIKES)).table.toarray(), whole)


@pytest.mark.parametrize("name", ["item_knn", "rp3beta", "slim"])
def test_popularity_orders_what_a_history_does_not_lead_to(name):
    # Items 0 and 1 go together, and items 2, 3 and 4 are liked alone, by 4, 6 and 5 users.
    likes = np.repeat([[1, 1, 0, 0, 0], *np.eye(5)[2:], [1, 0, 0, 0, 0]], [2, 4, 6, 5, 1], axis=0)
    clicks = as_clicks(likes)
    model, last = as_model(name).fit(clicks), len(likes) - 1
    scores = all_scores(model, clicks.rows(np.array([last, -1])))
    assert (1 + np.argsort(-scores[0, 1:])).tolist() == [1, 3, 4, 2]
    assert np.argsort(-scores[1]).tolist() == [3, 4, 2, 0, 1]
